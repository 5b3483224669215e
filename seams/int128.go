package seams

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// Int128 is a signed 128-bit integer in ursus's word order. Decimals are stored in it too.
type Int128 struct {
	Hi int64
	Lo uint64
}

// SwapIn converts Arrow's 128-bit values to ursus's word order. dst is as long as src.
func SwapIn(dst []Int128, src []decimal128.Num) {
	simd.SwapWords(mem.Cast[uint64](dst), mem.Cast[uint64](src))
}

// SwapOut converts ursus's 128-bit values to Arrow's word order. It reports whether every slot fits the
// precision. A slot that does not may be null: [Check] decides.
func SwapOut(dst []decimal128.Num, src []Int128, precision int32) bool {
	hi, lo := simd.SwapWords(mem.Cast[uint64](dst), mem.Cast[uint64](src))
	// That bounds the magnitudes within a factor of two, which settles all but the fullest columns.
	bound := decimal128.New(int64(hi), lo)
	return bound.Less(decimal128.GetMaxValue(precision)) || allFit(dst[:len(src)], precision)
}

func allFit(values []decimal128.Num, precision int32) bool {
	r, over := rangeOf(precision), uint64(0)
	for _, v := range values {
		over |= r.beyond(v.HighBits(), v.LowBits())
	}
	return over == 0
}

// NarrowOut converts ursus's 128-bit values to Arrow's decimal64, for a precision of at most 18 digits.
// It reports whether every slot fits. If not, dst is of no use, and [SwapOut] keeps the value for the error.
func NarrowOut(dst []int64, src []Int128, precision int32) bool {
	dst = dst[:len(src)]
	var lost, bound int64
	for i, v := range src {
		x := int64(v.Lo)
		dst[i], lost, bound = x, lost|(v.Hi^x>>63), bound|(x^x>>63)
	}
	return lost == 0 && (uint64(bound) < decimal128.GetMaxValue(precision).LowBits() || AllFit64(dst, precision))
}

// AllFit64 reports whether every slot, null or not, fits a precision of at most 18 digits.
func AllFit64(values []int64, precision int32) bool {
	most := decimal128.GetMaxValue(precision).LowBits()
	for _, x := range values {
		if uint64(x)+most > 2*most {
			return false
		}
	}
	return true
}

// WidenOut is SwapOut for decimals that a query computed in 64 bits.
func WidenOut(dst []decimal128.Num, src []int64, precision int32) bool {
	r := rangeOf(precision)
	dst = dst[:len(src)]
	var over uint64
	for i, v := range src {
		dst[i] = decimal128.New(v>>63, uint64(v))
		over |= r.beyond(v>>63, uint64(v))
	}
	return over == 0
}

// digitRange tests -max <= v <= max without a branch, as v+max <= 2*max in unsigned arithmetic.
type digitRange struct{ maxHi, maxLo, spanHi, spanLo uint64 }

func rangeOf(precision int32) digitRange {
	m := decimal128.GetMaxValue(precision)
	hi, lo := uint64(m.HighBits()), m.LowBits()
	return digitRange{hi, lo, hi<<1 | lo>>63, lo << 1}
}

// beyond returns 1 for a value outside the range, else 0.
func (r digitRange) beyond(hi int64, lo uint64) uint64 {
	lo, carry := bits.Add64(lo, r.maxLo, 0)
	top, _ := bits.Add64(uint64(hi), r.maxHi, carry)
	_, borrow := bits.Sub64(r.spanLo, lo, 0)
	_, borrow = bits.Sub64(r.spanHi, top, borrow)
	return borrow
}

// TypeKey is the field metadata key under which ursus names a type that Arrow lacks.
const TypeKey = "ursus:type"

const int128Name = "Int128"

// MarkInt128 returns the field as ursus exports an Int128: decimal128(38,0), marked in its metadata.
func MarkInt128(f arrow.Field) arrow.Field {
	f.Type = &arrow.Decimal128Type{Precision: 38}
	keys, values := slices.Clone(f.Metadata.Keys()), slices.Clone(f.Metadata.Values())
	if i := f.Metadata.FindKey(TypeKey); i >= 0 {
		values[i] = int128Name
	} else {
		keys, values = append(keys, TypeKey), append(values, int128Name)
	}
	f.Metadata = arrow.NewMetadata(keys, values)
	return f
}

// IsInt128 reports whether the field is an Int128 rather than a decimal.
func IsInt128(f arrow.Field) bool {
	t, ok := f.Type.(*arrow.Decimal128Type)
	name, _ := f.Metadata.GetValue(TypeKey)
	return ok && t.Precision == 38 && t.Scale == 0 && name == int128Name
}
