package chrono

import (
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// scanner eats a text from the front.
type scanner struct{ s string }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

func (p *scanner) peek() byte {
	if p.s == "" {
		return 0
	}
	return p.s[0]
}

func (p *scanner) eat(c byte) bool {
	if p.s == "" || p.s[0] != c {
		return false
	}
	p.s = p.s[1:]
	return true
}

func (p *scanner) eatFold(word string) bool {
	if len(p.s) < len(word) || !strings.EqualFold(p.s[:len(word)], word) {
		return false
	}
	p.s = p.s[len(word):]
	return true
}

func (p *scanner) while(test func(byte) bool) (run string) {
	i := 0
	for i < len(p.s) && test(p.s[i]) {
		i++
	}
	run, p.s = p.s[:i], p.s[i:]
	return run
}

// end skips spaces, and reports whether nothing is left.
func (p *scanner) end() bool {
	p.while(isSpace)
	return p.s == ""
}

// number reads up to most digits, and reports whether there were at least fewest.
func (p *scanner) number(fewest, most int) (x int64, ok bool) {
	i := 0
	for ; i < most && i < len(p.s) && isDigit(p.s[i]); i++ {
		x = x*10 + int64(p.s[i]-'0')
	}
	p.s = p.s[i:]
	return x, i >= fewest
}

// fractionDigits is the most digits of a second that a value keeps.
const fractionDigits = 9

// fullYear reads a year of two digits as strptime does: 69 to 99 are of the 1900s, and the rest of the 2000s.
func fullYear(year int64) int64 {
	if year < 69 {
		return 2000 + year
	}
	return 1900 + year
}

// fraction reads the digits after a point as billionths.
func (p *scanner) fraction() (nanos int64) {
	weight := int64(1e8)
	for _, c := range []byte(p.while(isDigit)) {
		nanos, weight = nanos+weight*int64(c-'0'), weight/10
	}
	return nanos
}

func (p *scanner) date() (days int64, ok bool) {
	negative := p.eat('-')
	year, okYear := p.number(2, 9)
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
		if second, ok = p.number(1, 2); p.eat('.') {
			nanos = p.fraction()
		}
	}
	return (minute*60+second)*1e9 + nanos, ok && minute < 60 && second < 60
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
		if minute, ok = p.number(2, 2); ok && p.eat(':') {
			second, ok = p.number(2, 2)
		}
	}
	seconds := int(hour*3600 + minute*60 + second)
	if negative {
		seconds = -seconds
	}
	return seconds, ok && hour < 24 && minute < 60 && second < 60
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
	if p.while(isSpace); p.eatFold("epoch") {
		return Reading{Zone: time.UTC}, p.end()
	}
	if r.Days, ok = p.date(); !ok || !p.eat('T') && p.end() {
		return r, ok
	}
	if r.Nanos, ok = p.clock(); ok {
		r.Zone, ok = p.zone()
	}
	return r, ok
}

// ParseTime reads a time of day, alone or as part of a timestamp, as nanoseconds below 24 hours.
func ParseTime(s string) (nanos int64, ok bool) {
	p := scanner{s}
	p.while(isSpace)
	if nanos, ok = p.clock(); ok {
		_, ok = p.zone()
	} else {
		var r Reading
		r, ok = ParseTimestamp(s)
		nanos = r.Nanos
	}
	return nanos, ok && nanos < DayNanos
}

// Span is an interval whose parts cannot overflow while it is read.
type Span struct{ Months, Days, Nanos int128.Int }

// Interval narrows the span, and reports whether it fits.
func (s Span) Interval() (Interval, bool) {
	months, okMonths := int128.To[int32](s.Months)
	days, okDays := int128.To[int32](s.Days)
	nanos, okNanos := int128.To[int64](s.Nanos)
	return Interval{Months: months, Days: days, Nanoseconds: nanos}, okMonths && okDays && okNanos
}

// AddProduct returns sum + a*b, for sums that stay far from the ends of the range.
func AddProduct(sum int128.Int, a, b int64) int128.Int {
	product, _ := int128.Mul(int128.From(a), int128.From(b))
	sum, _ = int128.Add(sum, product)
	return sum
}

// add adds whole units and billionths of one. A fraction spills into the next smaller field.
func (s *Span) add(unit Part, whole, fraction int64) bool {
	switch size := unit.Size(); {
	case size.Months != 0:
		s.addMonths(int64(size.Months), whole, fraction)
	case size.Days != 0:
		days := int64(size.Days)
		s.Days = AddProduct(AddProduct(s.Days, whole, days), fraction*days/1e9, 1)
		s.Nanos = AddProduct(s.Nanos, fraction*days%1e9, DaySeconds)
	case size.Nanoseconds >= 1e9:
		s.Nanos = AddProduct(AddProduct(s.Nanos, whole, size.Nanoseconds), fraction, size.Nanoseconds/1e9)
	case size.Nanoseconds != 0:
		s.Nanos = AddProduct(AddProduct(s.Nanos, whole, size.Nanoseconds), fraction*size.Nanoseconds/1e9, 1)
	default:
		return false
	}
	return true
}

// ParseInterval reads amounts with units, such as "1 year 2.5 days 03:00 ago". A lone number is seconds.
func ParseInterval(text string) (s Span, ok bool) {
	p := scanner{text}
	p.while(isSpace)
	p.eat('@')
	for !p.end() {
		if ok && p.eatFold("ago") {
			return Span{int128.Neg(s.Months), int128.Neg(s.Days), int128.Neg(s.Nanos)}, p.end()
		}
		sign := int64(1)
		if p.eat('-') {
			sign = -1
		}
		whole, valid := p.number(1, 18)
		unit, fraction := Second, int64(0)
		if p.peek() == ':' {
			nanos, okClock := p.minutes()
			unit, valid = Hour, valid && okClock
			s.add(Nanosecond, sign*nanos, 0)
		} else {
			if p.eat('.') {
				fraction = p.fraction()
			}
			if !p.end() || ok {
				unit = ParsePart(p.while(isLetter))
			}
		}
		if ok = valid && s.add(unit, sign*whole, sign*fraction); !ok {
			break
		}
	}
	return s, ok
}
