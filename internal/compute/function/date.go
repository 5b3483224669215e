package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

func dates() []entry {
	return []entry{
		def("now, current_timestamp, get_current_timestamp, transaction_timestamp", "now() > DATE '2020-01-01'",
			"The start of the transaction.",
			fn0(now)),
		def("current_date, today", "today() = now()::DATE",
			"Today's date.",
			nowAs(tDate)),
		def("current_localtimestamp, localtimestamp", "current_localtimestamp() = now()::TIMESTAMP",
			"`now()` with no zone.",
			nowAs(tTimestamp)),
		def("current_localtime, current_time, localtime, get_current_time", "current_localtime() IS NULL",
			"The time of day.",
			nowAs(tTime)),
		def("ago", "ago(INTERVAL 1 HOUR) < now()",
			"`now()` less an interval.",
			sig(bindAgo, nil, tInterval)),
		def("date_trunc, datetrunc", "date_trunc('month', DATE '2024-03-10')",
			"The start of the unit that holds a timestamp.",
			sig(bindDateTrunc, nil, tText, anyTimestamp),
			fn2(truncateInterval)),
		def("date_diff, datediff", "date_diff('month', DATE '2024-01-31', DATE '2024-02-01')",
			"The boundaries of a unit between two moments.",
			dateDiff()...),
		def("date_sub, datesub", "date_sub('month', DATE '2024-01-31', DATE '2024-02-01')",
			"The whole units between two moments.",
			countUnits(unitsBetween)...),
		def("date_add", "date_add(DATE '2024-01-31', INTERVAL 1 MONTH)",
			"The same as `+`.",
			temporalSums()...),
		def("age", "age(DATE '2024-03-01', DATE '2020-01-15')",
			"The difference in years, months, days and time; from today if given one.",
			fn2(age).prepared(oneZone(0, 1)),
			sig(bindAgeToday, tInterval, anyTimestamp)),
		def("time_bucket", "time_bucket(INTERVAL 15 MINUTE, TIMESTAMP '2024-03-10 13:44:00')",
			"The start of a bucket of that width, from Monday 2000-01-03 or, for months, 2000-01-01, in UTC. A third "+
				"argument is an origin, an offset or a zone.",
			timeBuckets()...),
		def("last_day", "last_day(DATE '2024-02-10')",
			"The last day of the month.",
			fn1(lastDay)),
		def("days_in_month", "days_in_month(DATE '2024-02-10')",
			"The length of the month.",
			fn1(func(t time.Time) int64 { return chrono.MonthDays(int64(t.Year()), int64(t.Month())) })),
		def("dayname", "dayname(DATE '2024-03-10')",
			"The day's English name.",
			fn1(func(t time.Time) string { return t.Weekday().String() })),
		def("monthname", "monthname(DATE '2024-03-10')",
			"The month's English name.",
			fn1(func(t time.Time) string { return t.Month().String() })),
		def("timezone", "TIMESTAMPTZ '2024-07-01 12:00:00+00' AT TIME ZONE 'Europe/Paris'",
			"What a zone's clocks show at an instant, or the instant at which they show a timestamp. With one argument, the "+
				"offset in seconds.",
			sig(bindAtZone, nil, tText, anyTimestamp),
			fn1(chrono.Offset.Of)),
		def("strftime", "strftime(DATE '2024-03-10', '%a %-d %b %Y')",
			"A timestamp as text, in a format.",
			sig(bindStrftime, tText, anyTimestamp, tText),
			sig(bindStrftime, tText, anyTimestamp, tText).swapped()),
		def("strptime", "strptime('10/03/24 1:45 PM', '%d/%m/%y %I:%M %p')",
			"Reads a timestamp in a format, or in the first of a list that fits.",
			strptime(false)...),
		def("try_strptime", "try_strptime('soon', '%Y')",
			"As strptime, with null for text that does not fit.",
			strptime(true)...),
		def("make_date", "make_date(2024, 3, 10)",
			"A date from its parts, or from days since 1970.",
			fn3(makeDate),
			sig(always(first), tDate, tInt32)),
		def("make_time", "make_time(13, 45, 30.5)",
			"A time from its parts.",
			fn3(makeTime).giving(tTime)),
		def("make_timestamp", "make_timestamp(2024, 3, 10, 13, 45, 30.5)",
			"A timestamp from its parts, or from microseconds since 1970.",
			sig(bindMakeTimestamp, tTimestamp, timestampParts[:zoneArg]...),
			fromEpoch(arrow.Microsecond)),
		def("make_timestamp_ms", "make_timestamp_ms(1500)",
			"A timestamp from milliseconds since 1970.",
			fromEpoch(arrow.Millisecond)),
		def("make_timestamp_ns", "make_timestamp_ns(1500)",
			"A timestamp from nanoseconds since 1970.",
			fromEpoch(arrow.Nanosecond)),
		def("make_timestamptz", "make_timestamptz(2024, 3, 10, 13, 45, 0, 'Asia/Tokyo')",
			"An instant from its parts in a zone, or from microseconds.",
			append(sig(bindMakeTimestamp, nil, timestampParts...).prepared(givesInstant).upTo(zoneArg),
				sig(always(first), nil, tInt64).prepared(givesInstant))...),
		def("to_timestamp", "to_timestamp(86400.5)",
			"The instant that many seconds after 1970.",
			fn1(secondsAsMicros).prepared(givesInstant)),
	}
}

// intervalMakers returns to_days and its kin.
func intervalMakers() []entry {
	units := []string{
		"millennia", "centuries", "decades", "years", "quarters", "months", "weeks", "days", "hours", "minutes",
		"seconds", "milliseconds", "microseconds",
	}
	return mapped(units, intervalMaker)
}

func intervalMaker(unit string) entry {
	p := chrono.ParsePart(unit)
	maker := fn1(func(n int64) interval { return scaleInterval(p.Size(), n) })
	takesFraction := p == chrono.Second || p == chrono.Millisecond
	if takesFraction {
		unitMicros := float64(p.Size().Nanoseconds / chrono.MicroNanos)
		maker = fn1(func(n float64) interval { return interval{Nanoseconds: microsAsNanos(n * unitMicros)} })
	}
	return def("to_"+unit, "to_"+unit+"(2)", "An interval of "+unit+".", maker)
}

// givesInstant makes the result a timestamp in the session's zone.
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

func bindAgo(c *call) evaluator {
	givesInstant(c)
	start := c.env.now().In(zoneOf(c.result))
	return fn1(func(x interval) time.Time { return chrono.AddZoned(start, scaleInterval(x, -1)) }).bind(c)
}

func lastDay(t time.Time) date {
	// Day 0 of the next month is the last of this one.
	return date(toInt32(chrono.Days(int64(t.Year()), int64(t.Month())+1, 0)))
}

func parseUnit(name string) chrono.Part {
	unit := parsePart(name).Unit()
	if unit == chrono.NoPart {
		refuse("%s is not a unit of time", name)
	}
	return unit
}

// bindAtZone binds AT TIME ZONE, which gives a timestamp a zone if it has none, and otherwise takes its zone away.
func bindAtZone(c *call) evaluator {
	t := c.types[1]
	c.result = column.TimestampOf(max(t.Unit, arrow.Microsecond), "")
	if t.Zone == "" {
		c.result.Zone = c.env.zone()
	}
	zones := compiled(c, 0, func(name string) *time.Location { return must(chrono.Zone(name)) })
	return func(m *Meter, args []*vector, n int) *vector {
		zone := zones(args)
		times := read[time.Time](args[1])
		return strictRows(m, c.result, args, n, func(i int) (time.Time, bool) {
			if t.Zone == "" {
				return chrono.Rezone(times.at(i), zone(i)), true
			}
			return chrono.Rezone(times.at(i).In(zone(i)), time.UTC), true
		})
	}
}
