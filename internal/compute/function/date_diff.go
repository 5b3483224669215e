package function

import (
	"time"

	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func dateDiff() []overload {
	return mapped(countUnits(boundariesBetween), func(o overload) overload { return o.shortcut(tickBoundaries) })
}

// countUnits returns the overloads of a function of a unit's name and two timestamps or times.
func countUnits(count func(unit chrono.Part, start, end time.Time) int64) []overload {
	bind := func(c *call) evaluator {
		units := compiled(c, 0, func(name string) chrono.Part {
			partOf(c.types[1], name) // This refuses a unit that the type does not have.
			return parseUnit(name)
		})
		return func(m *Meter, args []*vector, n int) *vector {
			unit := units(args)
			starts, ends := read[time.Time](args[1]), read[time.Time](args[2])
			return strictRows(m, tInt64, args, n, func(i int) (int64, bool) {
				return count(unit(i), starts.at(i), ends.at(i)), true
			})
		}
	}
	return []overload{
		sig(bind, tInt64, tText, anyTimestamp, anyTimestamp).prepared(oneZone(1, 2)),
		sig(bind, tInt64, tText, anyTime, anyTime),
	}
}

// elapsed returns the nanoseconds from start to end, however far apart they are.
func elapsed(start, end time.Time) hugeint {
	seconds := subInt(end.Unix(), start.Unix())
	nanos := int64(end.Nanosecond() - start.Nanosecond())
	return chrono.AddProduct(int128.From(nanos), seconds, chrono.SecondNanos)
}

// monthNumber counts months from January of the year 0.
func monthNumber(t time.Time) int64 {
	days, _ := chrono.Split(t)
	year, month, _ := chrono.Civil(days)
	return year*chrono.YearMonths + month - 1
}

// boundariesBetween is date_diff: it counts the starts of a unit that lie between two moments.
func boundariesBetween(unit chrono.Part, start, end time.Time) int64 {
	size := unit.Size()
	switch {
	case unit.InClock():
		return unitsBetween(unit, unit.Start(start), unit.Start(end))
	case size.Days != 0:
		from, _ := chrono.Split(start)
		to, _ := chrono.Split(end)
		return (to - from) / int64(size.Days)
	case unit == chrono.ISOYear:
		return unit.Of(end) - unit.Of(start)
	case size.Months >= chrono.YearMonths:
		years := int64(size.Months / chrono.YearMonths)
		return chrono.Year.Of(end)/years - chrono.Year.Of(start)/years
	default:
		months := int64(size.Months)
		return chrono.FloorDiv(monthNumber(end), months) - chrono.FloorDiv(monthNumber(start), months)
	}
}

// unitsBetween is date_sub: it counts the whole units that fit between two moments.
func unitsBetween(unit chrono.Part, start, end time.Time) int64 {
	size := unit.Size()
	switch {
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

func bindAgeToday(c *call) evaluator {
	today := chrono.Day.Start(c.env.now().In(zoneOf(c.types[0])))
	return fn1(func(t time.Time) interval { return age(today, t) }).bind(c)
}

// age subtracts field by field, and borrows days from the month of the earlier moment.
func age(end, start time.Time) interval {
	if end.Before(start) {
		return scaleInterval(age(start, end), -1)
	}
	_, endNanos := chrono.Split(end)
	_, startNanos := chrono.Split(start)
	months := monthNumber(end) - monthNumber(start)
	days := int64(end.Day() - start.Day())
	nanos := endNanos - startNanos
	if nanos < 0 {
		days--
		nanos += chrono.DayNanos
	}
	if days < 0 {
		months--
		days += chrono.MonthDays(int64(start.Year()), int64(start.Month()))
	}
	return interval{Months: toInt32(months), Days: int32(days), Nanoseconds: nanos}
}
