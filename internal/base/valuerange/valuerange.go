// Package valuerange is the one home of the range checks at the seams: a decimal must fit its precision, and a time
// must lie within the day.
//
// The checks read whole buffers and know nothing of nulls, so a failure means only that a value is in doubt.
// seams.Check then walks the rows, and words the error if a row holds that value.
package valuerange

import (
	"math/bits"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Int64Digits is the greatest precision whose values all fit an int64. Every int64 fits any greater precision.
const Int64Digits = 18

// For returns a function that reports whether every slot in a buffer of an Arrow type is in range.
// It returns nil for a type that is neither a decimal nor a time.
func For(dt arrow.DataType) func(values []byte) bool {
	switch dt := dt.(type) {
	case *arrow.Decimal32Type:
		return func(values []byte) bool { return DecimalsFit(mem.Cast[int32](values), dt.Precision) }
	case *arrow.Decimal64Type:
		return func(values []byte) bool { return DecimalsFit(mem.Cast[int64](values), dt.Precision) }
	case *arrow.Decimal128Type:
		return func(values []byte) bool { return Decimals128Fit(mem.Cast[decimal128.Num](values), dt.Precision) }
	case *arrow.Decimal256Type:
		return func(values []byte) bool { return Decimals256Fit(mem.Cast[decimal256.Num](values), dt.Precision) }
	case *arrow.Time32Type:
		return func(values []byte) bool { return AllInDay(mem.Cast[int32](values), dt.Unit) }
	case *arrow.Time64Type:
		return func(values []byte) bool { return AllInDay(mem.Cast[int64](values), dt.Unit) }
	}
	return nil
}

// TicksPerDay returns the length of a day in a unit.
func TicksPerDay(unit arrow.TimeUnit) int64 {
	return int64(24 * time.Hour / unit.Multiplier())
}

// InDay reports whether ticks lies from midnight up to but not including 24:00.
func InDay(ticks int64, unit arrow.TimeUnit) bool { return uint64(ticks) < uint64(TicksPerDay(unit)) }

// AllInDay is InDay for every slot.
func AllInDay[T ~int32 | ~int64](ticks []T, unit arrow.TimeUnit) bool {
	day := uint64(TicksPerDay(unit))
	for _, v := range ticks {
		if uint64(v) >= day { // a negative value is very large as an unsigned one
			return false
		}
	}
	return true
}

// DecimalsFit reports whether every slot has at most precision digits.
func DecimalsFit[T int32 | int64](values []T, precision int32) bool {
	if precision > Int64Digits {
		return true
	}
	limit := decimal128.GetMaxValue(precision).LowBits()
	for _, v := range values {
		if uint64(v)+limit > 2*limit {
			return false
		}
	}
	return true
}

// Decimals128Fit is DecimalsFit for 128 bits in Arrow's word order.
func Decimals128Fit(values []decimal128.Num, precision int32) bool {
	digits := DigitsOf(precision)
	var beyond uint64
	for _, v := range values {
		beyond |= digits.Beyond(v.HighBits(), v.LowBits())
	}
	return beyond == 0
}

// Decimals256Fit is DecimalsFit for 256 bits.
func Decimals256Fit(values []decimal256.Num, precision int32) bool {
	greatest := decimal256.GetMaxValue(min(precision, decimal256.MaxPrecision))
	least := greatest.Negate()
	return !slices.ContainsFunc(values, func(v decimal256.Num) bool { return v.Greater(greatest) || v.Less(least) })
}

// Digits is the range of a precision, for 128-bit values in either word order.
// It tests -max <= v <= max without a branch, as v+max <= 2*max in unsigned arithmetic.
type Digits struct {
	maxHi, maxLo   uint64
	spanHi, spanLo uint64 // 2*max
}

// DigitsOf returns the range of a precision of at most 38 digits.
func DigitsOf(precision int32) Digits {
	greatest := decimal128.GetMaxValue(precision)
	hi := uint64(greatest.HighBits())
	lo := greatest.LowBits()
	return Digits{maxHi: hi, maxLo: lo, spanHi: hi<<1 | lo>>63, spanLo: lo << 1}
}

// Beyond returns 1 for a value outside the range, and 0 for one inside it.
func (d Digits) Beyond(hi int64, lo uint64) uint64 {
	lo, carry := bits.Add64(lo, d.maxLo, 0)
	top, _ := bits.Add64(uint64(hi), d.maxHi, carry)
	_, borrow := bits.Sub64(d.spanLo, lo, 0)
	_, borrow = bits.Sub64(d.spanHi, top, borrow)
	return borrow
}
