package seams

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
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
	// The swap bounds the magnitudes within a factor of two, which settles all but the fullest columns.
	bound := decimal128.New(int64(hi), lo)
	return bound.Less(decimal128.GetMaxValue(precision)) || valuerange.Decimals128Fit(dst[:len(src)], precision)
}

// TypeKey is the field metadata key under which ursus names a type that Arrow lacks.
const TypeKey = "ursus:type"

const int128Name = "Int128"

// MarkInt128 returns the field as ursus exports an Int128: decimal128(38,0), marked in its metadata.
func MarkInt128(f arrow.Field) arrow.Field {
	f.Type = &arrow.Decimal128Type{Precision: decimal128.MaxPrecision}
	keys := slices.Clone(f.Metadata.Keys())
	values := slices.Clone(f.Metadata.Values())
	if i := f.Metadata.FindKey(TypeKey); i >= 0 {
		values[i] = int128Name
	} else {
		keys = append(keys, TypeKey)
		values = append(values, int128Name)
	}
	f.Metadata = arrow.NewMetadata(keys, values)
	return f
}

// IsInt128 reports whether the field is an Int128 rather than a decimal.
func IsInt128(f arrow.Field) bool {
	t, ok := f.Type.(*arrow.Decimal128Type)
	name, _ := f.Metadata.GetValue(TypeKey)
	return ok && t.Precision == decimal128.MaxPrecision && t.Scale == 0 && name == int128Name
}
