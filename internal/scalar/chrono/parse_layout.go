package chrono

import (
	"strings"
	"time"
)

// fields holds what was read, under the letter of each field.
type fields struct {
	values [letterMask + 1]int64
	seen   uint64 // a bit for each letter
}

// letterMask keeps the bits that tell the ASCII letters of both cases apart.
const letterMask = 63

func (f *fields) set(verb byte, x int64) {
	f.values[verb&letterMask] = x
	f.seen |= 1 << (verb & letterMask)
}

func (f *fields) has(verb byte) bool { return f.seen>>(verb&letterMask)&1 != 0 }

func (f *fields) get(verb byte, otherwise int64) int64 {
	if f.has(verb) {
		return f.values[verb&letterMask]
	}
	return otherwise
}

// name reads the name of one of count things, whole or as its first three letters.
func (p *scanner) name(count int, of func(int) string, short bool) (int64, bool) {
	for i := range count {
		name := of(i)
		if short {
			name = name[:shortName]
		}
		if p.eatFold(name) {
			return int64(i), true
		}
	}
	return 0, false
}

// literal reads the text between two fields. A run of spaces in it stands for any run of spaces.
func (p *scanner) literal(text string) bool {
	for i := range len(text) {
		switch {
		case !isSpace(text[i]):
			if !p.eat(text[i]) {
				return false
			}
		case i == 0 || !isSpace(text[i-1]):
			if p.while(isSpace) == "" {
				return false
			}
		}
	}
	return true
}

func weekdayName(i int) string { return time.Weekday(i).String() }

func monthName(i int) string { return time.Month(i + 1).String() }

func halfDayName(i int) string { return [...]string{"AM", "PM"}[i] }

func inZoneName(c byte) bool { return isLetter(c) || isDigit(c) || strings.IndexByte("_/+-:", c) >= 0 }

// Parse reads a text in this layout. What the layout lacks is taken from 1900-01-01 00:00.
func (l Layout) Parse(text string) (r Reading, ok bool) {
	p := scanner{text}
	var f fields
	p.while(isSpace)
	for _, d := range l {
		if !p.literal(d.literal) {
			return r, false
		}
		var x int64
		before := len(p.s)
		switch d.verb {
		case 0:
			continue
		case 'a', 'A':
			_, ok = p.name(weekDays, weekdayName, d.verb == 'a')
		case 'b', 'h', 'B':
			x, ok = p.name(YearMonths, monthName, d.verb != 'B')
			f.set('m', x+1)
		case 'p':
			x, ok = p.name(2, halfDayName, false)
		case 'z':
			offset := 0
			ok = p.eat('Z')
			if !ok {
				offset, ok = p.offset()
			}
			r.Zone = time.FixedZone("", offset)
		case 'Z':
			var err error
			r.Zone, err = Zone(p.while(inZoneName))
			ok = err == nil && len(p.s) < before
		case 'g', 'f', 'n':
			x, ok = p.number(1, digits[d.verb])
			digitsRead := before - len(p.s)
			for range fractionDigits - digitsRead {
				x *= 10
			}
			f.set('n', x)
		default:
			x, ok = p.number(1, digits[d.verb])
		}
		if !ok {
			return r, false
		}
		f.set(d.verb, x)
	}
	var okDate, okClock bool
	r.Days, okDate = f.date()
	r.Nanos, okClock = f.clock()
	return r, okDate && okClock && p.end()
}

// date returns the day since 1970 that the fields give: by month and day, else by day of the year, else by week.
func (f *fields) date() (int64, bool) {
	const defaultYear = 1900
	year := f.get('Y', defaultYear)
	if f.has('y') {
		year = fullYear(f.get('y', 0))
	}
	switch {
	case f.has('m') || f.has('d'):
	case f.has('j'):
		newYear := Days(year, 1, 1)
		days := newYear + f.get('j', 0) - 1
		return days, newYear <= days && days < Days(year+1, 1, 1)
	case f.has('V') || f.has('G') || f.has('W') || f.has('U'):
		return f.weekDate(year)
	}
	return ValidDate(year, f.get('m', 1), f.get('d', 1))
}

// weekDate returns the day that a week and a day of the week give. %w counts from Sunday as 0, and %u from Monday as 1.
func (f *fields) weekDate(year int64) (int64, bool) {
	const maxWeek = 53
	fromMonday := (f.get('w', 1) + 6) % weekDays
	if f.has('u') {
		fromMonday = f.get('u', 0) - 1
	}
	okDay := 0 <= fromMonday && fromMonday < weekDays && f.get('w', 0) < weekDays
	ok := okDay && max(f.get('U', 0), f.get('W', 0), f.get('V', 0)) <= maxWeek
	newYear := Days(year, 1, 1)
	switch {
	case f.has('V') || f.has('G'):
		week := f.get('V', 1)
		return isoYearStart(f.get('G', year)) + (week-1)*weekDays + fromMonday, ok && week > 0
	case f.has('W'):
		firstMonday := newYear + 6 - weekday(newYear+6)
		return firstMonday + (f.get('W', 0)-1)*weekDays + fromMonday, ok
	}
	firstSunday := newYear + 6 - weekday(newYear)
	fromSunday := f.get('w', f.get('u', 0)) % weekDays
	return firstSunday + (f.get('U', 0)-1)*weekDays + fromSunday, ok
}

// clock returns the nanoseconds since midnight that the fields give.
func (f *fields) clock() (int64, bool) {
	hour := f.get('I', f.get('H', 0))
	minute := f.get('M', 0)
	second := f.get('S', 0)
	ok := onClock(hour, minute, second)
	if f.has('I') {
		ok = ok && 1 <= hour && hour <= 12
	}
	if f.has('p') {
		ok = ok && hour <= 12
		hour = hour%12 + 12*f.get('p', 0)
	}
	return clockSeconds(hour, minute, second)*SecondNanos + f.get('n', 0), ok
}
