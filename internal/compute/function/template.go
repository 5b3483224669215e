package function

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// The fields of format and printf. Each pattern also matches an escaped or a stray opening character.
var (
	braceField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\{\{|\}\}|\{(?P<arg>\d*)(?::(?:(?P<fill>[^{}])?(?P<align>[<>^]))?(?P<flags>[-+ ]?#?0?)` +
			`(?P<width>\d*)(?P<group>[,_']|t[^{}])?(?P<precision>\.\d+)?(?P<verb>[a-zA-Z]?))?\}|[{}]`)
	})
	percentField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`%%|%(?:(?P<arg>[1-9]\d*)\$)?(?P<flags>[-+ #0]*)(?P<group>[,_']?)(?P<width>\d*)` +
			`(?P<precision>\.\d*)?(?P<length>[hlLz]*)(?P<verb>[a-zA-Z])|%`)
	})
)

// field is a literal text, and then an argument to write unless arg is negative.
type field struct {
	literal   string
	arg       int
	width     int
	precision int // negative if none is given
	fill      string
	align     string
	flags     string
	group     string // what separates the thousands
	verb      string
	cBits     uint // the width of the C integer that printf reads, and 0 for format
}

func (f *field) has(flag string) bool { return strings.Contains(f.flags, flag) }

func parseTemplate(re *regexp.Regexp, template string) (fields []field) {
	done, next := 0, 0
	for _, match := range allMatches(re, template) {
		text := template[match[0]:match[1]]
		f := field{literal: template[done:match[0]], arg: -1}
		done = match[1]
		part := func(name string) (s string) {
			if g := re.SubexpIndex(name); g > 0 {
				s, _ = group(template, match, g)
			}
			return s
		}
		switch {
		case len(text) == 1:
			refuse("the format %.80q has a faulty field at %q", template, text)
		case text[0] == text[1]:
			f.literal += text[:1]
		default:
			f.arg = next
			next++
			f.read(part)
			if text[0] == '%' {
				f.readAsC(part)
			}
		}
		fields = append(fields, f)
	}
	return append(fields, field{literal: template[done:], arg: -1})
}

func fieldNumber(digits string) int {
	x, _ := strconv.ParseInt("0"+digits, 10, 32) // Too many digits give the greatest number, which checkSize refuses.
	checkSize(x, 16)
	return int(x)
}

// read takes in the parts that both kinds of field have.
func (f *field) read(part func(name string) string) {
	f.width = fieldNumber(part("width"))
	f.fill = part("fill")
	f.align = part("align")
	f.flags = part("flags")
	f.group = strings.TrimPrefix(part("group"), "t")
	f.verb = part("verb")
	if part("arg") != "" {
		f.arg = fieldNumber(part("arg"))
	}
	f.precision = -1
	if digits, given := strings.CutPrefix(part("precision"), "."); given {
		f.precision = fieldNumber(digits)
	}
}

// readAsC adjusts a field for what printf does in its own way.
func (f *field) readAsC(part func(name string) string) {
	if part("arg") != "" {
		f.arg-- // printf counts from 1.
	}
	f.align = ">"
	if f.has("-") {
		f.align = "<"
		f.flags = strings.ReplaceAll(f.flags, "0", "")
	}
	if part("precision") == "." && (f.verb == "d" || f.verb == "i") {
		f.group = "."
	}
	switch part("length") {
	case "hh":
		f.cBits = 8
	case "h":
		f.cBits = 16
	default:
		f.cBits = 64
	}
}

func bindTemplate(syntax func() *regexp.Regexp) func(*call) evaluator {
	return func(c *call) evaluator {
		for i, t := range c.types {
			if t.Kind == column.Decimal || t.IsFloat() {
				c.types[i] = tDouble
			} else if !t.IsInteger() && t.Kind != column.Bool {
				c.types[i] = tText
			}
		}
		templates := compiled(c, 0, func(s string) []field { return parseTemplate(syntax(), s) })
		return func(args []*vector, n int) *vector {
			template := templates(args)
			return appendRows(tText, args, allValid(args, n), n, func(dst []byte, i int) []byte {
				start := len(dst)
				for _, f := range template(i) {
					if dst = append(dst, f.literal...); f.arg >= len(args)-1 {
						refuse("the format of %s wants more than its %d arguments", c.name, len(args)-1)
					} else if f.arg >= 0 {
						checkSize(int64(len(dst)-start), 1)
						dst = f.appendValue(dst, args[f.arg+1], i)
					}
				}
				return dst
			})
		}
	}
}

func (f *field) appendValue(dst []byte, v *vector, i int) []byte {
	integerVerb := strings.Contains("diuxXob", f.verb)
	switch t := v.Type; {
	case !t.IsNumeric() && (f.verb == "" || f.verb == "s"):
		text := appendFlat(nil, v, i)
		if f.precision >= 0 {
			text = text[:boundary(text, int64(f.precision))]
		}
		return f.appendAligned(dst, string(text), "<")
	case t.Kind == column.Bool && integerVerb:
		return f.appendInteger(dst, int128.Of(column.Bit(v.Bool(i))), false)
	case t.IsInteger() && integerVerb:
		return f.appendInteger(dst, storedInteger(v, i), t.Kind == column.Int128)
	case t.IsInteger() && f.verb == "c":
		code, fits := int128.To[rune](storedInteger(v, i))
		if !fits || !utf8.ValidRune(code) {
			fail("%s is not a code point", show(v, i))
		}
		return f.appendAligned(dst, string(code), "<")
	case t.IsFloat() && strings.Contains("eEfFgG", f.verb):
		return f.appendFloat(dst, floatAt(v, i))
	}
	refuse("the format %q does not suit %s", f.verb, v.Type)
	return nil
}

// appendAligned pads a text to the field's width.
func (f *field) appendAligned(dst []byte, text, usualAlign string) []byte {
	missing := max(f.width-utf8.RuneCountInString(text), 0)
	before := 0
	switch cmp.Or(f.align, usualAlign) {
	case ">":
		before = missing
	case "^":
		before = missing / 2
	}
	fill := cmp.Or(f.fill, " ")
	return append(dst, strings.Repeat(fill, before)+text+strings.Repeat(fill, missing-before)...)
}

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
	base, prefix := 10, ""
	switch f.verb {
	case "x", "X":
		base, prefix = 16, "0"+f.verb
	case "o":
		base, prefix = 8, "0"
	case "b":
		base, prefix = 2, "0b"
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
		return string(appendFloat(nil, x, 64))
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
	sign, size := "", uint64(n)
	if n < 0 {
		sign, size = "-", -size
	}
	switch unit := min((bits.Len64(size)-1)/10, 5); {
	case size == 1:
		return sign + "1 byte"
	case size < 1024:
		return fmt.Sprintf("%d bytes", n)
	default:
		return fmt.Sprintf("%s%d.%d %ciB", sign, size>>(10*unit), size>>(10*unit-10)%1024*10/1024, " KMGTP"[unit])
	}
}
