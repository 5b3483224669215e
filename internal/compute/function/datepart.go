package function

import (
	"slices"
	"strings"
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
	part := func(names, doc string) entry {
		e := def(names, "", doc)
		p := chrono.ParsePart(e.name())
		e.example = e.name() + "(TIMESTAMP '2024-03-10 13:45:30.5')"
		for _, t := range temporalTypes {
			if hasPart(t, p) {
				e.overloads = append(e.overloads,
					sig(always(func(args []*vector, _ int) *vector { return extract(p, args[0]) }), partType(p), t).with(total))
			}
		}
		return e
	}
	return []entry{
		def("date_part, datepart", "extract(year FROM DATE '2024-03-10')",
			"A part of a date, time, timestamp or interval, by the name of a function below; or a struct of several.",
			slices.Concat(
				mapped(temporalTypes, func(t *typ) overload { return sig(bindDatePart, nil, tText, t) }),
				mapped(temporalTypes, func(t *typ) overload { return sig(bindDateParts, nil, tTexts, t) }))...),
		part("millennium", "The millennium."),
		part("century", "The century."),
		part("decade", "The year divided by ten."),
		part("era", "1 for AD, 0 for BC."),
		part("year", "The year."),
		part("isoyear", "The year that the ISO week belongs to."),
		part("quarter", "The quarter, from 1 to 4."),
		part("month", "The month, from 1 to 12."),
		part("week, weekofyear", "The ISO week."),
		part("yearweek", "The ISO year and week, as one number."),
		part("day, dayofmonth", "The day of the month."),
		part("dayofweek, weekday", "The day of the week, with Sunday as 0."),
		part("isodow", "The day of the week, from Monday as 1."),
		part("dayofyear", "The day of the year."),
		part("hour", "The hour."),
		part("minute", "The minute."),
		part("second", "The whole seconds."),
		part("millisecond", "The seconds, in milliseconds."),
		part("microsecond", "The seconds, in microseconds."),
		part("nanosecond", "The seconds, in nanoseconds."),
		part("timezone_hour", "The hours of the zone's offset."),
		part("timezone_minute", "The minutes of the zone's offset."),
		part("epoch", "Seconds since 1970, or in an interval."),
		part("julian", "The Julian day."),
		def("epoch_ms", "epoch_ms(86400000)", "Milliseconds since 1970; or, of an integer, the timestamp.",
			append(epochIn(arrow.Millisecond), fromEpoch(arrow.Millisecond))...),
		def("epoch_us", "epoch_us(DATE '1970-01-02')", "Microseconds since 1970.", epochIn(arrow.Microsecond)...),
		def("epoch_ns", "epoch_ns(TIME '00:00:01')", "Nanoseconds since 1970.", epochIn(arrow.Nanosecond)...),
	}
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
		c.result, c.traits = partType(p), c.traits|total
		return func(args []*vector, _ int) *vector { return extract(p, args[1]) }
	}
	c.result = tDouble
	return func(args []*vector, n int) *vector {
		v := args[1].Expand()
		values := remembered(func(name string) []float64 { return floatValues[float64](extract(partOf(v.Type, name), v)) })
		return strictRows(tDouble, args, n, func(i int) (float64, bool) { return values(args[0].Text(i))[i], true })
	}
}

// fixedTexts returns argument i, which must be a constant list of texts.
func fixedTexts(c *call, i int) []string {
	if v := c.constant(i); v != nil && !v.IsNull(0) {
		if _, items := elements(v); items.Len > 0 && items.NullCount() == 0 {
			return tabulate(items.Len, func(k int) string { return strings.Clone(items.Text(k)) })
		}
	}
	refuse("argument %d of %s must be a constant list of one or more texts", i+1, c.name)
	return nil
}

func bindDateParts(c *call) evaluator {
	names := fixedTexts(c, 0)
	parts := mapped(names, func(name string) chrono.Part { return partOf(c.types[1], name) })
	c.result = structOf(tabulate(len(names),
		func(i int) column.Field { return column.Field{Name: names[i], Type: partType(parts[i])} }))
	return func(args []*vector, n int) *vector {
		v := args[1].Expand()
		return column.NewNested(c.result, n, mapped(parts, func(p chrono.Part) *vector { return extract(p, v) }), v.Valid)
	}
}

// perDay applies f to days since 1970. A batch tends to span few days, and then f runs once for each.
func perDay[T int32 | int64](days []T, f func(int64) int64) []int64 {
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
	ticks, day := column.Values[int64](v), seams.TicksPerDay(v.Type.Unit)
	days := mem.Raw[int64](len(ticks))[:len(ticks)]
	for i, x := range ticks {
		days[i] = chrono.FloorDiv(x, day)
	}
	return days
}

func extract(p chrono.Part, v *vector) *vector {
	v = v.Expand()
	switch t := v.Type; {
	case t.Kind == column.Interval:
		return intervalPart(p, v)
	case p == chrono.Epoch && t.Kind == column.Date:
		return convertRows(tDouble, func(d date) (float64, bool) { return float64(d) * chrono.DaySeconds, true })(v)
	case p == chrono.Epoch:
		per := float64(chrono.PerSecond(t.Unit))
		return convertRows(tDouble, func(ticks int64) (float64, bool) { return float64(ticks) / per, true })(v)
	case p == chrono.Julian:
		const julian1970 = 2440588
		if t.Kind == column.Date {
			return convertRows(tDouble, func(d date) (float64, bool) { return float64(d) + julian1970, true })(v)
		}
		return convertRows(tDouble, func(t time.Time) (float64, bool) {
			days, nanos := chrono.Split(t)
			return float64(nanos)/chrono.DayNanos + float64(days+julian1970), true
		})(v)
	case t.Kind == column.Date:
		return column.New(tInt64, perDay(column.Values[int32](v), p.OfDate), v.Valid)
	case zoneOf(t) != time.UTC:
		return convertRows(tInt64, func(t time.Time) (int64, bool) { return p.Of(t), true })(v)
	case p.InClock():
		out, tick := mem.Raw[int64](v.Len), int64(t.Unit.Multiplier())
		day := seams.TicksPerDay(t.Unit)
		for i, ticks := range column.Values[int64](v) {
			out[i] = p.OfClock(chrono.FloorMod(ticks, day) * tick)
		}
		return column.New(tInt64, out, v.Valid)
	}
	return column.New(tInt64, perDay(dayNumbers(v), p.OfDate), v.Valid)
}

func intervalPart(p chrono.Part, v *vector) *vector {
	if p == chrono.Epoch {
		return convertRows(tDouble, func(x interval) (float64, bool) {
			days := float64(x.Months/12)*365.25 + float64(x.Months%12)*30 + float64(x.Days)
			return days*chrono.DaySeconds + float64(x.Nanoseconds)/1e9, true
		})(v)
	}
	return convertRows(tInt64, func(x interval) (int64, bool) {
		switch months := int64(x.Months); {
		case p.InClock():
			return p.OfClock(x.Nanoseconds), true
		case p == chrono.Day:
			return int64(x.Days), true
		case p == chrono.Month:
			return months % 12, true
		case p == chrono.Quarter:
			return months%12/3 + 1, true
		default:
			return months / int64(p.Size().Months), true
		}
	})(v)
}

func epochIn(unit arrow.TimeUnit) []overload {
	counts := mapped([]*typ{anyTimestamp, anyTime, anyDuration}, func(param *typ) overload {
		return sig(func(c *call) evaluator {
			c.types[0] = &typ{Kind: c.types[0].Kind, Unit: unit, Zone: c.types[0].Zone}
			return first
		}, tInt64, param).with(total)
	})
	return append(counts, fn1(func(x interval) int64 {
		return fit(int128.To[int64](truncDivide(kernel.IntervalNanos(x), int128.From(int64(unit.Multiplier())))))
	}))
}

func fromEpoch(unit arrow.TimeUnit) overload {
	from := column.TimestampOf(unit, "")
	to := atLeast(from, arrow.Microsecond)
	return sig(always(func(args []*vector, _ int) *vector { return castTo(nil, args[0].As(from), to, false) }), to, tInt64)
}
