package function

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// maxPattern bounds the text of a pattern. Matching takes time in proportion to it.
const maxPattern = 1 << 20

func checkPatternLength(kind, pattern string) {
	if len(pattern) > maxPattern {
		refuse("%s of %d bytes is past the limit of %d", kind, len(pattern), maxPattern)
	}
}

// regexCompiler returns what compiles a pattern under the options in argument i, if there is one. With whole set, it
// prefers the longest match, so that a match of the whole text is not missed.
func regexCompiler(c *call, i int, whole bool) func(string) *regex {
	var fold, dotAll string // the flags that go in front of the pattern
	literal := false
	for _, letter := range option(c, i, "") {
		switch letter {
		case 'c':
			fold = ""
		case 'i':
			fold = "(?i)"
		case 'l':
			literal = true
		case 'm', 'n', 'p':
			dotAll = ""
		case 's':
			dotAll = "(?s)"
		case ' ', '\t', '\n':
		default:
			ownOption := letter == 'g' && c.name == "regexp_replace" || letter == 'k' && c.name == "regexp_extract"
			if !ownOption {
				refuse("%s has no option %q", c.name, letter)
			}
		}
	}
	return func(pattern string) *regex {
		checkPatternLength("a regular expression", pattern)
		if literal {
			pattern = regexp.QuoteMeta(pattern)
		}
		m := c.env.meter(c.name)
		defer m.release()
		return newRegex(m, fold+dotAll+pattern, whole)
	}
}

func bindRegexTest(whole bool) func(*call) evaluator {
	return func(c *call) evaluator {
		patterns := compiled(c, 1, regexCompiler(c, 2, whole))
		return func(m *Meter, args []*vector, n int) *vector {
			pattern := patterns(args)
			return strictRows(m, tBool, args, n, func(i int) (bool, bool) {
				s := args[0].Bytes(i)
				if !whole {
					return pattern(i).matches(m, s), true
				}
				span := pattern(i).find(m, s, 0, false)
				return span != nil && span[0] == 0 && span[1] == len(s), true
			})
		}
	}
}

// group returns a group of a match, and whether it took part.
func group(s []byte, match []int, g int) ([]byte, bool) {
	if 2*g >= len(match) || match[2*g] < 0 {
		return nil, false
	}
	return s[match[2*g]:match[2*g+1]], true
}

func bindRegexReplace(c *call) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	global := strings.Contains(option(c, 3, ""), "g")
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return appendRows(m, tText, allValid(args, n), n, func(dst []byte, i int) []byte {
			s := args[0].Bytes(i)
			done := 0 // the bytes of s that have been dealt with
			replace := func(match []int) {
				dst = m.append(dst, s[done:match[0]])
				dst = appendRewrite(m, dst, args[2].Bytes(i), s, match)
				done = match[1]
			}
			if global {
				pattern(i).each(m, s, replace)
			} else if match := pattern(i).find(m, s, 0, true); match != nil {
				replace(match)
			}
			return m.append(dst, s[done:])
		})
	}
}

// appendRewrite writes a replacement, in which \0 to \9 stand for groups.
func appendRewrite(m *Meter, dst, rewrite, s []byte, match []int) []byte {
	for {
		m.step(itemWork)
		plain, rest, escaped := bytes.Cut(rewrite, []byte(`\`))
		dst = m.append(dst, plain)
		switch {
		case !escaped:
			return dst
		case len(rest) > 0 && rest[0] == '\\':
			dst = append(dst, '\\')
		case len(rest) == 0 || !isDigit(rest[0]) || 2*int(rest[0]-'0') >= len(match):
			refuse("a backslash in a replacement must come before another, " +
				"or before the number of a group of the pattern")
		default:
			text, _ := group(s, match, int(rest[0]-'0'))
			dst = m.append(dst, text)
		}
		rewrite = rest[1:]
	}
}

// regexExtracts returns the overloads of regexp_extract. Its third argument is a group, options or a list of names.
func regexExtracts() []overload {
	return slices.Concat(
		sig(bindRegexExtract, tText, tText, tText, tInt32, tText).upTo(2),
		[]overload{sig(bindRegexExtract, tText, tText, tText, tText)},
		sig(bindRegexStruct, nil, tText, tText, tTexts, tText).upTo(3))
}

func bindRegexExtract(c *call) evaluator {
	g, optionsAt := 0, 2
	if len(c.args) > 2 && !isText(c.types[2]) {
		g = int(option(c, 2, int32(0)))
		optionsAt = 3
	}
	if g < 0 || g > 9 {
		refuse("the group of regexp_extract must be from 0 to 9")
	}
	patterns := compiled(c, 1, regexCompiler(c, optionsAt, false))
	keepUnmatched := strings.Contains(option(c, optionsAt, ""), "k")
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return substrings(m, args, n, func(i int, value []byte) (lo, hi int) {
			match := pattern(i).find(m, value, 0, true)
			switch {
			case 2*g >= len(match) && keepUnmatched:
				return 0, len(value)
			case 2*g < len(match) && match[2*g] >= 0:
				return match[2*g], match[2*g+1]
			}
			return 0, 0
		})
	}
}

func bindRegexStruct(c *call) evaluator {
	if strings.Contains(option(c, 3, ""), "k") {
		refuse("regexp_extract with a list of names has no option 'k'")
	}
	names := fixedTexts(c, 2)
	c.result = structOf(mapped(names, textField))
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return buildRows(m, c.result, args, n, func(b *column.Builder, i int) {
			if re := pattern(i).re; re.NumSubexp() < len(names) {
				refuse("the pattern has %d groups for %d names", re.NumSubexp(), len(names))
			}
			match := pattern(i).find(m, args[0].Bytes(i), 0, true)
			for f := range len(names) {
				text, _ := group(args[0].Bytes(i), match, f+1)
				m.Keep(int64(itemBytes + len(text)))
				b.Kid(f).AppendBytes(text)
			}
			b.EndRow()
		})
	}
}

func bindRegexExtractAll(c *call) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return buildRows(m, tTexts, args, n, func(b *column.Builder, i int) {
			s := args[0].Bytes(i)
			g := 0
			if len(args) > 2 {
				g = int(column.At[int32](args[2], i))
			}
			if g >= 0 {
				pattern(i).each(m, s, func(match []int) { appendGroup(m, b.Kid(0), s, match, g) })
			}
			b.EndRow()
		})
	}
}

// appendGroup appends a group of a match, which is null if it took no part.
func appendGroup(m *Meter, b *column.Builder, s []byte, match []int, g int) {
	if 2*g >= len(match) {
		refuse("the pattern has no group %d", g)
	}
	text, tookPart := group(s, match, g)
	m.Keep(int64(itemBytes + len(text)))
	if tookPart {
		b.AppendBytes(text)
	} else {
		b.AppendNull()
	}
}

func bindRegexSplit(c *call) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, 2, false))
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return textListRows(m, allValid(args, n), n, func(out *textLists, i int) {
			s := args[0].Bytes(i)
			done := 0
			pattern(i).each(m, s, func(match []int) {
				if match[1] > 0 && match[0] < len(s) {
					out.add(s[done:match[0]])
					done = match[1]
				}
			})
			out.add(s[done:])
		})
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func regexEscape(s string) string { return string(appendEscaped(nil, []byte(s))) }

// appendEscaped writes a pattern that matches s itself.
func appendEscaped(dst, s []byte) []byte {
	for _, c := range s {
		switch {
		case c == 0:
			dst = append(dst, `\x00`...)
		case c < utf8.RuneSelf && c != '_' && !unicode.IsLetter(rune(c)) && !isDigit(c):
			dst = append(dst, '\\', c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}
