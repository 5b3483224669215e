package chrono

import (
	"strings"
)

// scanner takes a text from the front. s is what is left of it.
type scanner struct{ s string }

// lowerCaseBit is the one bit in which the two cases of an ASCII letter differ.
const lowerCaseBit = 0x20

func isLetter(c byte) bool { return c|lowerCaseBit-'a' < 26 }
func isDigit(c byte) bool  { return c-'0' <= 9 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

// peek returns the next byte, or 0 at the end.
func (p *scanner) peek() byte {
	if p.s == "" {
		return 0
	}
	return p.s[0]
}

// eat takes the next byte if it is c, and reports whether it was.
func (p *scanner) eat(c byte) bool {
	if p.s == "" || p.s[0] != c {
		return false
	}
	p.s = p.s[1:]
	return true
}

// eatFold is eat for a word in either case.
func (p *scanner) eatFold(word string) bool {
	if len(p.s) < len(word) || !strings.EqualFold(p.s[:len(word)], word) {
		return false
	}
	p.s = p.s[len(word):]
	return true
}

// while takes the bytes that pass a test, and returns them.
func (p *scanner) while(test func(byte) bool) (run string) {
	i := 0
	for i < len(p.s) && test(p.s[i]) {
		i++
	}
	run = p.s[:i]
	p.s = p.s[i:]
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

// fraction reads the digits after a point as billionths.
func (p *scanner) fraction() (nanos int64) {
	weight := int64(SecondNanos / 10)
	for _, c := range []byte(p.while(isDigit)) {
		nanos += weight * int64(c-'0')
		weight /= 10
	}
	return nanos
}

// eatAny takes the next byte if it is among chars, and returns it or 0.
func (p *scanner) eatAny(chars string) byte {
	for i := range len(chars) {
		if p.eat(chars[i]) {
			return chars[i]
		}
	}
	return 0
}

func (p *scanner) skip(chars string) { p.s = strings.TrimLeft(p.s, chars) }

// countedNumber reads a run of digits, and counts them. It stops at one more than any field has.
func (p *scanner) countedNumber() (x int64, digits int) {
	before := len(p.s)
	x, _ = p.number(0, fractionDigits+1)
	return x, before - len(p.s)
}
