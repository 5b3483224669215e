package kernel

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// asInt64s returns values of up to 64 bits as integers that are equal where the values are. They order as
// the values do too, except for UBIGINT. It uses scratch unless v holds such integers already.
func asInt64s(v *column.Vector, scratch *[]int64) []int64 {
	v = v.Expand()
	kind := v.Type.Physical()
	if kind == column.Int64 || kind == column.Uint64 || v.Layout == column.Narrow {
		return v.Int64s()
	}
	*scratch = resized(*scratch, v.Len)
	out := *scratch
	switch kind {
	case column.Bool:
		for i := range out {
			out[i] = int64(column.Bit(column.Bitmap(v.Data).Get(i)))
		}
	case column.Int8:
		convertInts(out, column.Values[int8](v))
	case column.Int16:
		convertInts(out, column.Values[int16](v))
	case column.Int32:
		convertInts(out, column.Values[int32](v))
	case column.Uint8:
		convertInts(out, column.Values[uint8](v))
	case column.Uint16:
		convertInts(out, column.Values[uint16](v))
	case column.Uint32:
		convertInts(out, column.Values[uint32](v))
	case column.Float32:
		for i, x := range column.Values[float32](v) {
			out[i] = floatRank(float64(x))
		}
	case column.Float64:
		for i, x := range column.Values[float64](v) {
			out[i] = floatRank(x)
		}
	default:
		clear(out)
	}
	return out
}

type smallInt interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

// convertInts converts src into dst, which it returns.
func convertInts[To, From smallInt](dst []To, src []From) []To {
	dst = dst[:len(src)]
	for i, x := range src {
		dst[i] = To(x)
	}
	return dst
}

// floatRank orders floats as integers: both zeros are one value, and so are all NaNs, above infinity.
func floatRank(x float64) int64 {
	if x != x {
		return math.MaxInt64
	}
	b := int64(math.Float64bits(x))
	if x == 0 {
		b = 0
	}
	// The bits of a negative float grow with its magnitude, so all but its sign bit are inverted.
	return b ^ int64(uint64(b>>63)>>1)
}

// floatsFromRanks undoes floatRank.
func floatsFromRanks[T float32 | float64](ranks []int64) []T {
	out := mem.Raw[T](len(ranks))
	for i, r := range ranks {
		if r == math.MaxInt64 {
			out[i] = T(math.NaN())
		} else {
			out[i] = T(math.Float64frombits(uint64(r) ^ uint64(r>>63)>>1))
		}
	}
	return out
}

// fromInt64s undoes asInt64s for integers.
func fromInt64s(t *column.Type, values []int64, valid column.Bitmap) *column.Vector {
	switch t.Width() {
	case 1:
		return column.New(t, convertInts(mem.Raw[int8](len(values)), values), valid)
	case 2:
		return column.New(t, convertInts(mem.Raw[int16](len(values)), values), valid)
	case 4:
		return column.New(t, convertInts(mem.Raw[int32](len(values)), values), valid)
	}
	return column.New(t, values, valid)
}

// int64Range returns the least and the greatest value, or two zeros if there are none.
func int64Range(values []int64) (lo, hi int64) {
	if len(values) == 0 {
		return 0, 0
	}
	lo, hi = values[0], values[0]
	for _, x := range values {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// resized returns n elements of scratch space, whose contents are arbitrary.
func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}
