package function

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// The fields of format and printf. Each pattern also matches an escaped or a stray opening character.
var (
	braceField = sync.OnceValue(func() *regex {
		return newRegex(&Meter{}, `\{\{|\}\}|\{(?P<arg>\d*)(?::(?:(?P<fill>[^{}])?(?P<align>[<>^]))?`+
			`(?P<flags>[-+ ]?#?0?)(?P<width>\d*)(?P<group>[,_']|t[^{}])?(?P<precision>\.\d+)?`+
			`(?P<verb>[a-zA-Z]?))?\}|[{}]`, false)
	})
	percentField = sync.OnceValue(func() *regex {
		return newRegex(&Meter{}, `%%|%(?:(?P<arg>[1-9]\d*)\$)?(?P<flags>[-+ #0]*)(?P<group>[,_']?)(?P<width>\d*)`+
			`(?P<precision>\.\d*)?(?P<length>[hlLz]*)(?P<verb>[a-zA-Z])|%`, false)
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

// maxFields bounds the fields of one format, each of which takes far more bytes than its text.
const maxFields = 1 << 16

// parseTemplate splits the format of format or printf into its fields. re is the pattern of one field.
func parseTemplate(m *Meter, re *regex, template string) (fields []field) {
	done, next := 0, 0
	source := []byte(template)
	re.each(m, source, func(match []int) {
		if len(fields) == maxFields {
			refuse("a format has more fields than the limit of %d", maxFields)
		}
		text := template[match[0]:match[1]]
		f := field{literal: template[done:match[0]], arg: -1}
		done = match[1]
		part := func(name string) string {
			var s []byte
			if g := re.re.SubexpIndex(name); g > 0 {
				s, _ = group(source, match, g)
			}
			return string(s)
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
	})
	return append(fields, field{literal: template[done:], arg: -1})
}

func fieldNumber(digits string) int {
	x, _ := strconv.ParseInt("0"+digits, 10, 32) // Too many digits give the greatest number, which is refused later.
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

func bindTemplate(syntax func() *regex) func(*call) evaluator {
	return func(c *call) evaluator {
		for i, t := range c.types {
			if t.Kind == column.Decimal || t.IsFloat() {
				c.types[i] = tDouble
			} else if !t.IsInteger() && t.Kind != column.Bool {
				c.types[i] = tText
			}
		}
		templates := compiled(c, 0, func(s string) []field {
			m := c.env.meter(c.name)
			defer m.release()
			return parseTemplate(m, syntax(), s)
		})
		return func(m *Meter, args []*vector, n int) *vector {
			template := templates(args)
			return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
				for _, f := range template(i) {
					m.Expect(int64(len(dst) + len(f.literal)))
					dst = append(dst, f.literal...)
					if f.arg >= len(args)-1 {
						refuse("the format of %s wants more than its %d arguments", c.name, len(args)-1)
					}
					if f.arg >= 0 {
						// A padded number is copied several times on its way.
						m.Expect(int64(len(dst)) + times(f.width+max(f.precision, 0), itemBytes))
						dst = f.appendValue(m, dst, args[f.arg+1], i)
					}
				}
				return dst
			})
		}
	}
}

// appendValue writes row i of v as the field asks.
func (f *field) appendValue(m *Meter, dst []byte, v *vector, i int) []byte {
	integerVerb := strings.Contains("diuxXob", f.verb)
	t := v.Type
	switch {
	case !t.IsNumeric() && (f.verb == "" || f.verb == "s"):
		var text []byte
		if t.IsBytes() {
			text = v.Bytes(i)
		} else {
			text = spell.AppendFlat(nil, v, i)
		}
		if f.precision >= 0 {
			text = text[:boundary(m, text, int64(f.precision))]
		}
		return f.appendText(m, dst, text)
	case t.Kind == column.Bool && integerVerb:
		return f.appendInteger(dst, int128.Of(column.Bit(v.Bool(i))), false)
	case t.IsInteger() && integerVerb:
		return f.appendInteger(dst, spell.StoredInteger(v, i), t.Kind == column.Int128)
	case t.IsInteger() && f.verb == "c":
		code, fits := int128.To[rune](spell.StoredInteger(v, i))
		if !fits || !utf8.ValidRune(code) {
			fail("%s is not a code point", show(v, i))
		}
		return f.appendAligned(dst, string(code), "<")
	case t.IsFloat() && strings.Contains("eEfFgG", f.verb):
		return f.appendFloat(dst, spell.FloatAt(v, i))
	}
	refuse("the format %q does not suit %s", f.verb, v.Type)
	return nil
}

// appendText is appendAligned for a text that may be long.
func (f *field) appendText(m *Meter, dst, text []byte) []byte {
	if len(text) >= utf8.UTFMax*f.width {
		return m.append(dst, text)
	}
	return f.appendAligned(dst, mem.String(text), "<")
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
	dst = append(dst, strings.Repeat(fill, before)...)
	dst = append(dst, text...)
	return append(dst, strings.Repeat(fill, missing-before)...)
}
