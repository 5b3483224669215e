package function

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/chrono"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

func temporalSums() []overload {
	all := []overload{durationOp('+')}
	for _, o := range []overload{
		fn2(chrono.Add),
		sig(always(operator('+').exact(tDate)), tDate, tDate, tInt32),
		sig(bindDateAndTime, nil, tDate, anyTime),
		shiftTimestamp('+'),
		shiftTime(seams.AddTime, tInterval),
		shiftTime(seams.AddTime, anyDuration),
	} {
		all = append(all, o, o.swapped())
	}
	return append(all, fn2(addIntervals))
}

func temporalDifferences() []overload {
	return []overload{
		fn2(func(a, b date) int64 { return int64(a) - int64(b) }).with(total),
		sig(always(operator('-').exact(tDate)), tDate, tDate, tInt32),
		fn2(timestampDifference).prepared(oneZone(0, 1)),
		fn2(func(t time.Time, by interval) time.Time { return chrono.Add(t, scaleInterval(by, -1)) }),
		shiftTimestamp('-'),
		sig(func(c *call) evaluator {
			t := atLeast(c.types[0], c.types[1].Unit)
			c.types, c.result = []*typ{t, t}, column.DurationOf(t.Unit)
			return operator('-').exact(c.result)
		}, nil, anyTime, anyTime).with(total),
		shiftTime(seams.SubTime, tInterval),
		shiftTime(seams.SubTime, anyDuration),
		durationOp('-'),
		fn2(func(a, b interval) interval { return addIntervals(a, scaleInterval(b, -1)) }),
		fn1(func(x interval) interval { return scaleInterval(x, -1) }),
		sig(bindNegate, nil, anyDuration),
	}
}

func temporalProducts() (all []overload) {
	for _, o := range []overload{fn2(scaleInterval), fn2(stretchInterval), scaleDuration('*')} {
		all = append(all, o, o.swapped())
	}
	return all
}

func temporalQuotients() []overload {
	return []overload{
		fn2(func(x interval, by float64) interval { return stretchInterval(x, divideFloats(1, by)) }),
		scaleDuration('/'),
	}
}

// oneZone gives the timestamp arguments at i and j one zone, and leaves each its unit.
func oneZone(i, j int) func(*call) {
	return func(c *call) {
		zone := unifier{}.unify(c.types[i], c.types[j]).Zone
		c.types[i], c.types[j] = column.TimestampOf(c.types[i].Unit, zone), column.TimestampOf(c.types[j].Unit, zone)
	}
}

func durationOp(op operator) overload {
	return sig(func(c *call) evaluator {
		c.result = atLeast(c.types[0], c.types[1].Unit)
		c.types = []*typ{c.result, c.result}
		return op.exact(c.result)
	}, nil, anyDuration, anyDuration)
}

func scaleDuration(op operator) overload {
	return sig(func(c *call) evaluator { return op.exact(c.result) }, nil, anyDuration, tInt64).prepared(sameAsFirst)
}

func shiftTimestamp(op operator) overload {
	return sig(func(c *call) evaluator {
		c.result = atLeast(c.types[0], c.types[1].Unit)
		c.types = []*typ{c.result, column.DurationOf(c.result.Unit)}
		return op.exact(c.result)
	}, nil, anyTimestamp, anyDuration)
}

func bindDateAndTime(c *call) evaluator {
	c.result = atLeast(tTimestamp, c.types[1].Unit)
	c.types = []*typ{c.result, column.TimeOf(c.result.Unit)}
	return operator('+').exact(c.result)
}

// shiftTime moves a time of day. The distance loses its whole days while still in its own unit, so that
// nothing overflows.
func shiftTime(move func(ticks, delta int64, unit arrow.TimeUnit) int64, by *typ) overload {
	return sig(func(c *call) evaluator {
		from, least := c.types[1].Unit, c.types[1].Unit
		if by == tInterval {
			from, least = arrow.Nanosecond, arrow.Microsecond
		}
		t := atLeast(c.types[0], least)
		c.types[0], c.result = t, t
		up, down := unitRatio(from, t.Unit)
		return func(args []*vector, n int) *vector {
			times, deltas := read[int64](args[0]), read[int64](args[1])
			if by == tInterval {
				deltas.values = mapped(read[interval](args[1]).values, func(x interval) int64 { return x.Nanoseconds })
			}
			return strictRows(t, args, n, func(i int) (int64, bool) {
				return move(times.at(i), seams.WrapTime(deltas.at(i), from)*up/down, t.Unit), true
			})
		}
	}, nil, anyTime, by).with(total)
}

// unitRatio returns what to multiply and then divide by, to change units. One of the two is 1.
func unitRatio(from, to arrow.TimeUnit) (up, down int64) {
	a, b := chrono.PerSecond(from), chrono.PerSecond(to)
	return max(b/a, 1), max(a/b, 1)
}

// timestampDifference counts whole days on the calendar of the zone, and the rest as elapsed time.
func timestampDifference(end, start time.Time) interval {
	if end.Before(start) {
		return scaleInterval(timestampDifference(start, end), -1)
	}
	endDay, _ := chrono.Split(end)
	startDay, nanos := chrono.Split(start)
	for days := endDay - startDay; days > 0; days-- {
		if reached := chrono.Join(startDay+days, nanos, start.Location()); !reached.After(end) {
			return interval{Days: toInt32(days), Nanoseconds: int64(end.Sub(reached))}
		}
	}
	return interval{Nanoseconds: int64(end.Sub(start))}
}

func addIntervals(a, b interval) interval {
	return interval{
		Months:      toInt32(int64(a.Months) + int64(b.Months)),
		Days:        toInt32(int64(a.Days) + int64(b.Days)),
		Nanoseconds: addInt(a.Nanoseconds, b.Nanoseconds),
	}
}

func scaleInterval(x interval, by int64) interval {
	return interval{
		Months:      toInt32(mulInt(int64(x.Months), by)),
		Days:        toInt32(mulInt(int64(x.Days), by)),
		Nanoseconds: mulInt(x.Nanoseconds, by),
	}
}

// wholeNumber converts a float that has no fraction, if it fits.
func wholeNumber(x float64) int64 { return fit(int64(x), -0x1p63 <= x && x < 0x1p63) }

// stretchInterval passes fractions of a month down as 30 days, and of a day as 24 hours, to six places.
func stretchInterval(x interval, by float64) interval {
	sixPlaces := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthRest := math.Modf(float64(x.Months) * by)
	days, dayRest := math.Modf(float64(x.Days) * by)
	moreDays, moreRest := math.Modf(sixPlaces(monthRest * 30))
	seconds := sixPlaces((dayRest + moreRest) * chrono.DaySeconds)
	carried := math.Trunc(seconds / chrono.DaySeconds)
	micros := float64(x.Nanoseconds/1e3)*by + (seconds-carried*chrono.DaySeconds)*1e6
	return interval{
		Months: toInt32(wholeNumber(months)),
		Days:   toInt32(wholeNumber(days + moreDays + carried)),
		Nanoseconds: addInt(mulInt(wholeNumber(math.RoundToEven(micros)), 1e3),
			wholeNumber(math.RoundToEven(float64(x.Nanoseconds%1e3)*by))),
	}
}
