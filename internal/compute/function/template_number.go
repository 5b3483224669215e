package function

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// appendNumber writes a sign, a prefix such as 0x, and digits. Zeros that pad it come before the digits.
func (f *field) appendNumber(dst []byte, negative bool, prefix, digits string) []byte {
	switch {
	case negative:
		prefix = "-" + prefix
	case f.has("+"):
		prefix = "+" + prefix
	case f.has(" "):
		prefix = " " + prefix
	}
	if f.has("0") {
		digits = zeroPadded(digits, f.width-len(prefix))
	}
	return f.appendAligned(dst, prefix+digits, ">")
}

func zeroPadded(digits string, width int) string {
	return strings.Repeat("0", max(width-utf8.RuneCountInString(digits), 0)) + digits
}

// asC returns the number that C would read: cut to the field's length, and with no sign unless the verb is d or i.
func (f *field) asC(x *big.Int, huge bool) *big.Int {
	width := f.cBits
	signed := f.verb == "d" || f.verb == "i"
	switch {
	case width == 0 || width == 64 && signed:
		return x
	case width == 64 && huge:
		width = 128
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), width)
	x.Mod(x, modulus)
	if signed && x.Bit(int(width)-1) == 1 {
		x.Sub(x, modulus)
	}
	return x
}

func (f *field) appendInteger(dst []byte, value hugeint, huge bool) []byte {
	base := 10
	prefix := ""
	switch f.verb {
	case "x", "X":
		base = 16
		prefix = "0" + f.verb
	case "o":
		base = 8
		prefix = "0"
	case "b":
		base = 2
		prefix = "0b"
	}
	if base != 10 && f.group != "" {
		refuse("the format %q has no thousands to separate", f.verb)
	}
	x := f.asC(int128.Big(value), huge)
	bareZero := x.Sign() == 0 && (base == 8 || f.cBits != 0)
	if !f.has("#") || bareZero {
		prefix = ""
	}
	digits := zeroPadded(new(big.Int).Abs(x).Text(base), f.precision)
	if f.verb == "X" {
		digits = strings.ToUpper(digits)
	}
	return f.appendNumber(dst, x.Sign() < 0, prefix, f.grouped(digits))
}

func (f *field) appendFloat(dst []byte, x float64) []byte {
	digits := f.floatDigits(math.Abs(x))
	if f.verb != strings.ToLower(f.verb) {
		digits = strings.ToUpper(digits)
	}
	if !isFinite(x) {
		spaced := *f
		spaced.flags = strings.ReplaceAll(f.flags, "0", "")
		return spaced.appendNumber(dst, x < 0, "", digits)
	}
	return f.appendNumber(dst, math.Signbit(x), "", f.grouped(digits))
}

// floatDigits writes a number that is not negative.
func (f *field) floatDigits(x float64) string {
	const usualPrecision = 6
	if !isFinite(x) || f.verb == "" && f.precision < 0 {
		return string(spell.AppendFloat(nil, x, 64))
	}
	precision := f.precision
	if precision < 0 {
		precision = usualPrecision
	}
	verb := strings.ToLower(cmp.Or(f.verb, "g"))
	keepZeros := f.verb == "" || verb == "g" && f.has("#")
	if keepZeros && precision > 0 {
		return significantDigits(x, precision)
	}
	return strconv.FormatFloat(x, verb[0], precision, 64)
}

// significantDigits is the verb g, but gives a whole number a point. As in DuckDB, it keeps the zeros at the end,
// unless they end a plain fraction.
func significantDigits(x float64, count int) string {
	const leastPlainExponent = -4
	scientific := strconv.FormatFloat(x, 'e', count-1, 64)
	_, afterE, _ := strings.Cut(scientific, "e")
	exponent, _ := strconv.Atoi(afterE)
	places := count - 1 - exponent
	switch {
	case exponent < leastPlainExponent || places < 0:
		return scientific
	case exponent < 0:
		return strconv.FormatFloat(x, 'g', count, 64)
	case places == 0:
		return strconv.FormatFloat(x, 'f', 0, 64) + ".0"
	}
	return strconv.FormatFloat(x, 'f', places, 64)
}

// grouped separates the thousands of a number. Where points separate them, the fraction follows a comma.
func (f *field) grouped(number string) string {
	if f.group == "" {
		return number
	}
	rest := strings.TrimLeft(number, "0123456789")
	whole := number[:len(number)-len(rest)]
	if f.group == "." {
		rest = strings.Replace(rest, ".", ",", 1)
	}
	var out strings.Builder
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%3 == 0 {
			out.WriteString(f.group)
		}
		out.WriteByte(whole[i])
	}
	return out.String() + rest
}

func formatBytes(n int64) string {
	sign := ""
	size := uint64(n)
	if n < 0 {
		sign = "-"
		size = -size
	}
	const prefixes = " KMGTP"
	const stepBits = 10 // Each prefix is 1024 times the one before.
	switch {
	case size == 1:
		return sign + "1 byte"
	case size < 1<<stepBits:
		return fmt.Sprintf("%d bytes", n)
	default:
		unit := min((bits.Len64(size)-1)/stepBits, len(prefixes)-1)
		whole := size >> (stepBits * unit)
		rest := size >> (stepBits * (unit - 1)) % (1 << stepBits)
		tenths := rest * 10 >> stepBits
		return fmt.Sprintf("%s%d.%d %ciB", sign, whole, tenths, prefixes[unit])
	}
}
