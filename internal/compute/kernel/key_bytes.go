package kernel

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// The markers in a key. Their order puts a list before any longer list that it begins, and null after every value.
const (
	keyListEnd = 0
	keyPresent = 1
	keyNull    = 2
)

// AppendKey appends row i as a normalised key: bytes that order as the values do, with nulls last, and that are
// equal exactly when the values are. No key is a prefix of another, so the keys of several columns can be joined.
func AppendKey(dst []byte, v *column.Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, keyNull)
	}
	if v.Layout == column.Const {
		v = v.Base
		i = 0
	}
	dst = append(dst, keyPresent)
	switch v.Type.Physical() {
	case column.Bool:
		return append(dst, column.Bit(v.Bool(i)))
	case column.String:
		// A string ends with the bytes 0, 0. A zero inside it becomes 0, 1, which orders after the end.
		for _, c := range v.Bytes(i) {
			dst = append(dst, c)
			if c == 0 {
				dst = append(dst, 1)
			}
		}
		return append(dst, 0, 0)
	case column.List, column.Array:
		elems, lo, hi := v.Span(i)
		for k := lo; k < hi; k++ {
			dst = AppendKey(dst, elems, k)
		}
		return append(dst, keyListEnd)
	case column.Struct:
		for _, kid := range v.Kids {
			dst = AppendKey(dst, kid, i)
		}
		return dst
	case column.Int128:
		x := column.At[seams.Int128](v, i)
		return binary.BigEndian.AppendUint64(appendSigned(dst, x.Hi), x.Lo)
	case column.Interval:
		x := column.At[arrow.MonthDayNanoInterval](v, i)
		days := int64(x.Months)*daysPerMonth + int64(x.Days) + x.Nanoseconds/nanosPerDay
		rest := x.Nanoseconds % nanosPerDay
		if rest < 0 {
			days--
			rest += nanosPerDay
		}
		return appendSigned(appendSigned(dst, days), rest)
	case column.Float32:
		return appendSigned(dst, floatRank(float64(column.At[float32](v, i))))
	case column.Float64:
		return appendSigned(dst, floatRank(column.At[float64](v, i)))
	}

	// What remains is an integer. It is written from its highest byte, with the sign bit inverted if it has one.
	width := v.Type.Width()
	first := len(dst)
	for b := width - 1; b >= 0; b-- {
		dst = append(dst, v.Data[i*width+b])
	}
	if !v.Type.IsUnsigned() {
		dst[first] ^= 0x80
	}
	return dst
}

// appendSigned inverts the sign bit, so that negative numbers come first.
func appendSigned(dst []byte, x int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(x)^1<<63)
}
