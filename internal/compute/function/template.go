package function

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/internal/spell"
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

// parseTemplate splits the format of format or printf into its fields. re is the pattern of one field.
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
	checkSize(x, itemBytes)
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
					dst = append(dst, f.literal...)
					if f.arg >= len(args)-1 {
						refuse("the format of %s wants more than its %d arguments", c.name, len(args)-1)
					}
					if f.arg >= 0 {
						checkSize(int64(len(dst)-start), 1)
						dst = f.appendValue(dst, args[f.arg+1], i)
					}
				}
				return dst
			})
		}
	}
}

// appendValue writes row i of v as the field asks.
func (f *field) appendValue(dst []byte, v *vector, i int) []byte {
	integerVerb := strings.Contains("diuxXob", f.verb)
	t := v.Type
	switch {
	case !t.IsNumeric() && (f.verb == "" || f.verb == "s"):
		text := spell.AppendFlat(nil, v, i)
		if f.precision >= 0 {
			text = text[:boundary(text, int64(f.precision))]
		}
		return f.appendAligned(dst, string(text), "<")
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
