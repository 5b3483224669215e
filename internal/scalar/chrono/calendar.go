// Package chrono is the calendar: dates, zones and intervals, and their forms as text.
//
// calendar.go converts between days and dates and moves instants, zone.go finds zones, and part.go extracts fields
// and truncates to units. format.go writes values as SQL's casts do, and layout.go by a strftime format.
//
// All reading of dates is here, on the scanner of scanner.go: parse.go reads what SQL's casts take, parse_interval.go
// intervals, parse_layout.go a strptime format, and parse_written.go the spellings that files hold.
package chrono

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// Interval is months, days and nanoseconds, each with its own sign.
type Interval = arrow.MonthDayNanoInterval

// The lengths of units in smaller ones. A day is one with no change of clocks.
const (
	MicroNanos    = 1_000
	SecondMicros  = 1_000_000
	SecondNanos   = 1_000_000_000
	MinuteSeconds = 60
	HourSeconds   = 60 * MinuteSeconds
	DaySeconds    = 24 * HourSeconds
	DayNanos      = DaySeconds * SecondNanos
	QuarterMonths = 3
	YearMonths    = 12
	// NominalMonthDays is the length of a month where a fraction of one has to become days.
	NominalMonthDays = 30

	milliNanos  = 1_000_000
	minuteNanos = MinuteSeconds * SecondNanos
	hourNanos   = HourSeconds * SecondNanos
	weekDays    = 7
)

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod is the remainder of FloorDiv.
func FloorMod(a, b int64) int64 { return a%b + b&(a%b>>63) }

// PerSecond returns the ticks in a second.
func PerSecond(unit arrow.TimeUnit) int64 { return [...]int64{1, 1e3, 1e6, 1e9}[unit&3] }

// The calendar repeats every era of 400 years. Years are counted from March, so that leap days come last.
const (
	eraYears      = 400
	eraDays       = 146097
	epochDays     = 719468 // from 0000-03-01 to 1970-01-01
	leapCycleDays = 4*365 + 1
	// From March on, the lengths of the months repeat every five months, which have this many days.
	fiveMonthDays = 153
	// maxYear is beyond the range of a DATE, and small enough for the arithmetic on years not to overflow.
	maxYear = 6_000_000
)

// Civil returns the proleptic Gregorian date of a day since 1970. Year 0 is 1 BC.
func Civil(days int64) (year, month, day int64) {
	era := FloorDiv(days+epochDays, eraDays)
	// Counting in quarters of a day lets centuries and years have whole lengths.
	quarterDays := 4*uint32(days+epochDays-era*eraDays) + 3
	century := quarterDays / eraDays
	inCentury := quarterDays%eraDays | 3
	inYear := inCentury % leapCycleDays / 4
	fromMarch := (5*inYear + 2) / fiveMonthDays
	late := int64(fromMarch+22) >> 5 // 1 in January and February
	year = era*eraYears + int64(century*100+inCentury/leapCycleDays) + late
	month = int64(fromMarch) + 3 - YearMonths*late
	day = int64(inYear-(fiveMonthDays*fromMarch+2)/5) + 1
	return year, month, day
}

// Days is the inverse of Civil. A month or a day out of range carries over.
func Days(year, month, day int64) int64 {
	year += FloorDiv(month-3, YearMonths)
	fromMarch := FloorMod(month-3, YearMonths)
	era, inEra := FloorDiv(year, eraYears), FloorMod(year, eraYears)
	leapDays := inEra/4 - inEra/100
	inYear := (fiveMonthDays*fromMarch+2)/5 + day - 1
	return era*eraDays + inEra*365 + leapDays + inYear - epochDays
}

// MonthDays returns the length of a month.
func MonthDays(year, month int64) int64 { return Days(year, month+1, 1) - Days(year, month, 1) }

// ValidDate returns the day since 1970 of a date, and whether it exists and fits a DATE.
func ValidDate(year, month, day int64) (int64, bool) {
	const shortestMonth = 28
	if year < -maxYear || year > maxYear || month < 1 || month > YearMonths {
		return 0, false
	}
	if day < 1 || day > shortestMonth && day > MonthDays(year, month) {
		return 0, false
	}
	days := Days(year, month, day)
	return days, days == int64(int32(days))
}

// AddMonths moves a day by months, stopping at the end of a shorter month.
func AddMonths(days, months int64) int64 {
	if months == 0 {
		return days
	}
	year, month, day := Civil(days)
	return Days(year, month+months, min(day, MonthDays(year, month+months)))
}

// Time returns the instant of a timestamp, in UTC.
func Time(ticks int64, unit arrow.TimeUnit) time.Time {
	per := PerSecond(unit)
	return time.Unix(FloorDiv(ticks, per), FloorMod(ticks, per)*(SecondNanos/per)).UTC()
}

// Ticks returns the timestamp of an instant, rounded down, and whether it fits.
func Ticks(t time.Time, unit arrow.TimeUnit) (int64, bool) {
	per := PerSecond(unit)
	seconds := t.Unix()
	fraction := int64(t.Nanosecond()) / (SecondNanos / per)
	if limit := int64(math.MaxInt64 / SecondNanos); -limit < seconds && seconds < limit {
		return seconds*per + fraction, true
	}
	x, _ := int128.Mul(int128.From(seconds), int128.From(per))
	x, _ = int128.Add(x, int128.From(fraction))
	return int128.To[int64](x)
}

// Split returns what the clocks of t's zone show: the day since 1970, and the nanoseconds since midnight.
func Split(t time.Time) (days, nanos int64) {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	return FloorDiv(seconds, DaySeconds), FloorMod(seconds, DaySeconds)*SecondNanos + int64(t.Nanosecond())
}

// Join is the inverse of Split. A reading that the clocks skip lands after the gap, and one that they show
// twice is the later instant.
func Join(days, nanos int64, zone *time.Location) time.Time {
	seconds := days*DaySeconds + FloorDiv(nanos, SecondNanos)
	if zone != time.UTC {
		offsetAt := func(seconds int64) int64 {
			_, offset := time.Unix(seconds, 0).In(zone).Zone()
			return int64(offset)
		}
		if after := offsetAt(seconds + DaySeconds); offsetAt(seconds-after) == after {
			seconds -= after
		} else {
			seconds -= offsetAt(seconds - DaySeconds)
		}
	}
	return time.Unix(seconds, FloorMod(nanos, SecondNanos)).In(zone)
}

// Rezone returns the instant at which the clocks of zone show what those of t's zone show at t.
func Rezone(t time.Time, zone *time.Location) time.Time {
	days, nanos := Split(t)
	return Join(days, nanos, zone)
}

// Add moves t by months and days on the calendar of its zone, and then by elapsed time.
func Add(t time.Time, by Interval) time.Time {
	if by.Months != 0 || by.Days != 0 {
		days, nanos := Split(t)
		days = AddMonths(days, int64(by.Months)) + int64(by.Days)
		_, offset := t.Zone()
		// Where the clocks show a time twice, a move by days keeps its offset.
		t = time.Unix(days*DaySeconds-int64(offset), nanos).In(t.Location())
		if _, reached := t.Zone(); reached != offset || by.Days == 0 {
			t = Join(days, nanos, t.Location())
		}
	}
	return t.Add(time.Duration(by.Nanoseconds))
}

// AddZoned is Add for a timestamp with a zone. As in DuckDB, an interval with any negative part moves by its elapsed
// time first, so that subtracting an interval retraces the steps of adding it.
func AddZoned(t time.Time, by Interval) time.Time {
	if by.Months < 0 || by.Days < 0 || by.Nanoseconds < 0 {
		t = t.Add(time.Duration(by.Nanoseconds))
		by.Nanoseconds = 0
	}
	return Add(t, by)
}
