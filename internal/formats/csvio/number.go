package csvio

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

func isDigit(c byte) bool { return c-'0' < 10 }

func allDigits(b []byte) bool {
	for _, c := range b {
		if !isDigit(c) {
			return false
		}
	}
	return true
}

// shortNumber reads the common spelling: a minus, up to 18 digits and a decimal mark. scale is -1 with no mark.
// A leading zero makes a code such as 00501, which is no number.
func shortNumber(b []byte, mark byte) (digits int64, scale int, ok bool) {
	negative := b[0] == '-'
	if negative {
		b = b[1:]
	}
	if len(b) == 0 || len(b) > 18 || len(b) > 1 && b[0] == '0' && b[1] != mark {
		return 0, 0, false
	}
	scale = -1
	for i, c := range b {
		if isDigit(c) {
			digits = digits*10 + int64(c-'0')
		} else if c == mark && scale < 0 && i > 0 && i < len(b)-1 {
			scale = len(b) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	if negative {
		return -digits, scale, digits != 0 || scale < 0 // -0.0 keeps its sign by the long way
	}
	return digits, scale, true
}

// number is any spelling of a number, with its marks made plain.
type number struct {
	text         []byte // as strconv reads it
	whole, scale int    // digits before and after the mark
	marked       bool   // it has a decimal mark
	float        bool   // it has an exponent, or is not finite
}

var groupMarks = []string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"}

// parseNumber reads a number whose decimal mark is given. Any other of groupMarks may separate thousands.
func parseNumber(buf, b []byte, mark byte) (n number, ok bool) {
	n.text = buf[:0]
	if last := len(b) - 1; last > 2 && (b[last] == '-' && isDigit(b[0]) || b[0] == '(' && b[last] == ')' && isDigit(b[1])) {
		// Accounts write a loss as (12.50) or 12.50-. Without a decimal mark, that is more likely a label.
		n, ok = parseNumber(buf, append([]byte{'-'}, bytes.TrimPrefix(b[:last], []byte{'('})...), mark)
		return n, ok && n.marked
	}
	if rest, minus := bytes.CutPrefix(b, []byte("\u2212")); minus {
		n.text, b = append(n.text, '-'), rest
	} else if b[0] == '-' || b[0] == '+' {
		n.text, b = append(n.text, b[0]), b[1:]
	}
	if word := mem.String(b); strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity") || strings.EqualFold(word, "nan") {
		n.text, n.float = append(n.text, b...), true
		return n, len(n.text) == 3 || word[0]|32 == 'i'
	}
	digits := func() int {
		count := 0
		for ; count < len(b) && isDigit(b[count]); count++ {
		}
		n.text, b = append(n.text, b[:count]...), b[count:]
		return count
	}
	zero := len(b) > 0 && b[0] == '0'
	if n.whole = digits(); zero && n.whole > 1 {
		return n, false
	}
	for _, group := range groupMarks {
		if n.whole < 1 || n.whole > 3 || zero || group[0] == mark {
			continue
		}
		for bytes.HasPrefix(b, []byte(group)) {
			if b, n.whole = b[len(group):], n.whole+3; digits() != 3 {
				return n, false
			}
		}
	}
	if n.marked = len(b) > 0 && b[0] == mark; n.marked {
		n.text, b = append(n.text, '.'), b[1:]
		n.scale = digits()
	}
	// 12E3 is as likely a code as a number, so an exponent needs a mark or a sign beside it, or a small e.
	if n.float = len(b) > 1 && b[0]|32 == 'e' && (n.marked || !isDigit(b[1]) || b[0] == 'e' && n.whole == 1); n.float {
		n.text, b = append(n.text, b...), nil
		_, err := strconv.ParseFloat(mem.String(n.text), 64)
		return n, err == nil && bytes.IndexByte(n.text, '_') < 0
	}
	phone := len(n.text) > 0 && n.text[0] == '+' && !n.marked && n.whole > 6
	return n, len(b) == 0 && n.whole+n.scale > 0 && !phone
}

func (n number) double() float64 {
	f, _ := strconv.ParseFloat(mem.String(n.text), 64)
	return f
}

// rounds reports whether a DOUBLE would give back other digits than these.
func (n number) rounds() bool {
	if n.float || n.whole+n.scale <= 15 {
		return false
	}
	var buf [64]byte
	f, text := math.Abs(n.double()), bytes.TrimLeft(n.text, "+-")
	same := func(printed []byte) bool {
		return bytes.Equal(significant(printed), significant(text))
	}
	return !same(strconv.AppendFloat(buf[:0], f, 'f', n.scale, 64)) && (n.scale == 0 || !same(strconv.AppendFloat(buf[:0], f, 'f', -1, 64)))
}

func significant(text []byte) []byte {
	if bytes.IndexByte(text, '.') >= 0 {
		text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	}
	return bytes.TrimLeft(text, "0")
}

// parseDouble reads a number that the survey accepted.
func parseDouble(b []byte, mark byte) (float64, bool) {
	// Two exact doubles divide to the nearest double.
	if digits, scale, ok := shortNumber(b, mark); ok && max(digits, -digits) < 1<<53 {
		return float64(digits) / math.Pow10(max(scale, 0)), true
	}
	var buf [48]byte
	n, ok := parseNumber(buf[:], b, mark)
	return n.double(), ok
}

func parseInt(b []byte, mark byte) (int64, bool) {
	if digits, scale, ok := shortNumber(b, mark); ok {
		return digits, scale < 0
	}
	var buf [48]byte
	n, ok := parseNumber(buf[:], b, mark)
	v, err := strconv.ParseInt(mem.String(n.text), 10, 64)
	return v, ok && err == nil
}
