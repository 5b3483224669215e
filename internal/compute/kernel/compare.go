package kernel

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Op is a comparison.
type Op uint8

// The comparisons. Distinct and NotDistinct take null as a value.
const (
	Eq Op = iota
	Ne
	Lt
	Le
	Gt
	Ge
	Distinct
	NotDistinct
)

// Compare compares two vectors of one type, row by row. NaN equals itself and is above every number.
// Inside a nested value, null does the same.
func Compare(op Op, a, b *column.Vector) *column.Vector { return ComparePolling(op, a, b, nil) }

// ComparePolling is Compare that polls as [ComparerPolling] does.
func ComparePolling(op Op, a, b *column.Vector, poll func()) *column.Vector {
	n := a.Len
	valid := column.And(a.Valid, b.Valid, n)

	// Every comparison is = or <, with the operands swapped or the answer inverted.
	if op == Gt || op == Le {
		a, b = b, a
	}
	less := Lt <= op && op <= Ge
	bits := compareBits(less, a, b, poll)
	nullIsValue := op == Distinct || op == NotDistinct
	if nullIsValue && valid != nil {
		bothNull := column.Or(a.Valid, b.Valid, n).Not(n)
		equalValues := column.And(bits, valid, n)
		bits = column.Or(equalValues, bothNull, n)
		valid = nil
	}
	if op == Ne || op == Le || op == Ge || op == Distinct {
		bits = bits.Not(n)
	}
	return column.NewBool(bits, n, valid)
}

// compareBits returns a < b if less is set, and otherwise a = b. The bits of rows with a null are arbitrary.
func compareBits(less bool, a, b *column.Vector, poll func()) column.Bitmap {
	out := column.NewBitmap(a.Len)
	if a.Len == 0 || isNullConst(a) || isNullConst(b) {
		return out
	}
	// The kernels below expect at most one constant, which for = is on the right.
	if a.Layout == column.Const && b.Layout == column.Const {
		a = a.Expand()
	}
	if !less && a.Layout == column.Const {
		a, b = b, a
	}
	switch a.Type.Physical() {
	case column.Int8:
		compareNumbers[int8](out, less, a, b)
	case column.Int16:
		compareNumbers[int16](out, less, a, b)
	case column.Int32:
		compareInts[int32](out, less, a, b, math.MinInt32, math.MaxInt32)
	case column.Int64:
		compareInts[int64](out, less, a, b, math.MinInt64, math.MaxInt64)
	case column.Uint8:
		compareNumbers[uint8](out, less, a, b)
	case column.Uint16:
		compareNumbers[uint16](out, less, a, b)
	case column.Uint32:
		compareNumbers[uint32](out, less, a, b)
	case column.Uint64:
		compareNumbers[uint64](out, less, a, b)
	case column.Float32:
		compareNumbers[float32](out, less, a, b)
	case column.Float64:
		compareNumbers[float64](out, less, a, b)
	case column.Int128:
		compareInt128s(out, less, a, b)
	case column.String:
		return compareStrings(out, less, a, b)
	default:
		order := ComparerPolling(a, b, poll)
		for i := range a.Len {
			c := order(i, i)
			out.Put(i, less && c < 0 || !less && c == 0)
		}
	}
	return out
}

func isNullConst(v *column.Vector) bool {
	return v.Type.Kind == column.Null || v.Layout == column.Const && v.IsNull(0)
}

// compareInts turns a comparison with a constant into a range test, which has a SIMD version.
func compareInts[T int32 | int64](out column.Bitmap, less bool, a, b *column.Vector, lowest, highest T) {
	switch {
	case b.Layout == column.Const && !less:
		c := column.At[T](b, 0)
		simd.Between(out.Words(), column.Values[T](a), c, c)
	case b.Layout == column.Const:
		if c := column.At[T](b, 0); c > lowest {
			simd.Between(out.Words(), column.Values[T](a), lowest, c-1)
		}
	case a.Layout == column.Const:
		if c := column.At[T](a, 0); c < highest {
			simd.Between(out.Words(), column.Values[T](b), c+1, highest)
		}
	default:
		compareNumbers[T](out, less, a, b)
	}
}

// number is any Go type that holds a fixed-width number of up to 64 bits.
type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// operand returns a vector's values and the mask that turns a row number into an index of them.
// The mask is 0 for a constant.
func operand[T any](v *column.Vector) ([]T, int) {
	if v.Layout == column.Const {
		return column.Values[T](v.Base), 0
	}
	return column.Values[T](v), -1
}

// isNaN is constant false for integers, so the compiler drops it.
func isNaN[T number](x T) bool { return x != x } //nolint:staticcheck // only NaN differs from itself

// compareNumbers fills each word of out from its last row to its first, shifting one bit in for each.
func compareNumbers[T number](out column.Bitmap, less bool, a, b *column.Vector) {
	xs, xMask := operand[T](a)
	ys, yMask := operand[T](b)
	words := out.Words()
	for w := range words {
		var word uint64
		lo, hi := w*64, min(w*64+64, a.Len)
		if less {
			for i := hi - 1; i >= lo; i-- {
				x, y := xs[i&xMask], ys[i&yMask]
				onlyYIsNaN := column.Bit(isNaN(y)) &^ column.Bit(isNaN(x))
				word = word<<1 | uint64(column.Bit(x < y)|onlyYIsNaN)
			}
		} else {
			for i := hi - 1; i >= lo; i-- {
				x, y := xs[i&xMask], ys[i&yMask]
				bothNaN := column.Bit(isNaN(y)) & column.Bit(isNaN(x))
				word = word<<1 | uint64(column.Bit(x == y)|bothNaN)
			}
		}
		words[w] = word
	}
}

// asBigint returns a Narrow vector, or a constant that fits 64 bits, as BIGINT. For any other it returns nil.
func asBigint(v *column.Vector) *column.Vector {
	switch v.Layout {
	case column.Const:
		if base := asBigint(v.Base.Narrowed()); base != nil {
			return base.Repeat(0, v.Len)
		}
	case column.Narrow:
		return column.New(column.Of(column.Int64), v.Int64s(), nil)
	}
	return nil
}

// compareInt128s compares in 64 bits if both sides allow it, and otherwise in 128.
func compareInt128s(out column.Bitmap, less bool, a, b *column.Vector) {
	x, y := asBigint(a), asBigint(b)
	if x != nil && y != nil {
		compareInts[int64](out, less, x, y, math.MinInt64, math.MaxInt64)
		return
	}
	xs, xMask := operand[seams.Int128](a)
	ys, yMask := operand[seams.Int128](b)
	words := out.Words()
	for w := range words {
		var word uint64
		for i := min(w*64+64, a.Len) - 1; i >= w*64; i-- {
			x, y := xs[i&xMask], ys[i&yMask]
			bit := column.Bit(x.Hi == y.Hi) & column.Bit(x.Lo == y.Lo)
			if less {
				bit = column.Bit(x.Hi < y.Hi) | column.Bit(x.Hi == y.Hi)&column.Bit(x.Lo < y.Lo)
			}
			word = word<<1 | uint64(bit)
		}
		words[w] = word
	}
}
