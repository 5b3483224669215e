package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

func bindDateTrunc(c *call) evaluator {
	t := column.TimestampOf(arrow.Microsecond, c.types[1].Zone)
	c.types[1], c.result = t, t
	units := compiled(c, 0, parseUnit)
	inUTC := zoneOf(t) == time.UTC
	dayLength := column.Scalar(t, seams.TicksPerDay(t.Unit))
	toTicks := withSecond(operator('*').exact(t), dayLength)
	return func(m *Meter, args []*vector, n int) *vector {
		unit := units(args)
		if !inUTC || args[0].Layout != column.Const {
			times := read[time.Time](args[1])
			return strictRows(m, t, args, n, func(i int) (time.Time, bool) { return unit(i).Start(times.at(i)), true })
		}
		if unit(0).InClock() {
			size := max(unit(0).Size().Nanoseconds/chrono.MicroNanos, 1)
			ticks := read[int64](args[1])
			return strictRows(m, t, args, n, func(i int) (int64, bool) {
				return mulInt(chrono.FloorDiv(ticks.at(i), size), size), true
			})
		}
		firstDays := mapDays(dayNumbers(args[1]), unit(0).StartOfDate)
		return toTicks(m, []*vector{column.New(tInt64, firstDays, args[1].Valid)}, n)
	}
}

func truncateInterval(name string, x interval) interval {
	size := parseUnit(name).Size()
	switch {
	case size.Nanoseconds != 0:
		x.Nanoseconds -= x.Nanoseconds % size.Nanoseconds
		return x
	case size.Days != 0:
		return interval{Months: x.Months, Days: x.Days - x.Days%size.Days}
	case size.Months != 0:
		return interval{Months: x.Months - x.Months%size.Months}
	}
	return interval{Months: x.Months - x.Months%chrono.YearMonths}
}

// timeBuckets returns the overloads of time_bucket.
func timeBuckets() []overload {
	midnight := func(d date) time.Time { return chrono.Join(int64(d), 0, time.UTC) }
	day := func(t time.Time) date { return date(toInt32(chrono.FloorDiv(t.Unix(), chrono.DaySeconds))) }
	fromOrigin := func(width interval, t, origin time.Time) time.Time { return timeBucket(width, t.UTC(), origin.UTC()) }
	inZone := func(width interval, t time.Time, zone string) time.Time {
		return usualBucket(width, t.In(must(chrono.Zone(zone))))
	}
	return []overload{
		fn2(func(width interval, t time.Time) time.Time { return usualBucket(width, t.UTC()) }),
		fn3(shiftedBucket),
		fn3(fromOrigin).prepared(oneZone(1, 2)),
		fn3(inZone).taking(tInterval, anyZoned, tText),
		fn2(func(width interval, d date) date { return day(usualBucket(width, midnight(d))) }),
		fn3(func(width interval, d date, offset interval) date {
			return day(shiftedBucket(width, midnight(d), offset))
		}),
		fn3(func(width interval, d, origin date) date {
			return day(timeBucket(width, midnight(d), midnight(origin)))
		}),
	}
}

// usualBucket counts from the first Monday of 2000 or, for a width in months, from the first day of that year.
func usualBucket(width interval, t time.Time) time.Time {
	origin := chrono.Days(2000, 1, 3)
	if width.Months != 0 {
		origin = chrono.Days(2000, 1, 1)
	}
	return timeBucket(width, t, chrono.Join(origin, 0, t.Location()))
}

// shiftedBucket is usualBucket with its boundaries moved by an offset.
func shiftedBucket(width interval, t time.Time, offset interval) time.Time {
	unshifted := chrono.Add(t.UTC(), scaleInterval(offset, -1))
	return chrono.Add(usualBucket(width, unshifted), offset)
}

// timeBucket returns the start of the time bucket that holds t. It counts months and days on the calendar of t's zone,
// and anything finer as elapsed time.
func timeBucket(width interval, t, origin time.Time) time.Time {
	size := chrono.AddProduct(int128.From(width.Nanoseconds), int64(width.Days), chrono.DayNanos)
	zone := t.Location()
	switch {
	case width.Months > 0 && size == hugeint{}:
		month := monthNumber(t) - chrono.FloorMod(monthNumber(t)-monthNumber(origin), int64(width.Months))
		return chrono.Join(chrono.Days(0, month+1, 1), 0, zone)
	case width.Months != 0 || int128.Cmp(size, hugeint{}) <= 0:
		refuse("the width of a bucket must be above zero, and either in months or in smaller units")
	case width.Nanoseconds == 0 && zone != time.UTC:
		return chrono.Rezone(timeBucket(width, chrono.Rezone(t, time.UTC), chrono.Rezone(origin, time.UTC)), zone)
	}
	wholeBuckets := floorDivide(elapsed(origin, t), size)
	sinceOrigin := fit(int128.Mul(wholeBuckets, size))
	seconds, nanos := int128.QuoRem(sinceOrigin, int128.From(chrono.SecondNanos))
	start := time.Unix(addInt(origin.Unix(), int64(seconds.Lo)), int64(origin.Nanosecond())+int64(nanos.Lo))
	return start.In(zone)
}
