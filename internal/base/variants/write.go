// Package variants makes values in Parquet's variant encoding, on top of arrow-go's parquet/variant.
//
// write.go writes every value in one canonical form: the fields of an object in the order of their keys, a number in
// the fewest bytes, and in the metadata only the keys that the value uses. So equal values have equal bytes, and a part
// of a value tells nothing about the rest. read.go checks and copies what another program encoded, and json.go JSON.
//
// A fault is raised as a panic, which Build turns into an error.
package variants

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

const (
	// maxDepth is how deep objects and arrays may nest. It is below the 1,024 that arrow-go reads.
	maxDepth = 1000
	// maxKeyBytes bounds the keys of one value, counted at each use. A long key is stored once however many objects
	// have it, so a small value could otherwise take any time to compare and any memory to print.
	maxKeyBytes = 256 << 20

	decimal4Digits = 9
	decimal8Digits = 18
	microsInDay    = int64(24 * time.Hour / time.Microsecond)
)

// Fail raises a fault in a value.
func Fail(format string, args ...any) {
	panic(errs.New(errs.Data, "invalid VARIANT: "+format, args...))
}

func check(err error) {
	if err != nil {
		Fail("%w", err)
	}
}

// Writer writes one value.
type Writer struct {
	builder  variant.Builder
	depth    int
	keyBytes int
}

// Build returns the value that write writes.
func Build(write func(*Writer)) (_ variant.Value, err error) {
	defer errs.Recover(&err)
	// A builder is not reused, because its Reset keeps the size of the old keys, and pads the next metadata with it.
	var w Writer
	write(&w)
	value, err := w.builder.Build()
	check(err)
	return value, nil
}

// Null writes the variant null.
func (w *Writer) Null() { check(w.builder.AppendNull()) }

// Bool writes a boolean.
func (w *Writer) Bool(x bool) { check(w.builder.AppendBool(x)) }

// Int writes an integer.
func (w *Writer) Int(x int64) { check(w.builder.AppendInt(x)) }

// Float writes a float of 32 bits.
func (w *Writer) Float(x float32) { check(w.builder.AppendFloat32(x)) }

// Double writes a float of 64 bits.
func (w *Writer) Double(x float64) { check(w.builder.AppendFloat64(x)) }

// Binary writes bytes.
func (w *Writer) Binary(x []byte) { check(w.builder.AppendBinary(x)) }

// UUID writes a UUID.
func (w *Writer) UUID(x [16]byte) { check(w.builder.AppendUUID(x)) }

// Date writes days since 1970.
func (w *Writer) Date(days int32) { check(w.builder.AppendDate(arrow.Date32(days))) }

// Text writes a string.
func (w *Writer) Text(x string) {
	if !utf8.ValidString(x) {
		Fail("the string %.40q is not UTF-8", x)
	}
	check(w.builder.AppendString(x))
}

// Time writes a time of day.
func (w *Writer) Time(micros int64) {
	if micros < 0 || micros >= microsInDay {
		Fail("%d microseconds is no time of day", micros)
	}
	check(w.builder.AppendTimeMicro(arrow.Time64(micros)))
}

// Timestamp writes microseconds or nanoseconds since 1970, as an instant or as a local time.
func (w *Writer) Timestamp(ticks int64, unit arrow.TimeUnit, instant bool) {
	check(w.builder.AppendTimestamp(arrow.Timestamp(ticks), unit == arrow.Microsecond, instant))
}

// Decimal writes an exact number. One without a scale is written as an integer, if it fits.
func (w *Writer) Decimal(unscaled decimal128.Num, scale int32) {
	// The least number is its own negation, which FitsInPrecision takes for a small one.
	fits := func(digits int32) bool {
		return scale <= digits && unscaled.Abs().Sign() >= 0 && unscaled.FitsInPrecision(digits)
	}
	low := int64(unscaled.LowBits())
	switch {
	case scale == 0 && unscaled == decimal128.FromI64(low):
		w.Int(low)
	case fits(decimal4Digits):
		check(w.builder.AppendDecimal4(uint8(scale), decimal.Decimal32(low)))
	case fits(decimal8Digits):
		check(w.builder.AppendDecimal8(uint8(scale), decimal.Decimal64(low)))
	case fits(decimal128.MaxPrecision):
		check(w.builder.AppendDecimal16(uint8(scale), unscaled))
	default:
		Fail("a number has more than %d digits", decimal128.MaxPrecision)
	}
}

// Array writes an array. element writes element i.
func (w *Writer) Array(length int, element func(i int)) {
	w.descend()
	start := w.builder.Offset()
	offsets := make([]int, length)
	for i := range offsets {
		offsets[i] = w.builder.NextElement(start)
		element(i)
	}
	check(w.builder.FinishArray(start, offsets))
	w.depth--
}

// Object writes an object, whose keys may be in any order. value writes the value of key i.
func (w *Writer) Object(keys []string, value func(i int)) {
	w.descend()
	order := make([]int, len(keys))
	for i, key := range keys {
		w.checkKey(key)
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(keys[a], keys[b]) })
	start := w.builder.Offset()
	fields := make([]variant.FieldEntry, len(keys))
	for at, i := range order {
		if at > 0 && keys[i] == fields[at-1].Key {
			Fail("an object has the key %.40q twice", keys[i])
		}
		fields[at] = w.builder.NextField(start, keys[i])
		value(i)
	}
	check(w.builder.FinishObject(start, fields))
	w.depth--
}

func (w *Writer) descend() {
	w.depth++
	if w.depth > maxDepth {
		Fail("it is nested more than %d deep", maxDepth)
	}
}

func (w *Writer) checkKey(key string) {
	w.keyBytes += len(key)
	if w.keyBytes > maxKeyBytes {
		Fail("the keys of its objects take more than %d MiB", maxKeyBytes>>20)
	}
	if !utf8.ValidString(key) {
		Fail("the key %.40q is not UTF-8", key)
	}
}
