package function

import (
	"regexp"
	"strings"
)

// bindGlob matches by way of a regular expression, which takes linear time.
func bindGlob(c *call) evaluator {
	compile := regexCompiler(c, 2, false)
	patterns := compiled(c, 1, func(glob string) *regex {
		checkPatternLength("a GLOB pattern", glob)
		return compile(globPattern(glob))
	})
	return func(m *Meter, args []*vector, n int) *vector {
		pattern := patterns(args)
		return strictRows(m, tBool, args, n, func(i int) (bool, bool) {
			return pattern(i).matches(m, args[0].Bytes(i)), true
		})
	}
}

// globPattern translates a glob to a regular expression. A malformed glob matches nothing.
func globPattern(glob string) string {
	const matchesNothing = `$.^`
	var out strings.Builder
	for runes := []rune(glob); len(runes) > 0; runes = runes[1:] {
		switch runes[0] {
		case '*':
			out.WriteString(".*")
		case '?':
			out.WriteByte('.')
		case '[':
			runes = writeGlobClass(&out, runes[1:])
			if len(runes) == 0 {
				return matchesNothing
			}
		case '\\':
			runes = runes[1:]
			if len(runes) == 0 {
				return matchesNothing
			}
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(string(runes[0])))
		}
	}
	return "(?s)^" + out.String() + "$"
}

// writeGlobClass translates what follows a [. It returns the rest from the closing ], or nothing if there is none.
func writeGlobClass(out *strings.Builder, runes []rune) []rune {
	out.WriteByte('[')
	if len(runes) > 0 && runes[0] == '!' {
		out.WriteByte('^')
		runes = runes[1:]
	}
	atStart := true // There, a ] stands for itself.
	for len(runes) > 0 && (atStart || runes[0] != ']') {
		out.WriteString(regexEscape(string(runes[0])))
		isRange := len(runes) > 2 && runes[1] == '-' && runes[2] >= runes[0]
		if isRange {
			out.WriteString("-" + regexEscape(string(runes[2])))
			runes = runes[2:]
		}
		runes = runes[1:]
		atStart = false
	}
	out.WriteByte(']')
	return runes
}
