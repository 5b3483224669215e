package function

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/seams"
)

// temporalSums returns the overloads of + for dates, times and intervals. Each takes its operands in either order.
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
		sig(bindTimeDifference, nil, anyTime, anyTime).with(total),
		shiftTime(seams.SubTime, tInterval),
		shiftTime(seams.SubTime, anyDuration),
		durationOp('-'),
		fn2(func(a, b interval) interval { return addIntervals(a, scaleInterval(b, -1)) }),
		fn1(func(x interval) interval { return scaleInterval(x, -1) }),
		sig(bindNegate, nil, anyDuration),
	}
}

func bindTimeDifference(c *call) evaluator {
	t := atLeast(c.types[0], c.types[1].Unit)
	c.types = []*typ{t, t}
	c.result = column.DurationOf(t.Unit)
	return operator('-').exact(c.result)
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
		return func(m *Meter, args []*vector, n int) *vector {
			if n > 1 {
				if v := fast(c.result, args, n); v != nil {
					return v
				}
			}
			return general(m, args, n)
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

// moveTimestamp adds an interval to a timestamp for a sign of 1, and subtracts it for -1.
func moveTimestamp(sign int64) overload {
	onCalendar := rowwise(func(_ *Meter, args []*vector) func(int) (time.Time, bool) {
		add := intervalAdder(args[0].Type)
		times := read[time.Time](args[0])
		distances := read[interval](args[1])
		return func(i int) (time.Time, bool) { return add(times.at(i), scaleInterval(distances.at(i), sign)), true }
	}, anyTimestamp, tInterval)
	return onCalendar.shortcut(func(t *typ, args []*vector, n int) *vector {
		if args[1].Layout != column.Const || args[1].IsNull(0) || !args[0].Type.Equal(t) {
			return nil
		}
		length, ok := fixedTicks(column.At[interval](args[1], 0), t)
		if !ok {
			return nil
		}
		delta := sign * length
		ticks := read[int64](args[0])
		out := make([]int64, n)
		for i := range out {
			out[i] = ticks.at(i) + delta
			overflowed := (out[i] < ticks.at(i)) != (delta < 0)
			if overflowed {
				return nil
			}
		}
		return column.New(t, out, allValid(args, n))
	})
}

// fixedTicks returns the length of an interval in the ticks of the timestamp type t, if that is the same everywhere
// on the calendar.
func fixedTicks(by interval, t *typ) (int64, bool) {
	const safeDays, safeNanos = 50_000, 1 << 61 // so that their sum fits in any unit
	tick := int64(t.Unit.Multiplier())
	lengthVaries := by.Months != 0 || by.Days != 0 && zoneOf(t) != time.UTC
	tooLong := by.Days < -safeDays || by.Days > safeDays || by.Nanoseconds < -safeNanos || by.Nanoseconds > safeNanos
	if lengthVaries || tooLong || by.Nanoseconds%tick != 0 {
		return 0, false
	}
	return int64(by.Days)*seams.TicksPerDay(t.Unit) + by.Nanoseconds/tick, true
}

// alikeInUTC reports whether two vectors count the same ticks, in days that are all as long.
func alikeInUTC(a, b *vector) bool { return a.Type.Equal(b.Type) && zoneOf(a.Type) == time.UTC }

// tickDifference is the shortcut for one timestamp less another.
func tickDifference(t *typ, args []*vector, n int) *vector {
	if !alikeInUTC(args[0], args[1]) {
		return nil
	}
	day := seams.TicksPerDay(args[0].Type.Unit)
	tick := int64(args[0].Type.Unit.Multiplier())
	ends := read[int64](args[0])
	starts := read[int64](args[1])
	out := make([]interval, n)
	for i := range out {
		ticks := ends.at(i) - starts.at(i)
		days := ticks / day
		overflowed := (ticks < 0) != (ends.at(i) < starts.at(i))
		if overflowed || days < -math.MaxInt32 || days > math.MaxInt32 {
			return nil
		}
		out[i] = interval{Days: int32(days), Nanoseconds: (ticks - days*day) * tick}
	}
	return column.New(t, out, allValid(args, n))
}

// tickBoundaries is date_diff of days, hours, minutes or seconds.
func tickBoundaries(t *typ, args []*vector, n int) *vector {
	constantUnit := args[0].Layout == column.Const && !args[0].IsNull(0)
	if !constantUnit || args[1].Type.Kind != column.Timestamp || !alikeInUTC(args[1], args[2]) {
		return nil
	}
	seconds := map[chrono.Part]int64{
		chrono.Day:    chrono.DaySeconds,
		chrono.Hour:   chrono.HourSeconds,
		chrono.Minute: chrono.MinuteSeconds,
		chrono.Second: 1,
	}
	size := seconds[chrono.ParsePart(args[0].Text(0))] * chrono.PerSecond(args[1].Type.Unit)
	if size < 2 { // another unit, or one whose counts may overflow
		return nil
	}
	starts := read[int64](args[1])
	ends := read[int64](args[2])
	out := make([]int64, n)
	for i := range out {
		out[i] = chrono.FloorDiv(ends.at(i), size) - chrono.FloorDiv(starts.at(i), size)
	}
	return column.New(t, out, allValid(args, n))
}

// shiftTimestamp adds a duration to a timestamp, or subtracts it.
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
			from = arrow.Nanosecond
			least = arrow.Microsecond
		}
		t := atLeast(c.types[0], least)
		c.types[0], c.result = t, t
		up, down := unitRatio(from, t.Unit)
		return func(m *Meter, args []*vector, n int) *vector {
			times, deltas := read[int64](args[0]), read[int64](args[1])
			if by == tInterval {
				deltas.values = mapped(read[interval](args[1]).values, func(x interval) int64 { return x.Nanoseconds })
			}
			return strictRows(m, t, args, n, func(i int) (int64, bool) {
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

// scaleInterval multiplies each field of an interval.
func scaleInterval(x interval, by int64) interval {
	return interval{
		Months:      toInt32(mulInt(int64(x.Months), by)),
		Days:        toInt32(mulInt(int64(x.Days), by)),
		Nanoseconds: mulInt(x.Nanoseconds, by),
	}
}

// stretchInterval passes fractions of a month down as 30 days, and of a day as 24 hours, to six places.
func stretchInterval(x interval, by float64) interval {
	sixPlaces := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthRest := math.Modf(float64(x.Months) * by)
	days, dayRest := math.Modf(float64(x.Days) * by)
	moreDays, moreRest := math.Modf(sixPlaces(monthRest * chrono.NominalMonthDays))
	seconds := sixPlaces((dayRest + moreRest) * chrono.DaySeconds)
	carried := math.Trunc(seconds / chrono.DaySeconds)
	micros := float64(x.Nanoseconds/chrono.MicroNanos)*by + (seconds-carried*chrono.DaySeconds)*chrono.SecondMicros
	nanos := float64(x.Nanoseconds%chrono.MicroNanos) * by
	return interval{
		Months:      toInt32(wholeNumber(months)),
		Days:        toInt32(wholeNumber(days + moreDays + carried)),
		Nanoseconds: addInt(microsAsNanos(micros), wholeNumber(math.RoundToEven(nanos))),
	}
}

// microsAsNanos rounds to whole microseconds, and returns them as nanoseconds.
func microsAsNanos(micros float64) int64 {
	return mulInt(wholeNumber(math.RoundToEven(micros)), chrono.MicroNanos)
}
