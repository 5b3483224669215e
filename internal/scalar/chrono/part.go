package chrono

import (
	"strings"
	"time"
)

// Part is a field of a date or a time, or a unit of them.
type Part uint8

// The parts. Those from Millennium to Nanosecond are units too.
const (
	NoPart Part = iota
	Millennium
	Century
	Decade
	Year
	Quarter
	Month
	Week
	Day
	Hour
	Minute
	Second
	Millisecond
	Microsecond
	Nanosecond
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	YearWeek
	Era
	Epoch
	Julian
	Offset
	OffsetHour
	OffsetMinute
)

// parts gives each part's names, the usual one first, and its length if it is a unit.
var parts = [...]struct {
	names string
	size  Interval
}{
	//nolint:misspell // DuckDB takes the misspelling too.
	Millennium:   {"millennium millennia millenniums millenium mil mils", Interval{Months: 12000}},
	Century:      {"century centuries cent c", Interval{Months: 1200}},
	Decade:       {"decade decades dec decs", Interval{Months: 120}},
	Year:         {"year years yr yrs y", Interval{Months: 12}},
	Quarter:      {"quarter quarters", Interval{Months: 3}},
	Month:        {"month months mon mons", Interval{Months: 1}},
	Week:         {"week weeks w weekofyear", Interval{Days: 7}},
	Day:          {"day days d dayofmonth", Interval{Days: 1}},
	Hour:         {"hour hours hr hrs h", Interval{Nanoseconds: hourNanos}},
	Minute:       {"minute minutes min mins m", Interval{Nanoseconds: minuteNanos}},
	Second:       {"second seconds sec secs s", Interval{Nanoseconds: 1e9}},
	Millisecond:  {"millisecond milliseconds ms msec msecs msecond mseconds", Interval{Nanoseconds: 1e6}},
	Microsecond:  {"microsecond microseconds us usec usecs usecond useconds", Interval{Nanoseconds: 1e3}},
	Nanosecond:   {"nanosecond nanoseconds ns", Interval{Nanoseconds: 1}},
	DayOfWeek:    {names: "dayofweek dow weekday"},
	ISODayOfWeek: {names: "isodow"},
	DayOfYear:    {names: "dayofyear doy"},
	ISOYear:      {names: "isoyear"},
	YearWeek:     {names: "yearweek"},
	Era:          {names: "era"},
	Epoch:        {names: "epoch"},
	Julian:       {names: "julian jd"},
	Offset:       {names: "timezone"},
	OffsetHour:   {names: "timezone_hour"},
	OffsetMinute: {names: "timezone_minute"},
}

var partsByName = func() map[string]Part {
	index := map[string]Part{}
	for p, info := range parts {
		for name := range strings.FieldsSeq(info.names) {
			index[name] = Part(p)
		}
	}
	return index
}()

// ParsePart returns the part with that name, or NoPart.
func ParsePart(name string) Part { return partsByName[strings.ToLower(name)] }

func (p Part) String() string {
	name, _, _ := strings.Cut(parts[p].names, " ")
	return name
}

// Size returns the length of a unit, and zero for another part.
func (p Part) Size() Interval { return parts[p].size }

// InClock reports whether the part lies within a day.
func (p Part) InClock() bool { return Hour <= p && p <= Nanosecond }

// weekday counts from Monday as 0. Day 0, 1970-01-01, was a Thursday.
func weekday(days int64) int64 { return FloorMod(days+3, 7) }

// isoWeek numbers a week by the year that its Thursday is in.
func isoWeek(days int64) (year, week int64) {
	thursday := days - weekday(days) + 3
	year, _, _ = Civil(thursday)
	return year, (thursday-Days(year, 1, 1))/7 + 1
}

// isoYearStart returns the Monday of week 1, which is the week of 4 January.
func isoYearStart(year int64) int64 { return Days(year, 1, 4) - weekday(Days(year, 1, 4)) }

// OfDate returns a field of a day since 1970. Fields of the clock are 0.
func (p Part) OfDate(days int64) int64 {
	year, month, day := Civil(days)
	switch p {
	case Millennium, Century:
		years := int64(p.Size().Months / YearMonths)
		if year > 0 {
			return (year-1)/years + 1
		}
		return year/years - 1
	case Decade:
		return year / 10
	case Year:
		return year
	case Quarter:
		return (month + 2) / 3
	case Month:
		return month
	case Day:
		return day
	case DayOfWeek:
		return (weekday(days) + 1) % 7
	case ISODayOfWeek:
		return weekday(days) + 1
	case DayOfYear:
		return days - Days(year, 1, 0)
	case Era:
		return min(max(year, 0), 1)
	case Week, ISOYear, YearWeek:
		year, week := isoWeek(days)
		switch {
		case p == Week:
			return week
		case p == ISOYear:
			return year
		case year > 0:
			return year*100 + week
		}
		return year*100 - week
	}
	return 0
}

// OfClock returns a field of a count of nanoseconds. Fields below the second include the seconds.
func (p Part) OfClock(nanos int64) int64 {
	switch p {
	case Hour:
		return nanos / hourNanos
	case Minute:
		return nanos / minuteNanos % 60
	}
	return nanos % minuteNanos / p.Size().Nanoseconds
}

// Of returns a whole-numbered field of an instant in its zone.
func (p Part) Of(t time.Time) int64 {
	if p >= Offset {
		_, offset := t.Zone()
		switch p {
		case OffsetHour:
			return int64(offset / HourSeconds)
		case OffsetMinute:
			return int64(offset % HourSeconds / MinuteSeconds)
		}
		return int64(offset)
	}
	days, nanos := Split(t)
	if p.InClock() {
		return p.OfClock(nanos)
	}
	return p.OfDate(days)
}

// Unit returns the unit in which a part counts, or NoPart.
func (p Part) Unit() Part {
	switch p {
	case DayOfWeek, ISODayOfWeek, DayOfYear, Julian:
		return Day
	case YearWeek:
		return Week
	case Epoch:
		return Second
	case Era, Offset, OffsetHour, OffsetMinute:
		return NoPart
	}
	return p
}

// StartOfDate returns the first day of the unit that holds a day.
func (p Part) StartOfDate(days int64) int64 {
	months := int64(p.Size().Months)
	switch {
	case p == Week:
		return days - weekday(days)
	case p == ISOYear:
		year, _ := isoWeek(days)
		return isoYearStart(year)
	case months >= YearMonths:
		year, _, _ := Civil(days)
		return Days(year-year%(months/YearMonths), 1, 1)
	case months > 0:
		year, month, _ := Civil(days)
		return Days(year, month-(month-1)%months, 1)
	}
	return days
}

// Start returns the start of the unit that holds t, in its zone.
func (p Part) Start(t time.Time) time.Time {
	days, nanos := Split(t)
	if p.InClock() {
		// Stepping back keeps the two passes through a repeated hour apart.
		return t.Add(-time.Duration(nanos % p.Size().Nanoseconds))
	}
	return Join(p.StartOfDate(days), 0, t.Location())
}
