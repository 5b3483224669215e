package int128

import (
	"strconv"
	"strings"
)

// Parse reads a decimal number, which may have a sign, underscores between digits, a point and an exponent.
// It returns the number times 10^scale, rounded half away from zero.
func Parse(s string, scale int) (Int, bool) {
	negative := strings.HasPrefix(s, "-")
	if negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, wholeDigits, s := digitRun(s)
	fraction, fractionDigits := "", 0
	if strings.HasPrefix(s, ".") {
		fraction, fractionDigits, s = digitRun(s[1:])
	}
	if s != "" {
		exponent, err := strconv.ParseInt(s[1:], 10, 32)
		if s[0]|0x20 != 'e' || err != nil {
			return Int{}, false
		}
		scale += int(exponent)
	}
	if wholeDigits+fractionDigits == 0 {
		return Int{}, false
	}

	// The sum is kept negative, because that side of the range is the longer one.
	var x Int
	wanted := wholeDigits + scale
	for _, run := range [...]string{whole, fraction} {
		for i := 0; i < len(run) && wanted >= 0; i++ {
			if run[i] == '_' {
				continue
			}
			digit, fits := int64(run[i]-'0'), true
			switch wanted--; {
			case wanted < 0:
				digit /= 5 // the first digit dropped only rounds
			case x.Hi == int64(x.Lo)>>63 && int64(x.Lo) > -1e17:
				x = From(int64(x.Lo) * 10)
			default:
				x, fits = Mul(x, From(10))
			}
			var ok bool
			if x, ok = Sub(x, From(digit)); !ok || !fits {
				return Int{}, false
			}
		}
	}
	x, ok := Shift(x, max(wanted, 0))
	if negative {
		return x, ok
	}
	return Neg(x), ok && x != Min
}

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
