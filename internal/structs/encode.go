package structs

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/seams"
)

// encoder gathers copies of one node's values. After an error it is of no further use.
type encoder interface {
	add(value address) error
	addNull()
	// finish returns the values so far, and starts again with none.
	finish(b *buffers) *column.Vector
}

// batchSize counts the bytes of the values in a batch, which all of its encoders share.
type batchSize struct{ bytes int }

// grow counts a value whose size varies. It reports whether 32-bit offsets can still hold the batch.
func (s *batchSize) grow(bytes int) bool {
	fits := bytes <= math.MaxInt32-s.bytes
	s.bytes += bytes
	return fits
}

func (n *node) tooLarge() error {
	return n.fail(errs.Invalid, "the row is too large: the limit is 2 GiB")
}

func newEncoder(n *node, size *batchSize) encoder {
	switch n.form {
	case formFixed:
		return newFixedEncoder(n)
	case formBool:
		return &boolEncoder{fixedEncoder[bool]{node: n}}
	case formUntyped:
		return &untypedEncoder{fixedEncoder[byte]{node: n}}
	case formTime:
		if n.typ.Kind == column.Date {
			return converting(n, n.days)
		}
		return converting(n, n.timestamp)
	case formDuration:
		tick := n.typ.Unit.Multiplier()
		return converting(n, func(value address) (int64, error) { return int64(*at[time.Duration](value) / tick), nil })
	case formString, formBytes, formByteArray, formMarshaler:
		if n.typ.IsNumeric() {
			return converting(n, n.decimal)
		}
		return &bytesEncoder{node: n, size: size, offsets: []int32{0}}
	}
	return newNestedEncoder(n, size)
}

func newFixedEncoder(n *node) encoder {
	switch n.typ.Width() {
	case 1:
		return &fixedEncoder[uint8]{node: n}
	case 2:
		return &fixedEncoder[uint16]{node: n}
	case 4:
		return &fixedEncoder[uint32]{node: n}
	case 8:
		return &fixedEncoder[uint64]{node: n}
	}
	return &fixedEncoder[arrow.MonthDayNanoInterval]{node: n}
}

// nullRows lists the rows of a batch that are null.
type nullRows []int32

func (r *nullRows) mark(row int) { *r = append(*r, int32(row)) }

// validity returns the bitmap of a batch with this many rows, and empties the list.
func (r *nullRows) validity(rows int) column.Bitmap {
	if len(*r) == 0 {
		return nil
	}
	valid := column.FullBitmap(rows)
	for _, row := range *r {
		valid.Clear(int(row))
	}
	*r = (*r)[:0]
	return valid
}

// fixedEncoder copies values as they are.
type fixedEncoder[T any] struct {
	node   *node
	values []T
	nulls  nullRows
}

func (e *fixedEncoder[T]) add(value address) error {
	e.values = append(e.values, *at[T](value))
	return nil
}

func (e *fixedEncoder[T]) addNull() {
	var zero T
	e.nulls.mark(len(e.values))
	e.values = append(e.values, zero)
}

func (e *fixedEncoder[T]) finish(b *buffers) *column.Vector {
	values := handOver(b, &e.values)
	return column.New(e.node.typ, values, e.nulls.validity(len(values)))
}

type boolEncoder struct{ fixedEncoder[bool] }

func (e *boolEncoder) finish(*buffers) *column.Vector {
	rows := len(e.values)
	bits := column.NewBitmap(rows)
	for i, value := range e.values {
		bits.Put(i, value)
	}
	e.values = e.values[:0]
	return column.NewBool(bits, rows, e.nulls.validity(rows))
}

type untypedEncoder struct{ fixedEncoder[byte] }

func (e *untypedEncoder) finish(b *buffers) *column.Vector {
	return column.Nulls(e.node.typ, len(handOver(b, &e.values)))
}

// convertingEncoder is for values that have a fixed width once they are converted.
type convertingEncoder[T any] struct {
	fixedEncoder[T]
	convert func(address) (T, error)
}

func converting[T any](n *node, convert func(address) (T, error)) encoder {
	return &convertingEncoder[T]{fixedEncoder[T]{node: n}, convert}
}

func (e *convertingEncoder[T]) add(value address) error {
	converted, err := e.convert(value)
	e.values = append(e.values, converted)
	return err
}

func (n *node) timestamp(value address) (int64, error) {
	t := *at[time.Time](value)
	// A time whose nanoseconds fit in an int64 needs none of the checks for overflow that follow.
	const safeSeconds = math.MaxInt64 / int64(time.Second)
	if seconds := t.Unix(); -safeSeconds < seconds && seconds < safeSeconds {
		switch n.typ.Unit {
		case arrow.Nanosecond:
			return t.UnixNano(), nil
		case arrow.Microsecond:
			return t.UnixMicro(), nil
		}
	}
	ticks, fits := chrono.Ticks(t, n.typ.Unit)
	switch {
	case fits:
		return ticks, nil
	case n.typ.Unit == arrow.Nanosecond:
		return 0, n.fail(errs.Data, "the time %s is outside the years 1678 to 2261, which nanoseconds can count; "+
			"tag the field `ursus:\",us\"` for microseconds, or use a nil *time.Time for no time", t)
	}
	return 0, n.fail(errs.Data, "the time %s is outside the range of %s", t, n.typ)
}

func (n *node) days(value address) (int32, error) {
	t := *at[time.Time](value)
	days, _ := chrono.Split(t)
	if days != int64(int32(days)) {
		return 0, n.fail(errs.Data, "the time %s is outside the range of %s", t, n.typ)
	}
	return int32(days), nil
}

// plainDecimal captures a sign, the digits before the point, and those after it.
var plainDecimal = regexp.MustCompile(`^([-+]?)([0-9]*)(?:\.([0-9]*))?$`)

// decimal parses a value's text. Unlike Arrow's parser, it refuses to round.
func (n *node) decimal(value address) (seams.Int128, error) {
	text, err := n.text(value)
	if err != nil {
		return seams.Int128{}, err
	}
	parts := plainDecimal.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return seams.Int128{}, n.fail(errs.Data, "%.60q is not a decimal number", text)
	}
	sign := parts[1]
	whole := strings.TrimLeft(parts[2], "0")
	fraction := strings.TrimRight(parts[3], "0")
	precision, scale := int(n.typ.Precision), int(n.typ.Scale)
	if n.typ.Kind == column.Int128 {
		precision = decimal128.MaxPrecision
	}
	if len(whole) > precision-scale || len(fraction) > scale {
		return seams.Int128{}, n.fail(errs.Data, "%.60s does not fit %s", text, n.typ)
	}
	padding := strings.Repeat("0", scale-len(fraction))
	unscaled, _ := new(big.Int).SetString(sign+"0"+whole+fraction+padding, 10) // these are all digits
	number := decimal128.FromBigInt(unscaled)
	return seams.Int128{Hi: number.HighBits(), Lo: number.LowBits()}, nil
}

// text returns the bytes of a value of a form that has some. They may be the value's own, so the caller copies them.
func (n *node) text(value address) (string, error) {
	switch n.form {
	case formString:
		return *at[string](value), nil
	case formBytes:
		return mem.String(*at[[]byte](value)), nil
	case formByteArray:
		return mem.String(value.bytes(int(n.goType.Size()))), nil
	}
	text, err := value.value(n.goType).Addr().Interface().(textual).MarshalText()
	if err != nil {
		return "", n.fail(errs.Data, "%w", err)
	}
	return mem.String(text), nil
}

// bytesEncoder is for text, blobs and UUIDs.
type bytesEncoder struct {
	node    *node
	size    *batchSize
	offsets []int32
	chars   []byte
	nulls   nullRows
}

func (e *bytesEncoder) add(value address) error {
	if e.node.form == formString { // the usual case is worth a call less
		return e.addText(*at[string](value))
	}
	if e.node.form == formBytes && *at[[]byte](value) == nil {
		e.addNull()
		return nil
	}
	text, err := e.node.text(value)
	if err != nil {
		return err
	}
	return e.addText(text)
}

func (e *bytesEncoder) addText(text string) error {
	if !e.size.grow(len(text)) {
		return e.node.tooLarge()
	}
	e.chars = append(e.chars, text...)
	e.offsets = append(e.offsets, int32(len(e.chars)))
	return nil
}

func (e *bytesEncoder) addNull() {
	e.nulls.mark(len(e.offsets) - 1)
	e.offsets = append(e.offsets, int32(len(e.chars)))
}

func (e *bytesEncoder) finish(b *buffers) *column.Vector {
	offsets := handOver(b, &e.offsets)
	e.offsets = append(e.offsets, 0)
	return column.NewStrings(e.node.typ, offsets, handOver(b, &e.chars), e.nulls.validity(len(offsets)-1))
}
