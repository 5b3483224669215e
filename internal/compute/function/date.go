package function

import (
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

func dates() []entry {
	return slices.Concat([]entry{
		def("now, current_timestamp, get_current_timestamp, transaction_timestamp", "now() > DATE '2020-01-01'",
			"The start of the transaction.", fn0(now)),
		def("current_date, today", "today() = now()::DATE", "Today's date.", nowAs(tDate)),
		def("current_localtimestamp, localtimestamp", "current_localtimestamp() = now()::TIMESTAMP",
			"`now()` with no zone.", nowAs(tTimestamp)),
		def("current_localtime, current_time, localtime, get_current_time", "current_localtime() IS NULL",
			"The time of day.", nowAs(tTime)),
		def("ago", "ago(INTERVAL 1 HOUR) < now()", "`now()` less an interval.", sig(func(c *call) evaluator {
			givesInstant(c)
			start := c.env.now().In(zoneOf(c.result))
			return fn1(func(x interval) time.Time { return chrono.AddZoned(start, scaleInterval(x, -1)) }).bind(c)
		}, nil, tInterval)),
		def("date_trunc, datetrunc", "date_trunc('month', DATE '2024-03-10')", "The start of the unit that holds a timestamp.",
			sig(bindDateTrunc, nil, tText, anyTimestamp), fn2(truncateInterval)),
		def("date_diff, datediff", "date_diff('month', DATE '2024-01-31', DATE '2024-02-01')",
			"The boundaries of a unit between two moments.",
			mapped(countUnits(boundariesBetween), func(o overload) overload { return o.shortcut(tickBoundaries) })...),
		def("date_sub, datesub", "date_sub('month', DATE '2024-01-31', DATE '2024-02-01')",
			"The whole units between two moments.",
			countUnits(unitsBetween)...),
		def("date_add", "date_add(DATE '2024-01-31', INTERVAL 1 MONTH)", "The same as `+`.", temporalSums()...),
		def("age", "age(DATE '2024-03-01', DATE '2020-01-15')",
			"The difference in years, months, days and time; from today if given one.",
			fn2(age).prepared(oneZone(0, 1)), sig(func(c *call) evaluator {
				today := chrono.Day.Start(c.env.now().In(zoneOf(c.types[0])))
				return fn1(func(t time.Time) interval { return age(today, t) }).bind(c)
			}, tInterval, anyTimestamp)),
		def("time_bucket", "time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-03-10 13:44:00')",
			"The start of a bucket of that width, from Monday 2000-01-03 or, for months, 2000-01-01, in UTC. A third argument is an origin, an offset or a zone.",
			timeBuckets()...),
		def("last_day", "last_day(DATE '2024-02-10')", "The last day of the month.", fn1(func(t time.Time) date {
			return date(toInt32(chrono.Days(int64(t.Year()), int64(t.Month())+1, 0)))
		})),
		def("days_in_month", "days_in_month(DATE '2024-02-10')", "The length of the month.",
			fn1(func(t time.Time) int64 { return chrono.MonthDays(int64(t.Year()), int64(t.Month())) })),
		def("dayname", "dayname(DATE '2024-03-10')", "The day's English name.",
			fn1(func(t time.Time) string { return t.Weekday().String() })),
		def("monthname", "monthname(DATE '2024-03-10')", "The month's English name.",
			fn1(func(t time.Time) string { return t.Month().String() })),
		def("timezone", "TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Europe/Paris'",
			"What a zone's clocks show at an instant, or the instant at which they show a timestamp. With one argument, the offset in seconds.",
			sig(bindAtZone, nil, tText, anyTimestamp), fn1(chrono.Offset.Of)),
		def("strftime", "strftime(DATE '2024-03-10', '%a %-d %b %Y')", "A timestamp as text, in a format.",
			sig(bindStrftime, tText, anyTimestamp, tText), sig(bindStrftime, tText, anyTimestamp, tText).swapped()),
		def("strptime", "strptime('10/03/24 1:45 PM', '%d/%m/%y %I:%M %p')",
			"Reads a timestamp in a format, or in the first of a list that fits.",
			strptime(false)...),
		def("try_strptime", "try_strptime('soon', '%Y')", "As strptime, with null for text that does not fit.",
			strptime(true)...),
		def("make_date", "make_date(2024, 3, 10)", "A date from its parts, or from days since 1970.",
			fn3(makeDate), sig(always(first), tDate, tInt32)),
		def("make_time", "make_time(13, 45, 30.5)", "A time from its parts.",
			fn3(func(h, m int64, s float64) int64 { return makeClock(h, m, s) / 1e3 }).giving(tTime)),
		def("make_timestamp", "make_timestamp(2024, 3, 10, 13, 45, 30.5)",
			"A timestamp from its parts, or from microseconds since 1970.",
			sig(bindMakeTimestamp, tTimestamp, timestampParts[:6]...), fromEpoch(arrow.Microsecond)),
		def("make_timestamp_ms", "make_timestamp_ms(1500)", "A timestamp from milliseconds since 1970.",
			fromEpoch(arrow.Millisecond)),
		def("make_timestamp_ns", "make_timestamp_ns(1500)", "A timestamp from nanoseconds since 1970.",
			fromEpoch(arrow.Nanosecond)),
		def("make_timestamptz", "make_timestamptz(2024, 3, 10, 13, 45, 0, 'Asia/Tokyo')",
			"An instant from its parts in a zone, or from microseconds.",
			append(sig(bindMakeTimestamp, nil, timestampParts...).prepared(givesInstant).upTo(6),
				sig(always(first), nil, tInt64).prepared(givesInstant))...),
		def("to_timestamp", "to_timestamp(86400.5)", "The instant that many seconds after 1970.",
			fn1(func(seconds float64) int64 { return wholeNumber(math.RoundToEven(seconds * 1e6)) }).prepared(givesInstant)),
	}, mapped([]string{
		"millennia", "centuries", "decades", "years", "quarters", "months", "weeks", "days", "hours", "minutes", "seconds",
		"milliseconds", "microseconds",
	}, intervalMaker))
}

var timestampParts = []*typ{tInt64, tInt64, tInt64, tInt64, tInt64, tDouble, tText}

func intervalMaker(unit string) entry {
	p := chrono.ParsePart(unit)
	e := def("to_"+unit, "to_"+unit+"(2)", "An interval of "+unit+".",
		fn1(func(n int64) interval { return scaleInterval(p.Size(), n) }))
	if p == chrono.Second || p == chrono.Millisecond {
		e.overloads[0] = fn1(func(n float64) interval {
			return interval{Nanoseconds: mulInt(wholeNumber(math.RoundToEven(n*float64(p.Size().Nanoseconds/1e3))), 1e3)}
		})
	}
	return e
}

func givesInstant(c *call) { c.result = column.TimestampOf(arrow.Microsecond, c.env.zone()) }

func (env *Env) now() time.Time {
	if env == nil || env.Now.IsZero() {
		return time.Now()
	}
	return env.Now
}

func now(c *call) *vector {
	givesInstant(c)
	return column.Scalar(c.result, c.env.now().UnixMicro())
}

func nowAs(t *typ) overload {
	return fn0(func(c *call) *vector { return castTo(c.env, now(c), t, false) })
}

func parseUnit(name string) chrono.Part {
	unit := parsePart(name).Unit()
	if unit == chrono.NoPart {
		refuse("%s is not a unit of time", name)
	}
	return unit
}

func bindDateTrunc(c *call) evaluator {
	t := column.TimestampOf(arrow.Microsecond, c.types[1].Zone)
	c.types[1], c.result = t, t
	units, inUTC := compiled(c, 0, parseUnit), zoneOf(t) == time.UTC
	dayLength := column.Scalar(t, seams.TicksPerDay(t.Unit))
	toTicks := withSecond(operator('*').exact(t), dayLength)
	return func(args []*vector, n int) *vector {
		unit := units(args)
		if !inUTC || args[0].Layout != column.Const {
			times := read[time.Time](args[1])
			return strictRows(t, args, n, func(i int) (time.Time, bool) { return unit(i).Start(times.at(i)), true })
		}
		if unit(0).InClock() {
			size, ticks := max(unit(0).Size().Nanoseconds/1e3, 1), read[int64](args[1])
			return strictRows(t, args, n, func(i int) (int64, bool) {
				return mulInt(chrono.FloorDiv(ticks.at(i), size), size), true
			})
		}
		return toTicks([]*vector{column.New(tInt64, perDay(dayNumbers(args[1]), unit(0).StartOfDate), args[1].Valid)}, n)
	}
}

func truncateInterval(name string, x interval) interval {
	switch size := parseUnit(name).Size(); {
	case size.Nanoseconds != 0:
		x.Nanoseconds -= x.Nanoseconds % size.Nanoseconds
		return x
	case size.Days != 0:
		return interval{Months: x.Months, Days: x.Days - x.Days%size.Days}
	case size.Months != 0:
		return interval{Months: x.Months - x.Months%size.Months}
	}
	return interval{Months: x.Months - x.Months%12}
}

func countUnits(count func(unit chrono.Part, start, end time.Time) int64) []overload {
	bind := func(c *call) evaluator {
		units := compiled(c, 0, func(name string) chrono.Part {
			partOf(c.types[1], name)
			return parseUnit(name)
		})
		return func(args []*vector, n int) *vector {
			unit, starts, ends := units(args), read[time.Time](args[1]), read[time.Time](args[2])
			return strictRows(tInt64, args, n,
				func(i int) (int64, bool) { return count(unit(i), starts.at(i), ends.at(i)), true })
		}
	}
	return []overload{sig(bind, tInt64, tText, anyTimestamp, anyTimestamp).prepared(oneZone(1, 2)),
		sig(bind, tInt64, tText, anyTime, anyTime)}
}

// elapsed returns the nanoseconds from start to end, however far apart they are.
func elapsed(start, end time.Time) hugeint {
	return chrono.AddProduct(int128.From(int64(end.Nanosecond()-start.Nanosecond())), subInt(end.Unix(), start.Unix()), 1e9)
}

// monthNumber counts months from January of the year 0.
func monthNumber(t time.Time) int64 {
	days, _ := chrono.Split(t)
	year, month, _ := chrono.Civil(days)
	return year*12 + month - 1
}

func boundariesBetween(unit chrono.Part, start, end time.Time) int64 {
	switch size := unit.Size(); {
	case unit.InClock():
		return unitsBetween(unit, unit.Start(start), unit.Start(end))
	case size.Days != 0:
		from, _ := chrono.Split(start)
		to, _ := chrono.Split(end)
		return (to - from) / int64(size.Days)
	case unit == chrono.ISOYear:
		return unit.Of(end) - unit.Of(start)
	case size.Months >= 12:
		years := int64(size.Months / 12)
		return chrono.Year.Of(end)/years - chrono.Year.Of(start)/years
	default:
		return chrono.FloorDiv(monthNumber(end), int64(size.Months)) - chrono.FloorDiv(monthNumber(start), int64(size.Months))
	}
}

func unitsBetween(unit chrono.Part, start, end time.Time) int64 {
	switch size := unit.Size(); {
	case unit.InClock():
		return fit(int128.To[int64](truncDivide(elapsed(start, end), int128.From(size.Nanoseconds))))
	case size.Days != 0:
		return int64(timestampDifference(end, start).Days / size.Days)
	case end.Before(start):
		return -unitsBetween(unit, end, start)
	case unit == chrono.ISOYear:
		unit = chrono.Year
	}
	months := monthNumber(end) - monthNumber(start)
	if chrono.Add(start, interval{Months: toInt32(months)}).After(end) {
		months--
	}
	return months / int64(unit.Size().Months)
}

// age subtracts field by field, and borrows days from the month of the earlier moment.
func age(end, start time.Time) interval {
	if end.Before(start) {
		return scaleInterval(age(start, end), -1)
	}
	_, endNanos := chrono.Split(end)
	_, startNanos := chrono.Split(start)
	months, days, nanos := monthNumber(end)-monthNumber(start), int64(end.Day()-start.Day()), endNanos-startNanos
	if nanos < 0 {
		days, nanos = days-1, nanos+chrono.DayNanos
	}
	if days < 0 {
		months, days = months-1, days+chrono.MonthDays(int64(start.Year()), int64(start.Month()))
	}
	return interval{Months: toInt32(months), Days: int32(days), Nanoseconds: nanos}
}

func timeBuckets() []overload {
	plain := func(width interval, t time.Time) time.Time {
		origin := chrono.Days(2000, 1, 3)
		if width.Months != 0 {
			origin -= 2
		}
		return bucket(width, t, chrono.Join(origin, 0, t.Location()))
	}
	shifted := func(width interval, t time.Time, offset interval) time.Time {
		return chrono.Add(plain(width, chrono.Add(t.UTC(), scaleInterval(offset, -1))), offset)
	}
	moment := func(d date) time.Time { return chrono.Join(int64(d), 0, time.UTC) }
	day := func(t time.Time) date { return date(toInt32(chrono.FloorDiv(t.Unix(), chrono.DaySeconds))) }
	return []overload{
		fn2(func(width interval, t time.Time) time.Time { return plain(width, t.UTC()) }),
		fn3(shifted),
		fn3(func(width interval, t, origin time.Time) time.Time {
			return bucket(width, t.UTC(), origin.UTC())
		}).prepared(oneZone(1, 2)),
		fn3(func(width interval, t time.Time, zone string) time.Time {
			return plain(width, t.In(must(chrono.Zone(zone))))
		}).
			taking(tInterval, anyZoned, tText),
		fn2(func(width interval, d date) date { return day(plain(width, moment(d))) }),
		fn3(func(width interval, d date, offset interval) date { return day(shifted(width, moment(d), offset)) }),
		fn3(func(width interval, d, origin date) date { return day(bucket(width, moment(d), moment(origin))) }),
	}
}

// bucket counts months and days on the calendar of t's zone, and anything finer as elapsed time.
func bucket(width interval, t, origin time.Time) time.Time {
	size := chrono.AddProduct(int128.From(width.Nanoseconds), int64(width.Days), chrono.DayNanos)
	switch zone := t.Location(); {
	case width.Months > 0 && size == hugeint{}:
		month := monthNumber(t) - chrono.FloorMod(monthNumber(t)-monthNumber(origin), int64(width.Months))
		return chrono.Join(chrono.Days(0, month+1, 1), 0, zone)
	case width.Months != 0 || int128.Cmp(size, hugeint{}) <= 0:
		refuse("the width of a bucket must be above zero, and either in months or in smaller units")
	case width.Nanoseconds == 0 && zone != time.UTC:
		return chrono.Rezone(bucket(width, chrono.Rezone(t, time.UTC), chrono.Rezone(origin, time.UTC)), zone)
	}
	seconds, nanos := int128.QuoRem(fit(int128.Mul(floorDivide(elapsed(origin, t), size), size)), int128.From(1e9))
	return time.Unix(addInt(origin.Unix(), int64(seconds.Lo)), int64(origin.Nanosecond())+int64(nanos.Lo)).In(t.Location())
}

func bindAtZone(c *call) evaluator {
	t := c.types[1]
	if c.result = column.TimestampOf(max(t.Unit, arrow.Microsecond), ""); t.Zone == "" {
		c.result.Zone = c.env.zone()
	}
	zones := compiled(c, 0, func(name string) *time.Location { return must(chrono.Zone(name)) })
	return func(args []*vector, n int) *vector {
		zone, times := zones(args), read[time.Time](args[1])
		return strictRows(c.result, args, n, func(i int) (time.Time, bool) {
			if t.Zone == "" {
				return chrono.Rezone(times.at(i), zone(i)), true
			}
			return chrono.Rezone(times.at(i).In(zone(i)), time.UTC), true
		})
	}
}

func newLayout(format string) chrono.Layout { return must(chrono.NewLayout(format)) }

func bindStrftime(c *call) evaluator {
	layouts, zoned := compiled(c, 1, newLayout), c.types[0].Zone != ""
	return func(args []*vector, n int) *vector {
		layout, times := layouts(args), read[time.Time](args[0])
		return appendRows(tText, args, allValid(args, n), n, func(dst []byte, i int) []byte {
			return layout(i).Append(dst, times.at(i), zoned)
		})
	}
}

func strptime(try bool) []overload {
	bind := func(c *call) evaluator {
		var formats []string
		if c.types[1].Kind == column.List {
			formats = fixedTexts(c, 1)
		} else if !c.isNull(1) {
			formats = []string{fixed[string](c, 1)}
		}
		layouts, t := mapped(formats, newLayout), column.TimestampOf(arrow.Microsecond, "")
		for _, l := range layouts {
			if l.Has("n") {
				t.Unit = arrow.Nanosecond
			}
			if l.Has("zZ") {
				t.Zone = c.env.zone()
			}
		}
		c.result = t
		zone := zoneOf(t)
		return func(args []*vector, n int) *vector {
			return strictRows(t, args, n, func(i int) (int64, bool) {
				for _, l := range layouts {
					if r, ok := l.Parse(args[0].Text(i)); ok {
						if ticks, ok := chrono.Ticks(r.In(zone), t.Unit); ok {
							return ticks, true
						}
					}
				}
				if !try {
					fail("cannot read %s as a %s in the format %s", show(args[0], i), t, show(args[1], i))
				}
				return 0, false
			})
		}
	}
	return []overload{sig(bind, nil, tText, tText), sig(bind, nil, tText, tTexts)}
}

func makeDate(year, month, day int64) date {
	days, ok := chrono.ValidDate(year, month, day)
	if !ok {
		fail("there is no date %d-%d-%d", year, month, day)
	}
	return date(days)
}

// makeClock returns nanoseconds since midnight, rounded to a microsecond.
func makeClock(hour, minute int64, second float64) int64 {
	whole, fraction := math.Modf(second)
	nanos := (hour*3600+minute*60+int64(whole))*1e9 + int64(math.Round(fraction*1e6))*1e3
	if uint64(hour) > 23 || uint64(minute) > 59 || !(0 <= second && second <= 60) || nanos >= chrono.DayNanos {
		fail("there is no time %d:%d:%v", hour, minute, second)
	}
	return nanos
}

func bindMakeTimestamp(c *call) evaluator {
	own := zoneOf(c.result)
	return func(args []*vector, n int) *vector {
		parts, seconds := mapped(args[:5], read[int64]), read[float64](args[5])
		return strictRows(c.result, args, n, func(i int) (time.Time, bool) {
			zone := own
			if len(args) > 6 {
				zone = must(chrono.Zone(args[6].Text(i)))
			}
			day := makeDate(parts[0].at(i), parts[1].at(i), parts[2].at(i))
			return chrono.Join(int64(day), makeClock(parts[3].at(i), parts[4].at(i), seconds.at(i)), zone), true
		})
	}
}
