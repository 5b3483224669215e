package function

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// narrowValues returns the stored integers of a vector that is not Const, if every slot fits 64 bits.
func narrowValues(v *vector) ([]int64, bool) {
	switch v.Type.Physical() {
	case column.Bool:
		return tabulate(v.Len, func(i int) int64 { return int64(column.Bit(v.Bool(i))) }), true
	case column.Int8:
		return kernel.Convert[int64](column.Values[int8](v)), true
	case column.Int16:
		return kernel.Convert[int64](column.Values[int16](v)), true
	case column.Int32:
		return kernel.Convert[int64](column.Values[int32](v)), true
	case column.Int64:
		return column.Values[int64](v), true
	case column.Uint8:
		return kernel.Convert[int64](column.Values[uint8](v)), true
	case column.Uint16:
		return kernel.Convert[int64](column.Values[uint16](v)), true
	case column.Uint32:
		return kernel.Convert[int64](column.Values[uint32](v)), true
	case column.Uint64:
		var seen int64
		for _, x := range column.Values[int64](v) {
			seen |= x
		}
		return column.Values[int64](v), seen >= 0
	}
	v = v.Narrowed()
	if v.Layout == column.Narrow {
		return v.Int64s(), true
	}
	return nil, false
}

// wideValues returns the stored integers of a vector in 128 bits; one, for a constant.
func wideValues(v *vector) []hugeint {
	v = unrepeated(v)
	switch v.Type.Physical() {
	case column.Int128:
		return column.Values[hugeint](v)
	case column.Uint64:
		return mapped(column.Values[uint64](v), int128.Of)
	}
	narrow, _ := narrowValues(v)
	return column.Values[hugeint](column.New(tInt128, narrow, nil))
}

// readWide is read for the stored integers of any type, in 128 bits.
func readWide(v *vector) operand[hugeint] {
	values := wideValues(v)
	return operand[hugeint]{values: values, mask: rowMask(len(values))}
}

// fromNarrow stores integers that are known to fit t.
func fromNarrow(t *typ, values []int64, valid column.Bitmap) *vector {
	switch t.Width() {
	case 1:
		return column.New(t, kernel.Convert[int8](values), valid)
	case 2:
		return column.New(t, kernel.Convert[int16](values), valid)
	case 4:
		return column.New(t, kernel.Convert[int32](values), valid)
	}
	return column.New(t, values, valid)
}

// exactRows computes the stored integers of t in 128 bits. A row that f refuses, or that t cannot hold, is null.
func exactRows(t *typ, valid column.Bitmap, n int, f func(i int) (hugeint, bool)) *vector {
	least, greatest := rangeOf(t)
	wide := eachRow(&Meter{}, tInt128, valid, n, func(i int) (hugeint, bool) {
		if x, ok := f(i); ok && int128.Cmp(least, x) <= 0 && int128.Cmp(x, greatest) <= 0 {
			return x, true
		}
		return hugeint{}, false
	})
	if t.Physical() == column.Int128 {
		return wide.As(t).Narrowed()
	}
	lowWords := mapped(column.Values[hugeint](wide), func(x hugeint) int64 { return int64(x.Lo) })
	return fromNarrow(t, lowWords, wide.Valid)
}

// numberCast converts between booleans, integers, decimals and floats.
func numberCast(from, to *typ) converter {
	switch {
	case to.Kind == column.Bool:
		return func(_ *Meter, v *vector) *vector {
			return write(to, mapped(floatValues[float64](v), func(x float64) bool { return x != 0 }), v.Valid)
		}
	case to.Kind == column.Float64:
		return func(_ *Meter, v *vector) *vector { return column.New(to, floatValues[float64](v), v.Valid) }
	case to.Kind == column.Float32 && from.Kind == column.Float64:
		return convertRows(to, func(x float64) (float32, bool) {
			return float32(x), math.IsInf(x, 0) == math.IsInf(float64(float32(x)), 0)
		})
	case to.Kind == column.Float32:
		return func(_ *Meter, v *vector) *vector { return column.New(to, floatValues[float32](v), v.Valid) }
	case from.IsFloat():
		round := math.RoundToEven
		factor := math.Pow10(int(to.Scale))
		if to.Kind == column.Decimal {
			round = math.Round
		}
		return func(_ *Meter, v *vector) *vector {
			values := floatValues[float64](v)
			return exactRows(to, v.Valid, v.Len,
				func(i int) (hugeint, bool) { return int128.FromFloat(round(values[i] * factor)) })
		}
	}
	return exactCast(from, to)
}

// The greatest integer up to which a float holds every integer, and the greatest power of ten that it holds exactly.
const (
	exactFloatLimit   = 1 << 53
	exactFloatScale   = 22
	exactFloat32Limit = 1 << 24
	exactFloat32Scale = 10
)

// floatValues converts numbers of any type, each to the nearest float.
func floatValues[T float32 | float64](v *vector) []T {
	switch v.Type.Kind {
	case column.Float32:
		return kernel.Convert[T](column.Values[float32](v))
	case column.Float64:
		return kernel.Convert[T](column.Values[float64](v))
	}
	scale := int(v.Type.Scale)
	narrow, ok := narrowValues(v)
	switch {
	case !ok:
		return mapped(wideValues(v), func(x hugeint) T { return int128.Nearest[T](x, scale) })
	case scale == 0:
		return kernel.Convert[T](narrow)
	}

	// A division rounds once, so its result is the nearest float if the float holds both operands exactly.
	exactInteger := int64(exactFloatLimit)
	exactScale := exactFloatScale
	if sqlType[T]() == tFloat {
		exactInteger = exactFloat32Limit
		exactScale = exactFloat32Scale
	}
	if scale > exactScale {
		exactInteger = 0
	}
	divisor := T(math.Pow10(scale))
	out := mem.Raw[T](len(narrow))[:len(narrow)]
	for i, x := range narrow {
		if -exactInteger <= x && x <= exactInteger {
			out[i] = T(x) / divisor
		} else {
			out[i] = int128.Nearest[T](int128.From(x), scale)
		}
	}
	return out
}

// exactCast converts between integers and decimals. It stays in 64 bits when the ends of a batch allow.
func exactCast(from, to *typ) converter {
	shift := int(to.Scale - from.Scale)
	lossless := Lossless(from, to)
	if lossless && shift == 0 && from.Physical() == to.Physical() {
		return func(_ *Meter, v *vector) *vector { return v.As(to) }
	}
	fits := func(x int64) bool {
		shifted, ok := int128.Shift(int128.From(x), shift)
		_, narrow := int128.To[int64](shifted)
		return ok && narrow && inRange(shifted, to)
	}
	return func(_ *Meter, v *vector) *vector {
		if narrow, ok := narrowValues(v); ok && v.Len > 0 && max(shift, -shift) <= narrowDigits {
			if lossless && shift == 0 {
				return fromNarrow(to, narrow, v.Valid)
			}
			if least, greatest := kernel.Extremes(narrow); fits(least) && fits(greatest) {
				return fromNarrow(to, shiftNarrow(narrow, shift), v.Valid)
			}
		}
		wide := wideValues(v)
		return exactRows(to, v.Valid, v.Len, func(i int) (hugeint, bool) { return int128.Shift(wide[i], shift) })
	}
}

// shiftNarrow is int128.Shift for values whose results fit.
func shiftNarrow(values []int64, digits int) []int64 {
	if digits == 0 {
		return values
	}
	out := mem.Raw[int64](len(values))[:len(values)]
	factor := int64(int128.Pow10[max(digits, -digits)].Lo)
	if digits > 0 {
		for i, x := range values {
			out[i] = x * factor
		}
		return out
	}
	for i, x := range values {
		// The last digit to be dropped decides the rounding, which takes halves away from zero.
		tenths := x / (factor / 10)
		out[i] = tenths/10 + tenths%10/5
	}
	return out
}
