package postgres

import (
	"regexp"
	"slices"
	"strings"
)

type tokenKind uint8

const (
	blank      tokenKind = iota // white space or a comment
	word                        // a keyword, or a name without quotes
	quotedName                  // "name"
	literal                     // text in any kind of quotes
	symbol                      // any other byte
)

// token is a piece of SQL. The text of a word is in lower case.
type token struct {
	kind       tokenKind
	text       string
	start, end int
}

// is reports whether t is one of these keywords or symbols. Quoted tokens never are, as their text has its quotes.
func (t token) is(texts ...string) bool { return slices.Contains(texts, t.text) }

func (t token) isName() bool { return t.kind == word || t.kind == quotedName }

// name returns what a word or a quoted name spells.
func (t token) name() string {
	if t.kind == word {
		return t.text
	}
	return strings.ReplaceAll(t.text[1:len(t.text)-1], `""`, `"`)
}

const (
	letter      = `[A-Za-z_[:^ascii:]]`
	escapedText = `'(?:[^'\\]|\\.|'')*'`
	// continuation is the white space, with a line break in it, across which two literals are one.
	continuation = `(?:[ \t\f]|--[^\n\r]*)*[\n\r](?:[\s\v]|--[^\n\r]*[\n\r])*`
)

var (
	dollarQuote = regexp.MustCompile(`^\$(?:` + letter + `(?:` + letter + `|\d)*)?\$`)

	tokenPatterns = []struct {
		kind    tokenKind
		pattern *regexp.Regexp
	}{
		{blank, regexp.MustCompile(`^(?:[\s\v]+|--[^\n\r]*)`)},
		{literal, regexp.MustCompile(`(?s)^[eE]` + escapedText + `(?:` + continuation + escapedText + `)*`)},
		{literal, regexp.MustCompile(`^'(?:[^']|'')*'`)},
		{quotedName, regexp.MustCompile(`^"(?:[^"]|"")*"`)},
		{word, regexp.MustCompile(`^` + letter + `(?:` + letter + `|[\d$])*`)},
	}
)

// tokenize splits SQL that the server has accepted, and leaves out the blanks.
func tokenize(sql string) []token {
	var tokens []token
	for start := 0; start < len(sql); {
		kind, length := firstToken(sql[start:])
		t := token{kind: kind, text: sql[start : start+length], start: start, end: start + length}
		if kind == word {
			t.text = strings.ToLower(t.text)
		}
		if kind != blank {
			tokens = append(tokens, t)
		}
		start = t.end
	}
	return tokens
}

func firstToken(sql string) (_ tokenKind, length int) {
	// A long list of numbers is mostly these, and trying each pattern on them would be slow.
	if strings.Contains("0123456789,()", sql[:1]) {
		return symbol, 1
	}
	if strings.HasPrefix(sql, "/*") {
		return blank, commentLength(sql)
	}
	if quote := dollarQuote.FindString(sql); quote != "" {
		_, rest, _ := strings.Cut(sql[len(quote):], quote)
		return literal, len(sql) - len(rest)
	}
	for _, p := range tokenPatterns {
		if match := p.pattern.FindString(sql); match != "" {
			return p.kind, len(match)
		}
	}
	return symbol, 1
}

// commentLength measures the block comment that sql starts with. Such comments nest.
func commentLength(sql string) int {
	depth := 0
	for i := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(sql)
}
