package function

import (
	"cmp"
	"fmt"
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
			`(?P<width>\d*)(?P<group>[,_]?)(?P<precision>\.\d+)?(?P<verb>[a-zA-Z]?))?\}|[{}]`)
	})
	percentField = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`%%|%(?:(?P<arg>\d+)\$)?(?P<flags>[-+ #0]*)(?P<group>[,_]?)(?P<width>\d*)(?P<precision>\.\d*)?` +
			`[hlLz]*(?P<verb>[a-zA-Z])|%`)
	})
)

// field is a literal text, and then an argument to write unless arg is negative.
type field struct {
	literal                         string
	arg, width, precision           int
	fill, align, flags, group, verb string
}

func parseTemplate(re *regexp.Regexp, template string) (fields []field) {
	done, next := 0, 0
	for _, match := range allMatches(re, template) {
		text, f := template[match[0]:match[1]], field{literal: template[done:match[0]], arg: -1, precision: -1}
		named := func(name string) (s string) {
			if g := re.SubexpIndex(name); g > 0 {
				s, _ = group(template, match, g)
			}
			return s
		}
		number := func(digits string) int {
			x, _ := strconv.ParseInt("0"+digits, 10, 32)
			checkSize(x, 16)
			return int(x)
		}
		switch done = match[1]; {
		case len(text) == 1:
			refuse("the format %.80q has a faulty field at %q", template, text)
		case text[0] == text[1]:
			f.literal += text[:1]
		default:
			f.arg, f.width, f.fill, f.align = next, number(named("width")), named("fill"), named("align")
			f.flags, f.group, f.verb = named("flags"), named("group"), named("verb")
			if next++; named("arg") != "" {
				f.arg = number(named("arg"))
			}
			if named("precision") != "" {
				f.precision = number(named("precision")[1:])
			}
			if text[0] == '%' {
				if f.align = ">"; strings.Contains(f.flags, "-") {
					f.align = "<"
				} else if strings.Contains(f.flags, "0") {
					f.align = ""
				}
				if named("arg") != "" {
					f.arg = max(f.arg-1, 0)
				}
			}
		}
		fields = append(fields, f)
	}
	return append(fields, field{literal: template[done:], arg: -1})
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
	sign, body, align := "", "", ">"
	switch t := v.Type; {
	case t.Kind == column.Bool && f.verb == "d":
		body = strconv.Itoa(int(column.Bit(v.Bool(i))))
	case !t.IsNumeric() && (f.verb == "" || f.verb == "s"):
		text := appendFlat(nil, v, i)
		if f.precision >= 0 {
			text = text[:boundary(text, int64(f.precision))]
		}
		body, align = string(text), "<"
	case t.IsInteger() && f.verb == "c":
		body, align = string(rune(storedInteger(v, i).Lo)), "<"
	case t.IsInteger() && strings.Contains("diuxXob", f.verb):
		verb := cmp.Or(strings.Trim(f.verb, "iu"), "d")
		sign, body = f.split(fmt.Sprintf("%"+strings.Trim(f.flags, "-+ 0")+".*"+verb, max(f.precision, 1),
			int128.Big(storedInteger(v, i))))
	case t.IsFloat() && strings.Contains("eEfFgG", f.verb):
		sign, body = f.split(f.float(floatAt(v, i)))
	default:
		refuse("the format %q does not suit %s", f.verb, t)
	}
	missing := max(f.width-len(sign)-utf8.RuneCountInString(body), 0)
	if f.align == "" && strings.Contains(f.flags, "0") {
		return append(append(append(dst, sign...), strings.Repeat("0", missing)...), body...)
	}
	fill, before := cmp.Or(f.fill, " "), map[string]int{">": missing, "^": missing / 2}[cmp.Or(f.align, align)]
	return append(dst, strings.Repeat(fill, before)+sign+body+strings.Repeat(fill, missing-before)...)
}

func (f *field) float(x float64) string {
	if !isFinite(x) || f.verb == "" && f.precision < 0 {
		return string(appendFloat(nil, x, 64))
	}
	precision := f.precision
	if precision < 0 {
		precision = 6
	}
	return strconv.FormatFloat(x, strings.Replace(cmp.Or(f.verb, "g"), "F", "f", 1)[0], precision, 64)
}

// split parts a number from its sign, and groups its thousands.
func (f *field) split(number string) (sign, body string) {
	body, negative := strings.CutPrefix(number, "-")
	switch {
	case negative:
		sign = "-"
	case strings.Contains(f.flags, "+"):
		sign = "+"
	case strings.Contains(f.flags, " "):
		sign = " "
	}
	if f.group == "" {
		return sign, body
	}
	var grouped strings.Builder
	digits := len(body) - len(strings.TrimLeft(body, "0123456789"))
	for i := range len(body) {
		if i > 0 && i < digits && (digits-i)%3 == 0 {
			grouped.WriteString(f.group)
		}
		grouped.WriteByte(body[i])
	}
	return sign, grouped.String()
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
