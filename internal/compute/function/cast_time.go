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

// rescaler returns what changes the unit of ticks, and reports whether they fit. A coarser unit floors.
func rescaler(from, to arrow.TimeUnit) func(ticks int64) (int64, bool) {
	up, down := unitRatio(from, to)
	if down > 1 {
		return func(ticks int64) (int64, bool) { return chrono.FloorDiv(ticks, down), true }
	}
	return func(ticks int64) (int64, bool) { return tryMul(ticks, up) }
}

// temporalCast returns the converter from or to a date, a time or a length of time, or nil for a pair with no cast.
func temporalCast(from, to *typ) converter {
	isTicks := func(t *typ) bool { return t.Kind == column.Time || t.Kind == column.Duration }
	fitsTarget := func(ticks int64) bool { return to.Kind != column.Time || seams.InDay(ticks, to.Unit) }
	switch {
	case isTicks(from) && isTicks(to):
		rescale := rescaler(from.Unit, to.Unit)
		return convertRows(to, func(ticks int64) (int64, bool) {
			ticks, ok := rescale(ticks)
			return ticks, ok && fitsTarget(ticks)
		})
	case from.IsInteger() && isTicks(to):
		widen := exactCast(from, tInt64)
		check := convertRows(to, func(ticks int64) (int64, bool) { return ticks, fitsTarget(ticks) })
		return func(m *Meter, v *vector) *vector { return check(m, widen(m, v)) }
	case isTicks(from) && to.IsInteger():
		narrow := exactCast(tInt64, to)
		return func(m *Meter, v *vector) *vector { return narrow(m, v.As(tInt64)) }
	case from.Kind == column.Duration && to.Kind == column.Interval:
		return convertRows(to, func(ticks int64) (interval, bool) { return durationInterval(ticks, from.Unit) })
	case from.Kind == column.Interval && to.Kind == column.Duration:
		return convertRows(to, func(x interval) (int64, bool) {
			ticks, ok := nanosToTicks(kernel.IntervalNanos(x), to.Unit)
			return ticks, ok && x.Months == 0
		})
	case from.Kind == column.Date && to.Kind == column.Timestamp:
		return midnightCast(to)
	case from.Kind == column.Timestamp:
		return timestampCast(from, to)
	}
	return nil
}

// midnightCast converts a date to its start in the zone of a timestamp type.
func midnightCast(to *typ) converter {
	zone := zoneOf(to)
	if zone == time.UTC {
		dayTicks := seams.TicksPerDay(to.Unit)
		return convertRows(to, func(d date) (int64, bool) { return tryMul(int64(d), dayTicks) })
	}
	return convertRows(to, func(d date) (int64, bool) { return chrono.Ticks(chrono.Join(int64(d), 0, zone), to.Unit) })
}

// timestampCast returns the converter from a timestamp to a date, a time or another timestamp, and otherwise nil.
func timestampCast(from, to *typ) converter {
	source, target := zoneOf(from), zoneOf(to)
	rescale := rescaler(from.Unit, to.Unit)
	// wallClock returns what the clocks of the source's zone show, as a timestamp with no zone.
	wallClock := func(ticks int64) (int64, bool) {
		if source == time.UTC {
			return ticks, true
		}
		local := chrono.Time(ticks, from.Unit).In(source)
		return chrono.Ticks(chrono.Rezone(local, time.UTC), from.Unit)
	}
	gainsOrLosesZone := (from.Zone == "") != (to.Zone == "")
	switch {
	case to.Kind == column.Date:
		dayTicks := seams.TicksPerDay(from.Unit)
		return convertRows(to, func(ticks int64) (date, bool) {
			ticks, ok := wallClock(ticks)
			days := chrono.FloorDiv(ticks, dayTicks)
			return date(days), ok && days == int64(date(days))
		})
	case to.Kind == column.Time:
		return convertRows(to, func(ticks int64) (int64, bool) {
			ticks, ok := wallClock(ticks)
			ticks, _ = rescale(seams.WrapTime(ticks, from.Unit))
			return ticks, ok
		})
	case to.Kind != column.Timestamp:
		return nil
	case gainsOrLosesZone && source != target:
		return convertRows(to, func(t time.Time) (int64, bool) { return chrono.Ticks(chrono.Rezone(t, target), to.Unit) })
	case from.Unit == to.Unit:
		return func(_ *Meter, v *vector) *vector { return v.As(to) }
	}
	return convertRows(to, rescale)
}

// durationInterval uses days only for a duration that is too long for nanoseconds.
func durationInterval(ticks int64, unit arrow.TimeUnit) (interval, bool) {
	up, _ := unitRatio(unit, arrow.Nanosecond)
	if nanos, ok := tryMul(ticks, up); ok {
		return interval{Nanoseconds: nanos}, true
	}
	days := ticks / seams.TicksPerDay(unit)
	rest := ticks % seams.TicksPerDay(unit)
	return interval{Days: int32(days), Nanoseconds: rest * up}, days == int64(int32(days))
}

func nanosToTicks(nanos hugeint, unit arrow.TimeUnit) (int64, bool) {
	return int128.To[int64](floorDivide(nanos, int128.From(int64(unit.Multiplier()))))
}
