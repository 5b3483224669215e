package int128

import (
	"strconv"
	"strings"
)

// smallSum bounds the negative sums that can be multiplied by ten in 64 bits.
const smallSum = -1e17

// Parse reads a decimal number, which may have a sign, underscores between digits, a point and an exponent.
// It returns the number times 10^scale, rounded half away from zero.
func Parse(s string, scale int) (Int, bool) {
	negative := strings.HasPrefix(s, "-")
	if negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, wholeDigits, s := digitRun(s)
	var fraction string
	var fractionDigits int
	if strings.HasPrefix(s, ".") {
		fraction, fractionDigits, s = digitRun(s[1:])
	}
	if s != "" {
		exponent, err := strconv.ParseInt(s[1:], 10, 32)
		isExponent := s[0] == 'e' || s[0] == 'E'
		if !isExponent || err != nil {
			return Int{}, false
		}
		scale += int(exponent)
	}
	if wholeDigits+fractionDigits == 0 {
		return Int{}, false
	}

	// The sum is kept negative, because that side of the range is the longer one.
	var x Int
	wanted := wholeDigits + scale // how many more digits belong to the result
	for _, run := range [...]string{whole, fraction} {
		for i := 0; i < len(run) && wanted >= 0; i++ {
			if run[i] == '_' {
				continue
			}
			digit := int64(run[i] - '0')
			fits := true
			wanted--
			switch {
			case wanted < 0:
				digit /= 5 // The first digit that is dropped adds 1 if it is 5 or more.
			case x.Hi == int64(x.Lo)>>63 && int64(x.Lo) > smallSum:
				x = From(int64(x.Lo) * 10)
			default:
				x, fits = Mul(x, From(10))
			}
			var ok bool
			x, ok = Sub(x, From(digit))
			if !ok || !fits {
				return Int{}, false
			}
		}
	}
	// Digits that the text lacks are zeros.
	x, ok := Shift(x, max(wanted, 0))
	if negative {
		return x, ok
	}
	return Neg(x), ok && x != Min
}

// digitRun cuts the leading digits from s, with any underscores between them, and counts the digits. A byte below '0'
// wraps around in the subtraction, so one comparison tests for a digit.
func digitRun(s string) (run string, digits int, rest string) {
	i := 0
	for ; i < len(s); i++ {
		if s[i]-'0' <= 9 {
			digits++
		} else if s[i] != '_' || i == 0 || i+1 == len(s) || s[i+1]-'0' > 9 {
			break
		}
	}
	return s[:i], digits, s[i:]
}
