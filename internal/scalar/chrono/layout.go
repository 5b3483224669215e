package chrono

import (
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Layout is a compiled strftime format.
type Layout []directive

// directive is a literal text, and then a field unless verb is 0.
type directive struct {
	literal string
	verb    byte
	bare    bool // without leading zeros
}

// digits gives the width of each numeric field.
var digits = [128]int{
	'd': 2, 'm': 2, 'y': 2, 'Y': 4, 'G': 4, 'H': 2, 'I': 2, 'M': 2, 'S': 2, 'g': 3, 'f': 6, 'n': 9, 'j': 3,
	'U': 2, 'W': 2, 'V': 2, 'w': 1, 'u': 1,
}

var shorthands = map[byte]string{'c': "%Y-%m-%d %H:%M:%S", 'x': "%Y-%m-%d", 'F': "%Y-%m-%d", 'X': "%H:%M:%S", 'T': "%H:%M:%S"}

// NewLayout compiles a format such as %Y-%m-%d.
func NewLayout(format string) (layout Layout, err error) {
	for rest := format; ; rest = rest[1:] {
		var (
			d     directive
			found bool
		)
		if d.literal, rest, found = strings.Cut(rest, "%"); !found {
			return append(layout, d), nil
		}
		if rest, d.bare = strings.CutPrefix(rest, "-"); rest != "" {
			d.verb = rest[0]
		}
		switch long, short := shorthands[d.verb]; {
		case d.verb == '%':
			layout = append(layout, directive{literal: d.literal + "%"})
		case short:
			expanded, _ := NewLayout(long)
			layout = append(append(layout, directive{literal: d.literal}), expanded...)
		case d.verb < 128 && digits[d.verb] > 0 || strings.IndexByte("aAbhBpzZ", d.verb) >= 0:
			layout = append(layout, d)
		default:
			return nil, errs.New(errs.Invalid, "the date format %.80q has an unknown field %%%.1s", format, rest)
		}
	}
}

// Has reports whether the layout has any of the fields.
func (l Layout) Has(verbs string) bool {
	for _, d := range l {
		if strings.IndexByte(verbs, d.verb) >= 0 {
			return true
		}
	}
	return false
}

// Order returns the order of the layout's day, month and year. It is false unless all three are numbers that could be
// taken for each other, so also for a layout that starts with a year of four digits.
func (l Layout) Order() (Order, bool) {
	if !l.Has("d") || !l.Has("m") {
		return 0, false
	}
	for _, d := range l {
		switch d.verb {
		case 'd':
			return DayFirst, true
		case 'm':
			return MonthFirst, true
		case 'y':
			return YearFirst, true
		case 'Y':
			return 0, false
		}
	}
	return 0, false
}

// Append writes t as the clocks of its zone show it. Unless zoned, the zone has no name.
func (l Layout) Append(dst []byte, t time.Time, zoned bool) []byte {
	days, nanos := Split(t)
	year, month, day := Civil(days)
	hour := nanos / 3600e9
	for _, d := range l {
		dst = append(dst, d.literal...)
		var x int64
		switch d.verb {
		case 'a':
			dst = append(dst, t.Weekday().String()[:3]...)
		case 'A':
			dst = append(dst, t.Weekday().String()...)
		case 'b', 'h':
			dst = append(dst, time.Month(month).String()[:3]...)
		case 'B':
			dst = append(dst, time.Month(month).String()...)
		case 'p':
			dst = append(dst, "AP"[hour/12], 'M')
		case 'z':
			dst = appendOffset(dst, t)
		case 'Z':
			if zoned {
				dst = append(dst, t.Location().String()...)
			}
		case 'd':
			x = day
		case 'm':
			x = month
		case 'y':
			x = max(year, -year) % 100
		case 'Y':
			x = year
		case 'G':
			x = ISOYear.OfDate(days)
		case 'H':
			x = hour
		case 'I':
			x = (hour+11)%12 + 1
		case 'M':
			x = nanos / 60e9 % 60
		case 'S':
			x = nanos / 1e9 % 60
		case 'g':
			x = nanos % 1e9 / 1e6
		case 'f':
			x = nanos % 1e9 / 1e3
		case 'n':
			x = nanos % 1e9
		case 'j':
			x = days - Days(year, 1, 0)
		case 'U':
			x = (days - Days(year, 1, 1) + 7 - (weekday(days)+1)%7) / 7
		case 'W':
			x = (days - Days(year, 1, 1) + 7 - weekday(days)) / 7
		case 'V':
			x = Week.OfDate(days)
		case 'w':
			x = (weekday(days) + 1) % 7
		case 'u':
			x = weekday(days) + 1
		}
		switch width := digits[d.verb]; {
		case width == 0:
		case x < 0:
			dst = appendPadded(append(dst, '-'), -x, 1)
		case d.bare:
			dst = appendPadded(dst, x, 1)
		default:
			dst = appendPadded(dst, x, width)
		}
	}
	return dst
}

// fields holds what was read, under the letter of each field.
type fields struct {
	values [64]int64
	seen   uint64
}

func (f *fields) set(verb byte, x int64) { f.values[verb&63], f.seen = x, f.seen|1<<(verb&63) }
func (f *fields) has(verb byte) bool     { return f.seen>>(verb&63)&1 != 0 }

func (f *fields) get(verb byte, otherwise int64) int64 {
	if f.has(verb) {
		return f.values[verb&63]
	}
	return otherwise
}

// name reads the name of one of count things, whole or as its first three letters.
func (p *scanner) name(count int, of func(int) string, short bool) (int64, bool) {
	for i := range count {
		if name := of(i); short && p.eatFold(name[:3]) || !short && p.eatFold(name) {
			return int64(i), true
		}
	}
	return 0, false
}

// Parse reads a text in this layout. What the layout lacks is taken from 1900-01-01 00:00.
func (l Layout) Parse(text string) (r Reading, ok bool) {
	p, f := scanner{text}, fields{}
	p.while(isSpace)
	for _, d := range l {
		for i := 0; i < len(d.literal); i++ {
			if !isSpace(d.literal[i]) {
				ok = p.eat(d.literal[i])
			} else {
				ok = p.while(isSpace) != "" || i > 0 && isSpace(d.literal[i-1])
			}
			if !ok {
				return r, false
			}
		}
		var x int64
		switch before := len(p.s); d.verb {
		case 0:
			continue
		case 'a', 'A':
			_, ok = p.name(7, func(i int) string { return time.Weekday(i).String() }, d.verb == 'a')
		case 'b', 'h', 'B':
			x, ok = p.name(12, func(i int) string { return time.Month(i + 1).String() }, d.verb != 'B')
			f.set('m', x+1)
		case 'p':
			x, ok = p.name(2, func(i int) string { return "AMPM"[2*i:][:2] }, false)
		case 'z':
			offset := 0
			if ok = p.eat('Z'); !ok {
				offset, ok = p.offset()
			}
			r.Zone = time.FixedZone("", offset)
		case 'Z':
			var err error
			r.Zone, err = Zone(p.while(func(c byte) bool {
				return isLetter(c) || isDigit(c) || strings.IndexByte("_/+-:", c) >= 0
			}))
			ok = err == nil && len(p.s) < before
		case 'g', 'f', 'n':
			x, ok = p.number(1, digits[d.verb])
			for range fractionDigits - (before - len(p.s)) {
				x *= 10
			}
			f.set('n', x)
		default:
			x, ok = p.number(1, digits[d.verb])
		}
		if f.set(d.verb, x); !ok {
			return r, false
		}
	}
	var okDate, okClock bool
	r.Days, okDate = f.date()
	r.Nanos, okClock = f.clock()
	return r, okDate && okClock && p.end()
}

func (f *fields) date() (int64, bool) {
	year := f.get('Y', 1900)
	if f.has('y') {
		year = fullYear(f.get('y', 0))
	}
	fromMonday, newYear := f.get('u', (f.get('w', 1)+6)%7+1)-1, Days(year, 1, 1)
	okWeek := 0 <= fromMonday && fromMonday < 7 && f.get('w', 0) < 7 && max(f.get('U', 0), f.get('W', 0), f.get('V', 0)) <= 53
	switch {
	case f.has('m') || f.has('d'):
	case f.has('j'):
		days := newYear + f.get('j', 0) - 1
		return days, newYear <= days && days < Days(year+1, 1, 1)
	case f.has('V') || f.has('G'):
		return isoYearStart(f.get('G', year)) + (f.get('V', 1)-1)*7 + fromMonday, okWeek && f.get('V', 1) > 0
	case f.has('W'):
		return newYear + 6 - weekday(newYear+6) + (f.get('W', 0)-1)*7 + fromMonday, okWeek
	case f.has('U'):
		return newYear + 6 - weekday(newYear) + (f.get('U', 0)-1)*7 + f.get('w', f.get('u', 0))%7, okWeek
	}
	return ValidDate(year, f.get('m', 1), f.get('d', 1))
}

func (f *fields) clock() (int64, bool) {
	hour, minute, second := f.get('I', f.get('H', 0)), f.get('M', 0), f.get('S', 0)
	ok := hour < 24 && minute < 60 && second < 60 && (!f.has('I') || 1 <= hour && hour <= 12)
	if f.has('p') {
		hour, ok = hour%12+12*f.get('p', 0), ok && hour <= 12
	}
	return (hour*3600+minute*60+second)*1e9 + f.get('n', 0), ok
}
