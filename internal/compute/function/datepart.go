package function

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

var temporalTypes = []*typ{anyTimestamp, tDate, anyTime, tInterval}

func dateParts() []entry {
	return []entry{
		def("date_part, datepart", "extract(year FROM DATE '2024-03-10')",
			"A part of a date, time, timestamp or interval, by the name of a function below; or a struct of several.",
			partsByName()...),
		defPart("millennium", "The millennium."),
		defPart("century", "The century."),
		defPart("decade", "The year divided by ten."),
		defPart("era", "1 for AD, 0 for BC."),
		defPart("year", "The year."),
		defPart("isoyear", "The year that the ISO week belongs to."),
		defPart("quarter", "The quarter, from 1 to 4."),
		defPart("month", "The month, from 1 to 12."),
		defPart("week, weekofyear", "The ISO week."),
		defPart("yearweek", "The ISO year and week, as one number."),
		defPart("day, dayofmonth", "The day of the month."),
		defPart("dayofweek, weekday", "The day of the week, with Sunday as 0."),
		defPart("isodow", "The day of the week, from Monday as 1."),
		defPart("dayofyear", "The day of the year."),
		defPart("hour", "The hour."),
		defPart("minute", "The minute."),
		defPart("second", "The whole seconds."),
		defPart("millisecond", "The seconds, in milliseconds."),
		defPart("microsecond", "The seconds, in microseconds."),
		defPart("nanosecond", "The seconds, in nanoseconds."),
		defPart("timezone_hour", "The hours of the zone's offset."),
		defPart("timezone_minute", "The minutes of the zone's offset."),
		defPart("epoch", "Seconds since 1970, or in an interval."),
		defPart("julian", "The Julian day."),
		def("epoch_ms", "epoch_ms(86400000)",
			"Milliseconds since 1970; or, of an integer, the timestamp.",
			append(epochIn(arrow.Millisecond), fromEpoch(arrow.Millisecond))...),
		def("epoch_us", "epoch_us(DATE '1970-01-02')",
			"Microseconds since 1970.",
			epochIn(arrow.Microsecond)...),
		def("epoch_ns", "epoch_ns(TIME '00:00:01')",
			"Nanoseconds since 1970.",
			epochIn(arrow.Nanosecond)...),
	}
}

// defPart is the entry of a function that extracts the part that it is named for, from each type that has it.
func defPart(names, doc string) entry {
	name := firstName(names)
	p := chrono.ParsePart(name)
	eval := func(m *Meter, args []*vector, _ int) *vector { return extract(m, p, args[0]) }
	var overloads []overload
	for _, t := range temporalTypes {
		if hasPart(t, p) {
			overloads = append(overloads, sig(always(eval), partType(p), t).with(total))
		}
	}
	return def(names, name+"(TIMESTAMP '2024-03-10 13:45:30.5')", doc, overloads...)
}

// partsByName returns the overloads of date_part.
func partsByName() []overload {
	onePart := mapped(temporalTypes, func(t *typ) overload { return sig(bindDatePart, nil, tText, t) })
	manyParts := mapped(temporalTypes, func(t *typ) overload { return sig(bindDateParts, nil, tTexts, t) })
	return slices.Concat(onePart, manyParts)
}

func parsePart(name string) chrono.Part {
	p := chrono.ParsePart(name)
	if p == chrono.NoPart {
		refuse("unknown date part %.80q", name)
	}
	return p
}

func partType(p chrono.Part) *typ {
	if p == chrono.Epoch || p == chrono.Julian {
		return tDouble
	}
	return tInt64
}

func hasPart(t *typ, p chrono.Part) bool {
	switch t.Kind {
	case column.Time:
		return p.InClock() || p == chrono.Epoch || p >= chrono.Offset
	case column.Interval:
		return p <= chrono.Nanosecond && p != chrono.Week || p == chrono.Epoch
	}
	return true
}

// partOf returns the part of that name, and refuses one that the type t does not have.
func partOf(t *typ, name string) chrono.Part {
	p := parsePart(name)
	if !hasPart(t, p) {
		refuse("%s has no %s", t, p)
	}
	return p
}

func bindDatePart(c *call) evaluator {
	if name := c.constant(0); name != nil && !name.IsNull(0) {
		p := partOf(c.types[1], name.Text(0))
		c.result = partType(p)
		c.traits |= total
		return func(m *Meter, args []*vector, _ int) *vector { return extract(m, p, args[1]) }
	}
	c.result = tDouble
	return func(m *Meter, args []*vector, n int) *vector {
		v := args[1].Expand()
		values := memoized(func(name string) []float64 {
			return floatValues[float64](extract(m, partOf(v.Type, name), v))
		})
		return strictRows(m, tDouble, args, n, func(i int) (float64, bool) { return values(args[0].Text(i))[i], true })
	}
}

func bindDateParts(c *call) evaluator {
	names := fixedTexts(c, 0)
	parts := mapped(names, func(name string) chrono.Part { return partOf(c.types[1], name) })
	c.result = structOf(tabulate(len(names), func(i int) column.Field {
		return column.Field{Name: names[i], Type: partType(parts[i])}
	}))
	return func(m *Meter, args []*vector, n int) *vector {
		v := args[1].Expand()
		m.Keep(times(n, slotBytes(c.result)))
		fields := mapped(parts, func(p chrono.Part) *vector { return extract(m, p, v) })
		return column.NewNested(c.result, n, fields, v.Valid)
	}
}

// mapDays applies f to days since 1970. A batch tends to span few days, and then f runs once for each.
func mapDays[T int32 | int64](days []T, f func(int64) int64) []int64 {
	out := mem.Raw[int64](len(days))[:len(days)]
	least, greatest := kernel.Extremes(days)
	if span := uint64(greatest) - uint64(least); span < uint64(len(days)) {
		table := tabulate(int(span)+1, func(i int) int64 { return f(int64(least) + int64(i)) })
		for i, d := range days {
			out[i] = table[d-least]
		}
		return out
	}
	for i, d := range days {
		out[i] = f(int64(d))
	}
	return out
}

// dayNumbers returns the days since 1970 of timestamps in UTC.
func dayNumbers(v *vector) []int64 {
	ticks := column.Values[int64](v)
	day := seams.TicksPerDay(v.Type.Unit)
	days := mem.Raw[int64](len(ticks))[:len(ticks)]
	for i, x := range ticks {
		days[i] = chrono.FloorDiv(x, day)
	}
	return days
}

// extract returns a part of each row of dates, times, timestamps or intervals.
func extract(m *Meter, p chrono.Part, v *vector) *vector {
	v = v.Expand()
	t := v.Type
	switch {
	case t.Kind == column.Interval:
		return intervalPart(m, p, v)
	case p == chrono.Epoch && t.Kind == column.Date:
		return convertRows(tDouble, func(d date) (float64, bool) { return float64(d) * chrono.DaySeconds, true })(m, v)
	case p == chrono.Epoch:
		per := float64(chrono.PerSecond(t.Unit))
		return convertRows(tDouble, func(ticks int64) (float64, bool) { return float64(ticks) / per, true })(m, v)
	case p == chrono.Julian:
		const julian1970 = 2440588 // the Julian day of 1970-01-01
		if t.Kind == column.Date {
			return convertRows(tDouble, func(d date) (float64, bool) { return float64(d) + julian1970, true })(m, v)
		}
		return convertRows(tDouble, func(t time.Time) (float64, bool) {
			days, nanos := chrono.Split(t)
			return float64(nanos)/chrono.DayNanos + float64(days+julian1970), true
		})(m, v)
	case t.Kind == column.Date:
		return column.New(tInt64, mapDays(column.Values[int32](v), p.OfDate), v.Valid)
	case zoneOf(t) != time.UTC:
		return convertRows(tInt64, func(t time.Time) (int64, bool) { return p.Of(t), true })(m, v)
	case p.InClock():
		out := mem.Raw[int64](v.Len)
		tick := int64(t.Unit.Multiplier())
		day := seams.TicksPerDay(t.Unit)
		for i, ticks := range column.Values[int64](v) {
			out[i] = p.OfClock(chrono.FloorMod(ticks, day) * tick)
		}
		return column.New(tInt64, out, v.Valid)
	}
	return column.New(tInt64, mapDays(dayNumbers(v), p.OfDate), v.Valid)
}

func intervalPart(m *Meter, p chrono.Part, v *vector) *vector {
	if p == chrono.Epoch {
		return convertRows(tDouble, func(x interval) (float64, bool) {
			const yearDays = 365.25
			years, months := x.Months/chrono.YearMonths, x.Months%chrono.YearMonths
			days := float64(years)*yearDays + float64(months)*chrono.NominalMonthDays + float64(x.Days)
			return days*chrono.DaySeconds + float64(x.Nanoseconds)/chrono.SecondNanos, true
		})(m, v)
	}
	return convertRows(tInt64, func(x interval) (int64, bool) {
		months := int64(x.Months)
		switch {
		case p.InClock():
			return p.OfClock(x.Nanoseconds), true
		case p == chrono.Day:
			return int64(x.Days), true
		case p == chrono.Month:
			return months % chrono.YearMonths, true
		case p == chrono.Quarter:
			return months%chrono.YearMonths/chrono.QuarterMonths + 1, true
		default:
			return months / int64(p.Size().Months), true
		}
	})(m, v)
}

// epochIn returns the overloads that count units since 1970, since midnight, or in a length of time.
func epochIn(unit arrow.TimeUnit) []overload {
	counts := mapped([]*typ{anyTimestamp, anyTime, anyDuration}, func(param *typ) overload {
		return sig(func(c *call) evaluator {
			c.types[0] = &typ{Kind: c.types[0].Kind, Unit: unit, Zone: c.types[0].Zone}
			return first
		}, tInt64, param).with(total)
	})
	return append(counts, fn1(func(x interval) int64 {
		unitNanos := int128.From(int64(unit.Multiplier()))
		return fit(int128.To[int64](truncDivide(kernel.IntervalNanos(x), unitNanos)))
	}))
}

// fromEpoch is the overload that makes a timestamp of a count of units since 1970.
func fromEpoch(unit arrow.TimeUnit) overload {
	from := column.TimestampOf(unit, "")
	to := atLeast(from, arrow.Microsecond)
	return sig(always(func(m *Meter, args []*vector, _ int) *vector {
		return caster{}.cast(m, args[0].As(from), to)
	}), to, tInt64)
}
