package chrono

import (
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// ParseInterval reads amounts with units, such as "1 year 2.5 days 03:00 ago". A lone number is seconds.
func ParseInterval(text string) (s Span, ok bool) {
	p := scanner{text}
	p.while(isSpace)
	p.eat('@')
	hasAmount := false
	for !p.end() {
		if hasAmount && p.eatFold("ago") {
			return Span{int128.Neg(s.Months), int128.Neg(s.Days), int128.Neg(s.Nanos)}, p.end()
		}
		if !p.amount(&s, !hasAmount) {
			return s, false
		}
		hasAmount = true
	}
	return s, hasAmount
}

// amount reads a number and its unit, or hours and minutes, and adds that to s. Only the first may lack a unit.
func (p *scanner) amount(s *Span, isFirst bool) bool {
	const maxDigits = 18 // Any number of this many digits fits 64 bits.
	sign := int64(1)
	if p.eat('-') {
		sign = -1
	}
	whole, ok := p.number(1, maxDigits)
	if p.peek() == ':' {
		nanos, okClock := p.minutes()
		s.add(Nanosecond, sign*nanos, 0)
		return ok && okClock && s.add(Hour, sign*whole, 0)
	}
	var fraction int64
	if p.eat('.') {
		fraction = p.fraction()
	}
	unit := Second
	if !p.end() || !isFirst {
		unit = ParsePart(p.while(isLetter))
	}
	return ok && s.add(unit, sign*whole, sign*fraction)
}
