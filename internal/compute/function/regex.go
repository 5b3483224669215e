package function

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// maxPattern bounds a regular expression's text. Matching takes time in proportion to it.
const maxPattern = 1 << 20

// regexCompiler returns what compiles a pattern under the options in argument i, if there is one. With whole set, it
// prefers the longest match, so that a match of the whole text is not missed.
func regexCompiler(c *call, i int, whole bool) func(string) *regexp.Regexp {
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
	return func(pattern string) *regexp.Regexp {
		if len(pattern) > maxPattern {
			refuse("a regular expression of %d bytes is past the limit of %d", len(pattern), maxPattern)
		}
		if literal {
			pattern = regexp.QuoteMeta(pattern)
		}
		re := must(regexp.Compile(fold + dotAll + pattern))
		if whole {
			re.Longest()
		}
		return re
	}
}

// regexRows applies f to the text in argument 0 and the pattern in argument 1.
func regexRows[R any](c *call, options int, whole bool, f func(*regexp.Regexp, string) R) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, options, whole))
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return strictRows(c.result, args, n, func(i int) (R, bool) { return f(pattern(i), args[0].Text(i)), true })
	}
}

func bindRegexTest(whole bool) func(*call) evaluator {
	return func(c *call) evaluator {
		if !whole {
			return regexRows(c, 2, false, (*regexp.Regexp).MatchString)
		}
		return regexRows(c, 2, true, func(re *regexp.Regexp, s string) bool {
			span := re.FindStringIndex(s)
			return span != nil && span[0] == 0 && span[1] == len(s)
		})
	}
}

// maxMatches bounds the matches in one value, each of which takes tens of bytes to hold.
const maxMatches = 1 << 22

// allMatches returns the bounds of each match and of its groups. A match with many groups counts as several.
func allMatches(re *regexp.Regexp, s string) [][]int {
	limit := maxMatches / (1 + re.NumSubexp()/4)
	matches := re.FindAllStringSubmatchIndex(s, limit+1)
	if len(matches) > limit {
		refuse("one value has more matches than the limit of %d", limit)
	}
	return matches
}

// group returns a group of a match, and whether it took part.
func group(s string, match []int, g int) (string, bool) {
	if 2*g >= len(match) || match[2*g] < 0 {
		return "", false
	}
	return s[match[2*g]:match[2*g+1]], true
}

func bindRegexReplace(c *call) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	global := strings.Contains(option(c, 3, ""), "g")
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return appendRows(tText, args, allValid(args, n), n, func(dst []byte, i int) []byte {
			re := pattern(i)
			s := args[0].Text(i)
			start := len(dst)
			done := 0 // the bytes of s that have been dealt with
			var matches [][]int
			if global {
				matches = allMatches(re, s)
			} else if match := re.FindStringSubmatchIndex(s); match != nil {
				matches = [][]int{match}
			}
			for _, match := range matches {
				dst = append(dst, s[done:match[0]]...)
				dst = appendRewrite(dst, args[2].Text(i), s, match, start+len(s))
				done = match[1]
			}
			return append(dst, s[done:]...)
		})
	}
}

// appendRewrite writes a replacement, in which \0 to \9 stand for groups. Bytes past free count as growth.
func appendRewrite(dst []byte, rewrite, s string, match []int, free int) []byte {
	for {
		plain, rest, escaped := strings.Cut(rewrite, `\`)
		dst = append(dst, plain...)
		checkSize(int64(len(dst)-free), 1)
		switch {
		case !escaped:
			return dst
		case strings.HasPrefix(rest, `\`):
			dst = append(dst, '\\')
		case rest == "" || !isDigit(rest[0]) || 2*int(rest[0]-'0') >= len(match):
			refuse("a backslash in a replacement must come before another, " +
				"or before the number of a group of the pattern")
		default:
			text, _ := group(s, match, int(rest[0]-'0'))
			dst = append(dst, text...)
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
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return substrings(args, n, func(i int, value []byte) (lo, hi int) {
			match := pattern(i).FindSubmatchIndex(value)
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
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		m := growthMeter{args: args}
		return buildRows(c.result, args, n, func(b *column.Builder, i int) {
			if re := pattern(i); re.NumSubexp() < len(names) {
				refuse("the pattern has %d groups for %d names", re.NumSubexp(), len(names))
			}
			match := pattern(i).FindStringSubmatchIndex(args[0].Text(i))
			for f := range len(names) {
				text, _ := group(args[0].Text(i), match, f+1)
				m.add(len(text))
				b.Kid(f).AppendString(text)
			}
			b.EndRow()
		})
	}
}

func bindRegexExtractAll(c *call) evaluator {
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		m := growthMeter{args: args}
		return buildRows(tTexts, args, n, func(b *column.Builder, i int) {
			re := pattern(i)
			s := args[0].Text(i)
			g := 0
			if len(args) > 2 {
				g = int(column.At[int32](args[2], i))
			}
			for _, match := range allMatches(re, s) {
				if g > re.NumSubexp() {
					refuse("the pattern has no group %d", g)
				}
				if g < 0 {
					break
				}
				if text, ok := group(s, match, g); ok {
					m.add(len(text))
					b.Kid(0).AppendString(text)
				} else {
					b.Kid(0).AppendNull()
				}
			}
			b.EndRow()
		})
	}
}

func bindRegexSplit(c *call) evaluator { return regexRows(c, 2, false, regexSplit) }

func regexSplit(re *regexp.Regexp, s string) (parts []string) {
	done := 0
	for _, match := range allMatches(re, s) {
		if match[1] > 0 && match[0] < len(s) {
			parts = append(parts, s[done:match[0]])
			done = match[1]
		}
	}
	return append(parts, s[done:])
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func regexEscape(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		switch {
		case c == 0:
			out = append(out, `\x00`...)
		case c < utf8.RuneSelf && c != '_' && !unicode.IsLetter(rune(c)) && !isDigit(c):
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}
