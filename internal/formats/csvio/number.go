package csvio

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// The digits that each type always holds.
const (
	doubleDigits  = 15
	int64Digits   = 18
	decimalDigits = 38
)

const (
	noMark       = -1 // the scale of a short number that has no decimal mark
	groupDigits  = 3
	numberBuffer = 48 // bytes that hold most numbers, so that parsing them allocates nothing
)

// trait is a set of facts about how a number is written.
type trait uint16

const (
	marked   trait = 1 << iota // It has a decimal mark.
	floating                   // It has an exponent, or is not finite.
	rounded                    // A DOUBLE would change a digit.
	wide                       // It is past 64 bits.

	// The rest tell a number from a list such as 101,102,103 or 38,40.
	grouped      // Commas, dots or plain spaces separate its thousands.
	commaGrouped // They are commas.
	typeset      // Apostrophes or no-break spaces separate its thousands, as they do in no list.
	shortLead    // Its first group has fewer digits than the others: 1,234.
	zeroGroup    // A later group starts with a zero: 100,050.
	zeroFraction // Its fraction has several digits, and starts with a zero: 12,05.
	bothMarks    // It has both thousands and a fraction: 1,234.5.
)

// numbers describes one number, or all those of a column.
type numbers struct {
	whole, scale int // the most digits before and after the mark
	traits       trait
}

func (n *numbers) has(t trait) bool { return n.traits&t != 0 }

func (n *numbers) merge(other numbers) {
	n.whole = max(n.whole, other.whole)
	n.scale = max(n.scale, other.scale)
	n.traits |= other.traits
}

// typ returns the first type that holds every number without rounding, or nil.
func (n *numbers) typ() *column.Type {
	integers := !n.has(marked | floating)
	switch {
	case integers && !n.has(wide):
		return column.Of(column.Int64)
	case integers && n.whole <= decimalDigits:
		return column.Of(column.Int128)
	case !integers && !n.has(rounded):
		return column.Of(column.Float64)
	case !n.has(floating) && n.whole+n.scale <= decimalDigits:
		return column.DecimalOf(decimalDigits, int32(n.scale))
	}
	return nil
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func allDigits(text []byte) bool { return fileio.LeadingDigits(text) == len(text) }

// shortNumber reads the common spelling: a minus, up to 18 digits and a decimal mark.
// A leading zero makes a code such as 00501, which is no number.
func shortNumber(text []byte, mark byte) (digits int64, scale int, ok bool) {
	negative := text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > int64Digits || len(text) > 1 && text[0] == '0' && text[1] != mark {
		return 0, 0, false
	}
	scale = noMark
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == mark && scale == noMark && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		return -digits, scale, digits != 0 || scale == noMark // Only parseNumber keeps the sign of -0.0.
	}
	return digits, scale, true
}

// ungrouped returns a number without a separator of thousands that an option names, and any other text as it is.
// The last group has three digits, and those before it two or three, as in India's 12,34,567. buf takes the result.
func ungrouped(buf, text []byte, separator byte) []byte {
	sign := bytes.IndexAny(text, "123456789")
	if sign < 0 || bytes.ContainsAny(text[:sign], "0.,") {
		return text
	}
	at := sign + fileio.LeadingDigits(text[sign:])
	if at-sign > groupDigits {
		return text
	}
	buf = append(buf, text[:at]...)
	digits := 0
	for at < len(text) && text[at] == separator {
		digits = fileio.LeadingDigits(text[at+1:])
		if digits < groupDigits-1 || digits > groupDigits {
			return text
		}
		buf = append(buf, text[at+1:][:digits]...)
		at += 1 + digits
	}
	if digits != groupDigits {
		return text
	}
	return append(buf, text[at:]...)
}

// number is any spelling of a number, with its marks made plain.
type number struct {
	numbers
	text []byte // as strconv reads it
}

// groupSeparators may separate thousands.
var groupSeparators = []struct {
	text   string
	traits trait
}{
	{",", grouped | commaGrouped}, {".", grouped}, {" ", grouped},
	{"'", typeset}, {"\u00a0", typeset}, {"\u202f", typeset}, {"\u2019", typeset},
}

// parseNumber reads a number whose decimal mark is given. Its plain text goes into buf, if that is long enough.
func parseNumber(buf, text []byte, mark byte) (n number, ok bool) {
	sign, text, accounting := cutSign(text)
	n.text = buf[:0]
	if sign != 0 {
		n.text = append(n.text, sign)
	}
	word := mem.String(text)
	infinite := strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity")
	if infinite || sign == 0 && strings.EqualFold(word, "nan") {
		n.text = append(n.text, text...)
		n.traits = floating
		return n, true
	}
	n, text, ok = readWhole(n, text, mark)
	if !ok {
		return n, false
	}
	if len(text) > 0 && text[0] == mark {
		n, text = readFraction(n, text[1:])
	}
	if accounting && !n.has(marked) { // Without a decimal mark, (1) is more likely a label.
		return n, false
	}
	if n.isExponent(text) {
		isZero := !bytes.ContainsAny(n.text, "123456789")
		n.text = append(n.text, text...)
		n.traits |= floating
		value, err := strconv.ParseFloat(mem.String(n.text), 64)
		underflows := value == 0 && !isZero
		return n, err == nil && !underflows && bytes.IndexByte(text, '_') < 0
	}
	const shortestPhoneNumber = 7
	phone := sign == '+' && !n.has(marked) && n.whole >= shortestPhoneNumber
	return n, len(text) == 0 && n.whole+n.scale > 0 && !phone
}

// cutSign returns a number's sign or 0, and the rest. Accountants write a loss as (12.50) or 12.50-.
func cutSign(text []byte) (sign byte, rest []byte, accounting bool) {
	const typographicMinus = "\u2212"
	last := len(text) - 1
	switch {
	case last > 2 && text[last] == '-' && isDigit(text[0]):
		return '-', text[:last], true
	case last > 2 && text[0] == '(' && text[last] == ')' && isDigit(text[1]):
		return '-', text[1:last], true
	case text[0] == '-' || text[0] == '+':
		return text[0], text[1:], false
	case bytes.HasPrefix(text, []byte(typographicMinus)):
		return '-', text[len(typographicMinus):], false
	}
	return 0, text, false
}

// readWhole adds the digits before the decimal mark to n, and returns the text that follows them.
func readWhole(n number, text []byte, mark byte) (_ number, rest []byte, ok bool) {
	lead := fileio.LeadingDigits(text)
	n.whole = lead
	n.text = append(n.text, text[:lead]...)
	rest = text[lead:]
	if lead > 0 && text[0] == '0' {
		return n, rest, lead == 1
	}
	if lead == 0 || lead > groupDigits {
		return n, rest, true
	}
	for _, separator := range groupSeparators {
		if separator.text[0] == mark || !bytes.HasPrefix(rest, []byte(separator.text)) {
			continue
		}
		n.traits |= separator.traits
		if lead < groupDigits {
			n.traits |= shortLead
		}
		for bytes.HasPrefix(rest, []byte(separator.text)) {
			rest = rest[len(separator.text):]
			if fileio.LeadingDigits(rest) != groupDigits {
				return n, rest, false
			}
			if rest[0] == '0' {
				n.traits |= zeroGroup
			}
			n.whole += groupDigits
			n.text = append(n.text, rest[:groupDigits]...)
			rest = rest[groupDigits:]
		}
		break
	}
	return n, rest, true
}

// readFraction adds the digits after the decimal mark to n, and returns the text that follows them.
func readFraction(n number, text []byte) (_ number, rest []byte) {
	n.scale = fileio.LeadingDigits(text)
	n.text = append(n.text, '.')
	n.text = append(n.text, text[:n.scale]...)
	n.traits |= marked
	if n.has(grouped | typeset) {
		n.traits |= bothMarks
	}
	if n.scale > 1 && text[0] == '0' {
		n.traits |= zeroFraction
	}
	return n, text[n.scale:]
}

// isExponent reports whether the text after n's digits is an exponent. 12E3 is as likely a code as a number,
// so an exponent needs a mark or a sign beside it, or a small e after one digit.
func (n *number) isExponent(text []byte) bool {
	if len(text) < 2 || text[0] != 'e' && text[0] != 'E' {
		return false
	}
	return n.has(marked) || !isDigit(text[1]) || text[0] == 'e' && n.whole == 1
}

func (n *number) double() float64 {
	value, _ := strconv.ParseFloat(mem.String(n.text), 64)
	return value
}

func (n *number) exceedsInt64() bool {
	if n.whole <= int64Digits {
		return false
	}
	_, err := strconv.ParseInt(mem.String(n.text), 10, 64)
	return err != nil
}

// rounds reports whether a DOUBLE would give back other digits than these.
func (n *number) rounds() bool {
	if n.has(floating) || n.whole+n.scale <= doubleDigits {
		return false
	}
	const shortest = -1
	var buf [64]byte
	value := math.Abs(n.double())
	digits := significant(bytes.TrimLeft(n.text, "+-"))
	printsSame := func(precision int) bool {
		return bytes.Equal(significant(strconv.AppendFloat(buf[:0], value, 'f', precision, 64)), digits)
	}
	return !printsSame(n.scale) && (n.scale == 0 || !printsSame(shortest))
}

// significant drops the zeros that do not change a number.
func significant(text []byte) []byte {
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimRight(text, "0")
		text = bytes.TrimSuffix(text, []byte("."))
	}
	return bytes.TrimLeft(text, "0")
}

var powersOfTen = [doubleDigits]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// shortDouble reads a short number whose digits a DOUBLE always holds. Two exact doubles divide to the nearest double.
func shortDouble(text []byte, mark byte) (float64, bool) {
	if len(text) == 0 || len(text) > doubleDigits {
		return 0, false
	}
	digits, scale, ok := shortNumber(text, mark)
	return float64(digits) / powersOfTen[max(scale, 0)], ok
}

// shortInt reads a short number that has no mark, and that a DOUBLE holds too.
func shortInt(text []byte) (int64, bool) {
	if value, ok := fileio.ShortDigits(text); ok {
		return value, true
	}
	if len(text) == 0 || len(text) > doubleDigits {
		return 0, false
	}
	digits, scale, ok := shortNumber(text, '.')
	return digits, ok && scale == noMark
}

// parseDouble reads a number that the first pass accepted.
func parseDouble(text []byte, mark byte) (float64, bool) {
	if value, ok := shortDouble(text, mark); ok {
		return value, true
	}
	var buf [numberBuffer]byte
	n, ok := parseNumber(buf[:], text, mark)
	return n.double(), ok
}

func parseInt(text []byte, mark byte) (int64, bool) {
	if digits, scale, ok := shortNumber(text, mark); ok {
		return digits, scale == noMark
	}
	var buf [numberBuffer]byte
	n, ok := parseNumber(buf[:], text, mark)
	value, err := strconv.ParseInt(mem.String(n.text), 10, 64)
	return value, ok && err == nil
}
