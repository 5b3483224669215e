package chrono

import (
	"strings"
	"time"
	"unicode/utf8"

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
var digits = [utf8.RuneSelf]int{
	'd': 2, 'm': 2, 'y': 2, 'Y': 4, 'G': 4, 'H': 2, 'I': 2, 'M': 2, 'S': 2, 'g': 3, 'f': 6, 'n': 9, 'j': 3,
	'U': 2, 'W': 2, 'V': 2, 'w': 1, 'u': 1,
}

// shorthands gives the fields that stand for several others.
var shorthands = map[byte]string{
	'c': "%Y-%m-%d %H:%M:%S",
	'x': "%Y-%m-%d",
	'F': "%Y-%m-%d",
	'X': "%H:%M:%S",
	'T': "%H:%M:%S",
}

// textVerbs are the fields that are not numbers.
const textVerbs = "aAbhBpzZ"

// shortName is the length of the short name of a day or a month.
const shortName = 3

// NewLayout compiles a format such as %Y-%m-%d.
func NewLayout(format string) (layout Layout, err error) {
	rest := format
	for {
		literal, field, found := strings.Cut(rest, "%")
		d := directive{literal: literal}
		if !found {
			return append(layout, d), nil
		}
		field, d.bare = strings.CutPrefix(field, "-")
		if field != "" {
			d.verb = field[0]
		}
		expansion, isShorthand := shorthands[d.verb]
		isNumber := int(d.verb) < len(digits) && digits[d.verb] > 0
		switch {
		case d.verb == '%':
			layout = append(layout, directive{literal: literal + "%"})
		case isShorthand:
			expanded, _ := NewLayout(expansion)
			layout = append(layout, directive{literal: literal})
			layout = append(layout, expanded...)
		case isNumber || strings.IndexByte(textVerbs, d.verb) >= 0:
			layout = append(layout, d)
		default:
			return nil, errs.New(errs.Invalid, "the date format %.80q has an unknown field %%%.1s", format, field)
		}
		rest = field[1:]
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
	hour := nanos / hourNanos
	for _, d := range l {
		dst = append(dst, d.literal...)
		var x int64
		switch d.verb {
		case 'a':
			dst = append(dst, t.Weekday().String()[:shortName]...)
		case 'A':
			dst = append(dst, t.Weekday().String()...)
		case 'b', 'h':
			dst = append(dst, time.Month(month).String()[:shortName]...)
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
			x = nanos / minuteNanos % 60
		case 'S':
			x = nanos / SecondNanos % 60
		case 'g':
			x = nanos % SecondNanos / milliNanos
		case 'f':
			x = nanos % SecondNanos / MicroNanos
		case 'n':
			x = nanos % SecondNanos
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
		width := digits[d.verb]
		switch {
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
