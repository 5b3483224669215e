package function

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/seams"
)

func temporalSums() []overload {
	all := []overload{durationOp('+')}
	for _, o := range []overload{
		moveTimestamp(1),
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
		fn2(timestampDifference).shortcut(tickDifference).prepared(oneZone(0, 1)),
		moveTimestamp(-1),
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

// commonTimestamp returns the type that the timestamp arguments at i and j both take.
func (c *call) commonTimestamp(i, j int) *typ {
	return must(Common(Arg{Type: c.types[i], Const: c.args[i].Const}, Arg{Type: c.types[j], Const: c.args[j].Const}))
}

// oneZone gives the timestamp arguments at i and j one zone, and leaves each its unit.
func oneZone(i, j int) func(*call) {
	return func(c *call) {
		zone := c.commonTimestamp(i, j).Zone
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

// shortcut gives an overload a way to work on ticks, with no calendar. It returns nil for what it cannot do,
// which includes reporting an overflow.
func (o overload) shortcut(fast func(result *typ, args []*vector, n int) *vector) overload {
	bind := o.bind
	o.bind = func(c *call) evaluator {
		general := bind(c)
		return func(args []*vector, n int) *vector {
			if n > 1 {
				if v := fast(c.result, args, n); v != nil {
					return v
				}
			}
			return general(args, n)
		}
	}
	return o
}

// intervalAdder returns what adds an interval to a timestamp of type t.
func intervalAdder(t *typ) func(time.Time, interval) time.Time {
	if t.Zone != "" {
		return chrono.AddZoned
	}
	return chrono.Add
}

func moveTimestamp(sign int64) overload {
	o := rowwise(func(args []*vector) func(int) (time.Time, bool) {
		add := intervalAdder(args[0].Type)
		times, distances := read[time.Time](args[0]), read[interval](args[1])
		return func(i int) (time.Time, bool) { return add(times.at(i), scaleInterval(distances.at(i), sign)), true }
	}, anyTimestamp, tInterval)
	return o.shortcut(func(t *typ, args []*vector, n int) *vector {
		if args[1].Layout != column.Const || args[1].IsNull(0) || !args[0].Type.Equal(t) {
			return nil
		}
		const safeDays, safeNanos = 50_000, 1 << 61 // so that their sum fits in any unit
		by, tick := column.At[interval](args[1], 0), int64(t.Unit.Multiplier())
		if by.Months != 0 || by.Days != 0 && zoneOf(t) != time.UTC || by.Nanoseconds%tick != 0 ||
			by.Days < -safeDays || by.Days > safeDays || by.Nanoseconds < -safeNanos || by.Nanoseconds > safeNanos {
			return nil
		}
		delta := sign * (int64(by.Days)*seams.TicksPerDay(t.Unit) + by.Nanoseconds/tick)
		ticks, out := read[int64](args[0]), make([]int64, n)
		for i := range out {
			if out[i] = ticks.at(i) + delta; out[i] < ticks.at(i) != (delta < 0) {
				return nil
			}
		}
		return column.New(t, out, allValid(args, n))
	})
}

// alikeInUTC reports whether two vectors count the same ticks, in days that are all as long.
func alikeInUTC(a, b *vector) bool { return a.Type.Equal(b.Type) && zoneOf(a.Type) == time.UTC }

func tickDifference(t *typ, args []*vector, n int) *vector {
	if !alikeInUTC(args[0], args[1]) {
		return nil
	}
	day, tick := seams.TicksPerDay(args[0].Type.Unit), int64(args[0].Type.Unit.Multiplier())
	ends, starts, out := read[int64](args[0]), read[int64](args[1]), make([]interval, n)
	for i := range out {
		ticks := ends.at(i) - starts.at(i)
		days := ticks / day
		if ticks < 0 != (ends.at(i) < starts.at(i)) || days < -math.MaxInt32 || days > math.MaxInt32 {
			return nil
		}
		out[i] = interval{Days: int32(days), Nanoseconds: (ticks - days*day) * tick}
	}
	return column.New(t, out, allValid(args, n))
}

// tickBoundaries is date_diff of days, hours, minutes or seconds.
func tickBoundaries(t *typ, args []*vector, n int) *vector {
	if args[0].Layout != column.Const || args[0].IsNull(0) || args[1].Type.Kind != column.Timestamp || !alikeInUTC(args[1], args[2]) {
		return nil
	}
	seconds := map[chrono.Part]int64{chrono.Day: chrono.DaySeconds, chrono.Hour: 3600, chrono.Minute: 60, chrono.Second: 1}
	size := seconds[chrono.ParsePart(args[0].Text(0))] * chrono.PerSecond(args[1].Type.Unit)
	if size < 2 { // another unit, or one whose counts may overflow
		return nil
	}
	starts, ends, out := read[int64](args[1]), read[int64](args[2]), make([]int64, n)
	for i := range out {
		out[i] = chrono.FloorDiv(ends.at(i), size) - chrono.FloorDiv(starts.at(i), size)
	}
	return column.New(t, out, allValid(args, n))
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
	startDay, _ := chrono.Split(start)
	for days := endDay - startDay; days > 0; days-- {
		whole := interval{Days: toInt32(days)}
		if reached := chrono.Add(start, whole); !reached.After(end) {
			return interval{Days: whole.Days, Nanoseconds: int64(end.Sub(reached))}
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
