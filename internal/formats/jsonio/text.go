package jsonio

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// texts is a set of facts, each true of some string at one place.
type texts uint8

const (
	plainText texts = 1 << iota
	date
	localTimestamp
	zonedTimestamp
	timeOfDay
	uuid
	nanoseconds // a fraction of a second has more than six digits
	distant     // nanoseconds since 1970 do not fit 64 bits
)

// parseMoment reads a date, a time or both, as ISO 8601 spells them. Programs write JSON, so no other order is tried.
func parseMoment(s string) (_ chrono.Written, ok bool) {
	const dateLength = len(time.DateOnly)
	clock := s
	if len(s) >= dateLength && s[4] == '-' && s[7] == '-' {
		if len(s) == dateLength {
			return chrono.ParseWritten(s)
		}
		clock = s[dateLength+1:]
	}
	if len(clock) < len(time.TimeOnly) || clock[2] != ':' || clock[5] != ':' {
		return chrono.Written{}, false
	}
	return chrono.ParseWritten(s)
}

func factsOf(s string) texts {
	const nanosecondReach = 106_000 // in days
	var facts texts
	days, isDate := chrono.ParseISODate(s)
	if isDate {
		facts = date
	} else {
		facts, days = clockFacts(s)
	}
	if days > nanosecondReach || days < -nanosecondReach {
		facts |= distant
	}
	return facts
}

// clockFacts is factsOf for a string that is not a bare date.
func clockFacts(s string) (facts texts, days int32) {
	moment, ok := parseMoment(s)
	switch {
	case !ok && fileio.IsCanonicalUUID(s):
		return uuid, 0
	case !ok:
		return plainText, 0
	case !moment.HasDate():
		facts = timeOfDay
	case moment.Zoned:
		facts = zonedTimestamp
	default:
		facts = localTimestamp
	}
	if moment.Nanos%int64(time.Microsecond) != 0 {
		facts |= nanoseconds
	}
	return facts, moment.Days[chrono.YearFirst]
}

// typ returns the type that holds every string.
func (t texts) typ() *column.Type {
	unit := arrow.Microsecond
	if t&nanoseconds != 0 {
		unit = arrow.Nanosecond
	}
	if t&nanoseconds != 0 && t&distant != 0 {
		return textType
	}
	switch t &^ (nanoseconds | distant) {
	case date:
		return column.Of(column.Date)
	case localTimestamp, localTimestamp | date:
		return column.TimestampOf(unit, "")
	case zonedTimestamp:
		return column.TimestampOf(unit, "UTC")
	case timeOfDay:
		return column.TimeOf(unit)
	case uuid:
		return column.UUIDType()
	}
	return textType
}

var textType = column.Of(column.String)
