package function

import (
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func patterns() []entry {
	regexTest := func(whole bool) []overload {
		return sig(bindRegexTest(whole), tBool, tText, tText, tText).upTo(2)
	}
	return []entry{
		def("like, ~~, like_escape", `'a_c' LIKE 'a$_%' ESCAPE '$'`,
			"Matches `%` for any text and `_` for one character.",
			like(false)...),
		def("ilike, ~~*, ilike_escape", "'Éa' ILIKE 'é%'",
			"LIKE that ignores case.",
			like(true)...),
		def("glob, ~~~", "'a1.csv' GLOB '[a-c]?.*'",
			"Matches `*`, `?` and `[...]`.",
			sig(bindGlob, tBool, tText, tText)),
		def("starts_with, prefix, ^@", "starts_with('ursus', 'ur')",
			"Whether text starts with another.",
			affix(kernel.Prefix, fn2(strings.HasPrefix))),
		def("ends_with, suffix", "ends_with('ursus', 'us')",
			"Whether text ends with another.",
			affix(kernel.Suffix, fn2(strings.HasSuffix))),
		def("contains", "contains('ursus', 'rs')",
			"Whether text holds another, a list an item, or a map a key.",
			affix(kernel.Infix, metered2(func(m *Meter, s, part []byte) bool { return m.index(s, part) >= 0 })),
			listContains(),
			mapContains(keySide)),
		def("regexp_matches", "regexp_matches('Ursus', '^u', 'i')",
			"Whether an RE2 pattern matches anywhere. Options: `i` ignores case, `s` lets `.` match a newline, `l` is literal.",
			regexTest(false)...),
		def("regexp_full_match", "'abc' SIMILAR TO 'a.*'",
			"Whether a pattern matches the whole text.",
			regexTest(true)...),
		def("regexp_replace", `regexp_replace('a1b22', '(\d+)', '<\1>', 'g')`,
			"Replaces the first match, or all with option `g`.",
			sig(bindRegexReplace, tText, tText, tText, tText, tText).upTo(3)...),
		def("regexp_extract", `regexp_extract('a=1', '(\w)=(\d)', 2)`,
			"The first match, a group of it, or a struct of groups under the names given. Empty if there is none, "+
				"or with option `k` the whole text.",
			regexExtracts()...),
		def("regexp_extract_all", `regexp_extract_all('a1b22', '\d+')`,
			"Every match, or a group of each.",
			sig(bindRegexExtractAll, tTexts, tText, tText, tInt32, tText).upTo(2)...),
		def("regexp_split_to_array, string_split_regex, str_split_regex", `regexp_split_to_array('a, b,c', ',\s*')`,
			"Splits at each match.",
			sig(bindRegexSplit, tTexts, tText, tText, tText).upTo(2)...),
		def("regexp_escape", "regexp_escape('a.b')",
			"A pattern that matches the text itself.",
			partwise(tText, atByte, appendEscaped)),
	}
}

// like returns the overloads of LIKE or, if fold is set, of ILIKE.
func like(fold bool) []overload {
	return sig(func(c *call) evaluator {
		escape := option(c, 2, "")
		if utf8.RuneCountInString(escape) > 1 {
			refuse("an ESCAPE is one character or none, not %.20q", escape)
		}
		r := firstRune(0)(escape)
		compile := func(pattern string) *kernel.Like {
			checkPatternLength("a LIKE pattern", pattern)
			return must(kernel.NewLike(pattern, r, fold))
		}
		if pattern := c.constant(1); pattern != nil && !pattern.IsNull(0) {
			matcher := compile(pattern.Text(0))
			c.traits |= total
			return func(m *Meter, args []*vector, _ int) *vector { return matchLike(m, matcher, args[0]) }
		}
		return func(m *Meter, args []*vector, n int) *vector {
			matcher := memoized(compile)
			return strictRows(m, tBool, args, n,
				func(i int) (bool, bool) { return matchesLike(m, matcher(args[1].Text(i)), args[0].Bytes(i)), true })
		}
	}, tBool, tText, tText, tText).upTo(2)
}

// matchLike tests all the rows at once if that is sure to be quick, and otherwise one by one.
func matchLike(m *Meter, pattern *kernel.Like, texts *vector) *vector {
	const maxQuickSteps = 1 << 21
	if steps := pattern.StepsPerByte(); steps == 0 || times(texts.StoredSize(), steps) <= maxQuickSteps {
		return pattern.Match(texts)
	}
	return eachRow(m, tBool, texts.Valid, texts.Len, func(i int) (bool, bool) {
		return matchesLike(m, pattern, texts.Bytes(i)), true
	})
}

func matchesLike(m *Meter, pattern *kernel.Like, text []byte) bool {
	if pattern.IgnoresCase() {
		m.borrow(int64(len(text)))
	}
	return pattern.MatchesPolling(text, m.poll)
}

// affix tests for a part at the start, at the end or anywhere. A constant part uses matcher, and any other uses test.
func affix(matcher func(string) *kernel.Like, test overload) overload {
	return sig(func(c *call) evaluator {
		if part := c.constant(1); part != nil && !part.IsNull(0) {
			pattern := matcher(strings.Clone(part.Text(0)))
			return func(m *Meter, args []*vector, _ int) *vector { return matchLike(m, pattern, args[0]) }
		}
		return test.bind(c)
	}, tBool, tText, tText).with(total)
}
