// Package rebase converts dates and timestamps from Spark's legacy calendar, as Spark does when it reads them.
//
// The legacy calendar is that of java.util: Julian before 1582-10-15, and with a zone's present standard offset before
// 1900. Arrow's is Gregorian throughout, with the offsets of the time. A rebased value keeps the date and the time of
// day that its writer saw. rebase.go has the calendar, and zone.go the offsets.
package rebase

import (
	"fmt"
	"slices"
	"time"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	secondsPerDay = 86_400

	// FirstSharedDay is 1582-10-15. From then on, the two calendars agree on dates.
	FirstSharedDay = -141_427
	// FirstSharedSecond is the start of 1900 in UTC. From then on, they agree on timestamps in every zone.
	FirstSharedSecond = -2_208_988_800
	// MaxDisorder bounds the seconds by which a timestamp can pass a later one when both are rebased. That happens
	// on a leap day that only the Julian calendar has, and where a zone's offset changes, which is by 25 hours at most.
	MaxDisorder = 2 * secondsPerDay
)

// The footer keys with which Spark describes its calendar.
const (
	versionKey  = "org.apache.spark.version"
	dateTimeKey = "org.apache.spark.legacyDateTime"
	int96Key    = "org.apache.spark.legacyINT96"
	zoneKey     = "org.apache.spark.timeZone"
)

// Legacy says which values of a file are in the legacy calendar.
type Legacy struct {
	dateTime, int96 bool
	zone            *Zone
}

// Of reads a footer. Spark left the legacy calendar in 3.0, and for INT96 in 3.1. Since then it marks its use.
func Of(f *format.Footer) Legacy {
	value := func(key string) string {
		if i := slices.Index(f.Keys, key); i >= 0 {
			return f.Values[i]
		}
		return ""
	}
	l := Legacy{
		dateTime: slices.Contains(f.Keys, dateTimeKey) || isBefore(value(versionKey), 3, 0),
		int96:    slices.Contains(f.Keys, int96Key) || isBefore(value(versionKey), 3, 1),
	}
	if l.dateTime || l.int96 {
		l.zone = ZoneNamed(value(zoneKey))
	}
	return l
}

func isBefore(version string, major, minor int) bool {
	var got [2]int
	_, err := fmt.Sscanf(version, "%d.%d", &got[0], &got[1])
	return err == nil && slices.Compare(got[:], []int{major, minor}) < 0
}

// For returns the writer's zone if a leaf must be rebased, and otherwise nil.
// Timestamps without a zone, and those in nanoseconds, came to Spark after the legacy calendar.
func (l Legacy) For(e *format.Element) *Zone {
	logical := e.Logical
	isDate := logical.Kind == format.Date && e.Type == format.Int32
	isInstant := logical.Kind == format.Timestamp && logical.UTC && e.Type == format.Int64
	isSparkInstant := isInstant && logical.Unit.Multiplier() >= time.Microsecond
	if l.int96 && e.Type == format.Int96 || l.dateTime && (isDate || isSparkInstant) {
		return l.zone
	}
	return nil
}

// StaleKeys returns the footer keys that are untrue of the rebased values. A copy that had them would be rebased again.
func (l Legacy) StaleKeys() []string {
	if l.zone == nil {
		return nil
	}
	return []string{versionKey, dateTimeKey, int96Key, zoneKey}
}

// Day rebases a count of days since 1970, and keeps their order. A leap day that only the Julian calendar has becomes
// the first of March.
func Day(day int64) int64 {
	const (
		marchOfYearZero = -719_470 // the Julian first of March, so that a leap day ends its year
		daysInFourYears = 4*365 + 1
		firstDifference = 2 // what the Gregorian count adds in that year
	)
	if day >= FirstSharedDay {
		return day
	}
	year := floorDiv(4*(day-marchOfYearZero)+3, daysInFourYears)
	skippedLeapDays := floorDiv(year, 100) - floorDiv(year, 400)
	return day + firstDifference - skippedLeapDays
}

// floorDiv rounds down, for a positive b.
func floorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }
