package seams

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
)

// TicksPerDay returns the length of a day in a unit.
func TicksPerDay(unit arrow.TimeUnit) int64 {
	return valuerange.TicksPerDay(unit)
}

// InDay reports whether ticks is a time of day, from midnight up to but not including 24:00.
func InDay(ticks int64, unit arrow.TimeUnit) bool {
	return valuerange.InDay(ticks, unit)
}

// WrapTime returns the time of day of any tick count, such as a timestamp's. It is a floor modulo.
func WrapTime(ticks int64, unit arrow.TimeUnit) int64 {
	day := TicksPerDay(unit)
	ticks %= day
	return ticks + day&(ticks>>63) // adds a day to a negative remainder, without a branch
}

// AddTime moves a time of day by delta ticks, wrapping at midnight. No delta overflows.
func AddTime(ticks, delta int64, unit arrow.TimeUnit) int64 {
	return WrapTime(ticks+delta%TicksPerDay(unit), unit)
}

// SubTime moves a time of day back by delta ticks, wrapping at midnight.
func SubTime(ticks, delta int64, unit arrow.TimeUnit) int64 {
	return WrapTime(ticks-delta%TicksPerDay(unit), unit)
}

// NarrowTime converts seconds or milliseconds to Arrow's 32 bits. It reports whether every slot is in the
// day. A slot that is not stays outside it, and may be null: [Check] decides.
func NarrowTime(dst []arrow.Time32, src []int64, unit arrow.TimeUnit) bool {
	if simd.Narrow(mem.Cast[int32](dst), src, uint32(TicksPerDay(unit))) {
		return true
	}
	for i, v := range src {
		dst[i] = arrow.Time32(min(max(v, math.MinInt32), math.MaxInt32))
	}
	return false
}

// WidenTime converts Arrow's 32-bit times to ursus's ticks.
func WidenTime(dst []int64, src []arrow.Time32) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = int64(v)
	}
}
