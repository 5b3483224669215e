package function

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// maxPattern bounds a regular expression's text. Matching takes time in proportion to it.
const maxPattern = 1 << 20

// regexCompiler reads the options in argument i, if there is one.
func regexCompiler(c *call, i int, whole bool) func(string) *regexp.Regexp {
	fold, dotAll, literal := "", "", false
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
	patterns, global := compiled(c, 1, regexCompiler(c, 3, false)), strings.Contains(option(c, 3, ""), "g")
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return appendRows(tText, args, allValid(args, n), n, func(dst []byte, i int) []byte {
			re, s, start, done := pattern(i), args[0].Text(i), len(dst), 0
			var matches [][]int
			if global {
				matches = allMatches(re, s)
			} else if match := re.FindStringSubmatchIndex(s); match != nil {
				matches = [][]int{match}
			}
			for _, match := range matches {
				dst = append(dst, s[done:match[0]]...)
				dst, done = appendRewrite(dst, args[2].Text(i), s, match, start+len(s)), match[1]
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
		switch checkSize(int64(len(dst)-free), 1); {
		case !escaped:
			return dst
		case strings.HasPrefix(rest, `\`):
			dst = append(dst, '\\')
		case rest == "" || rest[0]-'0' > 9 || 2*int(rest[0]-'0') >= len(match):
			refuse(`a backslash in a replacement must come before another, or before the number of a group of the pattern`)
		default:
			text, _ := group(s, match, int(rest[0]-'0'))
			dst = append(dst, text...)
		}
		rewrite = rest[1:]
	}
}

func bindRegexExtract(c *call) evaluator {
	g, optionsAt := 0, 2
	if len(c.args) > 2 && !isText(c.types[2]) {
		g, optionsAt = int(option(c, 2, int32(0))), 3
	}
	if g < 0 || g > 9 {
		refuse("the group of regexp_extract must be from 0 to 9")
	}
	patterns := compiled(c, 1, regexCompiler(c, optionsAt, false))
	keepUnmatched := strings.Contains(option(c, optionsAt, ""), "k")
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return views(args, n, func(i int, value []byte) (lo, hi int) {
			switch match := pattern(i).FindSubmatchIndex(value); {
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
	c.result = structOf(mapped(names, func(name string) column.Field { return column.Field{Name: name, Type: tText} }))
	patterns := compiled(c, 1, regexCompiler(c, 3, false))
	return func(args []*vector, n int) *vector {
		pattern, m := patterns(args), meter{args: args}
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
		pattern, m := patterns(args), meter{args: args}
		return buildRows(tTexts, args, n, func(b *column.Builder, i int) {
			re, s, g := pattern(i), args[0].Text(i), 0
			if len(args) > 2 {
				g = int(column.At[int32](args[2], i))
			}
			for _, match := range allMatches(re, s) {
				if g > re.NumSubexp() {
					refuse("the pattern has no group %d", g)
				} else if g < 0 {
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

// buildRows makes nested values: f appends each row in which no argument is null.
func buildRows(t *typ, args []*vector, n int, f func(b *column.Builder, i int)) *vector {
	b, valid := column.NewBuilder(t, n), allValid(args, n)
	for i := range n {
		if valid.Has(i) {
			f(b, i)
			checkSize(int64(b.Kid(0).Len()), 16)
		} else {
			b.AppendNull()
		}
	}
	return b.Finish()
}

func regexSplit(re *regexp.Regexp, s string) (parts []string) {
	done := 0
	for _, match := range allMatches(re, s) {
		if match[1] > 0 && match[0] < len(s) {
			parts, done = append(parts, s[done:match[0]]), match[1]
		}
	}
	return append(parts, s[done:])
}

func regexEscape(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		switch {
		case c == 0:
			out = append(out, `\x00`...)
		case c < utf8.RuneSelf && c != '_' && c|0x20-'a' >= 26 && c-'0' > 9:
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// bindGlob matches by way of a regular expression, which takes linear time.
func bindGlob(c *call) evaluator {
	compile := regexCompiler(c, 2, false)
	patterns := compiled(c, 1, func(glob string) *regexp.Regexp { return compile(globPattern(glob)) })
	return func(args []*vector, n int) *vector {
		pattern := patterns(args)
		return strictRows(tBool, args, n, func(i int) (bool, bool) { return pattern(i).Match(args[0].Bytes(i)), true })
	}
}

func globPattern(glob string) string {
	const nothing = `$.^`
	var out strings.Builder
	for runes := []rune(glob); len(runes) > 0; runes = runes[1:] {
		switch runes[0] {
		case '*':
			out.WriteString(".*")
		case '?':
			out.WriteByte('.')
		case '[':
			out.WriteByte('[')
			if runes = runes[1:]; len(runes) > 0 && runes[0] == '!' {
				out.WriteByte('^')
				runes = runes[1:]
			}
			for first := true; len(runes) > 0 && (first || runes[0] != ']'); runes, first = runes[1:], false {
				out.WriteString(regexEscape(string(runes[0])))
				if len(runes) > 2 && runes[1] == '-' && runes[2] >= runes[0] {
					out.WriteString("-" + regexEscape(string(runes[2])))
					runes = runes[2:]
				}
			}
			if out.WriteByte(']'); len(runes) == 0 {
				return nothing
			}
		case '\\':
			if runes = runes[1:]; len(runes) == 0 {
				return nothing
			}
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(string(runes[0])))
		}
	}
	return "(?s)^" + out.String() + "$"
}
