package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

// temporalCast returns nil for a pair with no cast. A coarser unit floors.
func temporalCast(from, to *typ) converter {
	isTicks := func(t *typ) bool { return t.Kind == column.Time || t.Kind == column.Duration }
	up, down := unitRatio(from.Unit, to.Unit)
	rescale := func(ticks int64) (int64, bool) {
		if down > 1 {
			return chrono.FloorDiv(ticks, down), true
		}
		return tryMul(ticks, up)
	}
	inDay := func(ticks int64, ok bool) (int64, bool) {
		return ticks, ok && (to.Kind != column.Time || seams.InDay(ticks, to.Unit))
	}
	switch {
	case isTicks(from) && isTicks(to):
		return convertRows(to, func(ticks int64) (int64, bool) { return inDay(rescale(ticks)) })
	case from.IsInteger() && isTicks(to):
		widen, check := exactCast(from, tInt64), convertRows(to, func(ticks int64) (int64, bool) { return inDay(ticks, true) })
		return func(v *vector) *vector { return check(widen(v)) }
	case isTicks(from) && to.IsInteger():
		narrow := exactCast(tInt64, to)
		return func(v *vector) *vector { return narrow(v.As(tInt64)) }
	case from.Kind == column.Duration && to.Kind == column.Interval:
		return convertRows(to, func(ticks int64) (interval, bool) { return durationInterval(ticks, from.Unit) })
	case from.Kind == column.Interval && to.Kind == column.Duration:
		return convertRows(to, func(x interval) (int64, bool) {
			ticks, ok := nanosToTicks(kernel.IntervalNanos(x), to.Unit)
			return ticks, ok && x.Months == 0
		})
	case from.Kind == column.Date && to.Kind == column.Timestamp:
		zone, perDay := zoneOf(to), seams.TicksPerDay(to.Unit)
		if zone == time.UTC {
			return convertRows(to, func(d date) (int64, bool) { return tryMul(int64(d), perDay) })
		}
		return convertRows(to, func(d date) (int64, bool) { return chrono.Ticks(chrono.Join(int64(d), 0, zone), to.Unit) })
	case from.Kind != column.Timestamp:
		return nil
	}

	source, target := zoneOf(from), zoneOf(to)
	// wall returns what the clocks of the source's zone show, as a timestamp with no zone.
	wall := func(ticks int64) (int64, bool) {
		if source == time.UTC {
			return ticks, true
		}
		return chrono.Ticks(chrono.Rezone(chrono.Time(ticks, from.Unit).In(source), time.UTC), from.Unit)
	}
	switch perDay := seams.TicksPerDay(from.Unit); {
	case to.Kind == column.Date:
		return convertRows(to, func(ticks int64) (date, bool) {
			ticks, ok := wall(ticks)
			days := chrono.FloorDiv(ticks, perDay)
			return date(days), ok && days == int64(date(days))
		})
	case to.Kind == column.Time:
		return convertRows(to, func(ticks int64) (int64, bool) {
			ticks, ok := wall(ticks)
			ticks, _ = rescale(seams.WrapTime(ticks, from.Unit))
			return ticks, ok
		})
	case to.Kind != column.Timestamp:
		return nil
	case (from.Zone == "") != (to.Zone == "") && source != target:
		return convertRows(to, func(t time.Time) (int64, bool) { return chrono.Ticks(chrono.Rezone(t, target), to.Unit) })
	case from.Unit == to.Unit:
		return func(v *vector) *vector { return v.As(to) }
	}
	return convertRows(to, rescale)
}

// durationInterval uses days only for a duration that is too long for nanoseconds.
func durationInterval(ticks int64, unit arrow.TimeUnit) (interval, bool) {
	up, _ := unitRatio(unit, arrow.Nanosecond)
	if nanos, ok := tryMul(ticks, up); ok {
		return interval{Nanoseconds: nanos}, true
	}
	days, rest := ticks/seams.TicksPerDay(unit), ticks%seams.TicksPerDay(unit)
	return interval{Days: int32(days), Nanoseconds: rest * up}, days == int64(int32(days))
}

func nanosToTicks(nanos hugeint, unit arrow.TimeUnit) (int64, bool) {
	return int128.To[int64](floorDivide(nanos, int128.From(int64(unit.Multiplier()))))
}

// floorDivide divides by a positive number, rounding down.
func floorDivide(a, b hugeint) hugeint {
	quo, rem := int128.QuoRem(a, b)
	quo, _ = int128.Add(quo, int128.From(rem.Hi>>63))
	return quo
}
