package chrono

import (
	"strings"
	"time"
)

// fullYear reads a year of two digits as strptime does: 69 to 99 are of the 1900s, and the rest of the 2000s.
func fullYear(year int64) int64 {
	if year < 69 {
		return 2000 + year
	}
	return 1900 + year
}

// onClock reports whether numbers that are not negative are a time of day.
func onClock(hour, minute, second int64) bool { return hour < 24 && minute < 60 && second < 60 }

func clockSeconds(hour, minute, second int64) int64 {
	return hour*HourSeconds + minute*MinuteSeconds + second
}

// date reads a year, a month and a day, with the same separator between them.
func (p *scanner) date() (days int64, ok bool) {
	const maxYearDigits = 9
	negative := p.eat('-')
	year, okYear := p.number(2, maxYearDigits)
	separator := p.peek()
	if !okYear || !strings.Contains(`-/\ `, string(separator)) {
		return 0, false
	}
	p.eat(separator)
	month, okMonth := p.number(1, 2)
	okMonth = okMonth && p.eat(separator)
	day, okDay := p.number(1, 2)
	if negative {
		year = -year
	} else if year > 0 && p.eatFold(" (BC)") {
		year = 1 - year
	}
	days, ok = ValidDate(year, month, day)
	return days, ok && okMonth && okDay && !isDigit(p.peek())
}

// minutes reads the :MM[:SS[.f]] that follows the hours.
func (p *scanner) minutes() (nanos int64, ok bool) {
	if !p.eat(':') {
		return 0, false
	}
	minute, ok := p.number(1, 2)
	var second int64
	if ok && p.eat(':') && p.s != "" {
		second, ok = p.number(1, 2)
		if p.eat('.') {
			nanos = p.fraction()
		}
	}
	return clockSeconds(0, minute, second)*SecondNanos + nanos, ok && onClock(0, minute, second)
}

// clock reads a time of day, up to and including 24:00.
func (p *scanner) clock() (int64, bool) {
	hour, okHour := p.number(1, 2)
	nanos, ok := p.minutes()
	nanos += hour * int64(time.Hour)
	return nanos, ok && okHour && nanos <= DayNanos
}

// offset reads +HH[[:]MM[:SS]] as seconds.
func (p *scanner) offset() (int, bool) {
	negative := p.eat('-')
	if !negative && !p.eat('+') {
		return 0, false
	}
	hour, ok := p.number(1, 2)
	var minute, second int64
	if ok && (p.eat(':') || isDigit(p.peek())) {
		minute, ok = p.number(2, 2)
		if ok && p.eat(':') {
			second, ok = p.number(2, 2)
		}
	}
	seconds := int(clockSeconds(hour, minute, second))
	if negative {
		seconds = -seconds
	}
	return seconds, ok && onClock(hour, minute, second)
}

// zone reads what may follow a time: nothing, an offset or a name.
func (p *scanner) zone() (*time.Location, bool) {
	if p.end() {
		return nil, true
	}
	zone, err := Zone(p.while(func(c byte) bool { return !isSpace(c) }))
	return zone, err == nil && p.end()
}

// Reading is what a clock and a calendar show, with the zone if the text named one.
type Reading struct {
	Days, Nanos int64
	Zone        *time.Location
}

// In returns the instant of the reading, taking it to be in zone if it has none of its own.
func (r Reading) In(zone *time.Location) time.Time {
	if r.Zone != nil {
		zone = r.Zone
	}
	return Join(r.Days, r.Nanos, zone)
}

// ParseTimestamp reads a date, which a time of day and a zone may follow.
func ParseTimestamp(s string) (r Reading, ok bool) {
	p := scanner{s}
	p.while(isSpace)
	if p.eatFold("epoch") {
		return Reading{Zone: time.UTC}, p.end()
	}
	r.Days, ok = p.date()
	if !ok {
		return r, false
	}
	if !p.eat('T') && p.end() {
		return r, true
	}
	r.Nanos, ok = p.clock()
	if ok {
		r.Zone, ok = p.zone()
	}
	return r, ok
}

// ParseTime reads a time of day, alone or as part of a timestamp, as nanoseconds below 24 hours.
func ParseTime(s string) (nanos int64, ok bool) {
	p := scanner{s}
	p.while(isSpace)
	nanos, ok = p.clock()
	if ok {
		_, ok = p.zone()
	} else {
		var r Reading
		r, ok = ParseTimestamp(s)
		nanos = r.Nanos
	}
	return nanos, ok && nanos < DayNanos
}
