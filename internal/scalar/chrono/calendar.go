// Package chrono is the calendar: dates, zones and intervals, and their forms as text.
package chrono

import (
	"math"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must work on a machine that has none

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// Interval is months, days and nanoseconds, each with its own sign.
type Interval = arrow.MonthDayNanoInterval

// The length of a day with no change of clocks.
const (
	DaySeconds = 86400
	DayNanos   = DaySeconds * 1_000_000_000
)

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod is the remainder of FloorDiv.
func FloorMod(a, b int64) int64 { return a%b + b&(a%b>>63) }

// PerSecond returns the ticks in a second.
func PerSecond(unit arrow.TimeUnit) int64 { return [...]int64{1, 1e3, 1e6, 1e9}[unit&3] }

// The calendar repeats every era of 400 years. Years are counted from March, so that leap days come last.
const (
	eraDays   = 146097
	epochDays = 719468 // from 0000-03-01 to 1970-01-01
)

// Civil returns the proleptic Gregorian date of a day since 1970. Year 0 is 1 BC.
func Civil(days int64) (year, month, day int64) {
	era := FloorDiv(days+epochDays, eraDays)
	quarterDays := 4*uint32(days+epochDays-era*eraDays) + 3
	century, inCentury := quarterDays/eraDays, quarterDays%eraDays|3
	inYear := inCentury % 1461 / 4
	fromMarch := (5*inYear + 2) / 153
	late := int64(fromMarch+22) >> 5 // 1 in January and February
	return era*400 + int64(century*100+inCentury/1461) + late, int64(fromMarch) + 3 - 12*late,
		int64(inYear-(153*fromMarch+2)/5) + 1
}

// Days is the inverse of Civil. A month or a day out of range carries over.
func Days(year, month, day int64) int64 {
	year, month = year+FloorDiv(month-3, 12), FloorMod(month-3, 12)
	era, inEra := FloorDiv(year, 400), FloorMod(year, 400)
	return era*eraDays + inEra*365 + inEra/4 - inEra/100 + (153*month+2)/5 + day - 1 - epochDays
}

// MonthDays returns the length of a month.
func MonthDays(year, month int64) int64 { return Days(year, month+1, 1) - Days(year, month, 1) }

// ValidDate returns the day since 1970 of a date, and whether it exists and fits a DATE.
func ValidDate(year, month, day int64) (int64, bool) {
	if year < -6e6 || year > 6e6 || month < 1 || month > 12 || day < 1 || day > 28 && day > MonthDays(year, month) {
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
	return time.Unix(FloorDiv(ticks, per), FloorMod(ticks, per)*(1e9/per)).UTC()
}

// Ticks returns the timestamp of an instant, rounded down, and whether it fits.
func Ticks(t time.Time, unit arrow.TimeUnit) (int64, bool) {
	per, seconds := PerSecond(unit), t.Unix()
	fraction := int64(t.Nanosecond()) / (1e9 / per)
	if limit := int64(math.MaxInt64 / 1_000_000_000); -limit < seconds && seconds < limit {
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
	return FloorDiv(seconds, DaySeconds), FloorMod(seconds, DaySeconds)*1e9 + int64(t.Nanosecond())
}

// Join is the inverse of Split. A reading that the clocks skip lands after the gap, and one that they show
// twice is the later instant.
func Join(days, nanos int64, zone *time.Location) time.Time {
	seconds := days*DaySeconds + FloorDiv(nanos, 1e9)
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
	return time.Unix(seconds, FloorMod(nanos, 1e9)).In(zone)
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

// zones caches named zones, of which there are a few hundred.
var zones sync.Map

// Zone finds an IANA name or an offset such as +05:30. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") || name == "Z" {
		return time.UTC, nil
	}
	if offset := (scanner{s: strings.TrimPrefix(name, "UTC")}); offset.peek() == '+' || offset.peek() == '-' {
		if seconds, ok := offset.offset(); ok && offset.s == "" {
			return time.FixedZone(strings.Clone(name), seconds), nil
		}
	}
	key := strings.ToLower(name)
	if zone, ok := zones.Load(key); ok {
		return zone.(*time.Location), nil
	}
	if key != "local" && key != "localtime" && !strings.Contains(key, ".") && !strings.Contains(key, "//") {
		for _, spelling := range []string{strings.Clone(name), titleCase(key), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(strings.Clone(key), zone)
				return zone, nil
			}
		}
	}
	return nil, errs.New(errs.Invalid, "unknown time zone %.80q", name)
}

func titleCase(name string) string {
	b := []byte(name)
	for i, c := range b {
		if isLetter(c) && (i == 0 || !isLetter(b[i-1])) {
			b[i] &^= 0x20
		}
	}
	return string(b)
}
