package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/errs"
)

// is reports whether a token is the symbol or the unquoted word.
func is(t token.Token, word string) bool {
	return len(t.Text) == len(word) && t.Kind != token.String && strings.EqualFold(t.Text, word)
}

// startsWith reports whether the tokens begin with the words.
func startsWith(tokens []token.Token, words ...string) bool {
	for i, w := range words {
		if i >= len(tokens) || !is(tokens[i], w) {
			return false
		}
	}
	return true
}

// level is an open bracket, with the recursion that the parser has begun inside it without brackets.
type level struct {
	open   token.Token
	closer string
	depth  int // lasts until the bracket closes
	chain  int // prefix operators, which last until the next clause or item
	joins  int // joins that still wait for ON or USING
}

// screen refuses what would overflow the parser's stack or take it more than linear time, and the clauses
// that the parser accepts and then forgets.
func screen(tokens []token.Token) error {
	stack, depth, start := []level{{}}, 0, 0
	for i, t := range tokens {
		if t.Kind == token.String || t.Kind == token.Number {
			continue
		}
		top := &stack[len(stack)-1]
		after := func(word string) bool { return i > 0 && is(tokens[i-1], word) }
		switch word := fold(t.Text); word {
		case "(", "[", "{", "case":
			if word == "case" && (after(".") || after("as")) {
				break
			}
			stack, depth = append(stack, level{open: t, closer: closers[word]}), depth+1
		case ")", "]", "}", "end":
			for word != "end" && top.closer == "end" {
				depth -= 1 + top.depth + top.chain + top.joins
				stack = stack[:len(stack)-1]
				top = &stack[len(stack)-1]
			}
			if word == top.closer && (word != "end" || !after(".")) {
				depth -= 1 + top.depth + top.chain + top.joins
				stack = stack[:len(stack)-1]
			} else if word != "end" {
				return errs.At(t.Span.Start, errs.Syntax, "syntax error at or near %q", t.Text)
			}
		case "desc":
			if i > start && !after("desc") && !after("(") && !startsWith(tokens[i+1:], "select") && !startsWith(tokens[i+1:], "from") {
				break // a sort order, not DESCRIBE
			}
			fallthrough
		case "lambda", "->", "describe", "show", "summarize", "setof", "create", "prepare", "explain", "pivot", "unpivot",
			"pivot_wider", "pivot_longer":
			top.depth, depth = top.depth+1, depth+1
		case "join":
			if !after("cross") && !after("natural") {
				top.joins, depth = top.joins+1, depth+1
			}
		case "on", "using":
			if top.joins > 0 {
				top.joins, depth = top.joins-1, depth-1
			}
		case ",", "and", "or", "when", "union", "except", "intersect":
			top.chain, depth = 0, depth-top.chain
		case ";", "":
			for _, l := range stack[1:] {
				if l.closer != "end" {
					return errs.At(l.open.Span.Start, errs.Syntax, "syntax error: this %q is never closed", l.open.Text)
				}
			}
			stack, depth, start = append(stack[:0], level{}), 0, i+1
			continue
		default:
			if i > 0 && tokens[i-1].Kind == token.Operator && recursivePrefix(t, tokens[i-1]) {
				top.chain, depth = top.chain+1, depth+1
			}
		}
		switch {
		case depth > MaxDepth:
			return errs.At(t.Span.Start, errs.Invalid, "the SQL nests deeper than the limit of %d", MaxDepth)
		case i-start > MaxTokens:
			return errs.At(t.Span.Start, errs.Invalid, "the statement is longer than the limit of %d tokens", MaxTokens)
		}
		if name := forgotten(tokens[start:], i-start, len(stack) == 1); name != "" {
			return errs.At(t.Span.Start, errs.Unsupported, "%s is not supported", name)
		}
	}
	return nil
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}", "case": "end"}

// recursivePrefix reports whether t, after the operator before, is a prefix that the grammar recurses for.
func recursivePrefix(t, before token.Token) bool {
	if strings.Contains(")]}?*", before.Text) && t.Kind != token.Operator || strings.Contains(")]}?", before.Text) {
		return false
	}
	return is(t, "not") || t.Kind == token.Operator && strings.ContainsAny(t.Text, "@!~^&|#<>=`")
}

// forgotten names the clause at token i of a statement, if the parser would drop it.
func forgotten(stmt []token.Token, i int, outermost bool) string {
	rest := stmt[i:]
	if outermost && is(stmt[0], "create") {
		for _, words := range [][]string{
			{"on", "commit"}, {"with", "no", "data"}, {"with", "oids"}, {"partitioned", "by"}, {"sorted", "by"},
		} {
			if startsWith(rest, words...) {
				return strings.ToUpper(strings.Join(words, " "))
			}
		}
	}
	switch {
	case startsWith(rest, "setof"):
		return "SETOF"
	case i == 0 && is(stmt[0], "explain"):
		if startsWith(rest, "explain", "analyze") {
			rest = rest[1:]
		}
		if startsWith(rest[1:], "(") && len(rest) > 3 && !startsQuery(rest[2]) && !startsWith(rest[2:], "analyze", ")") {
			return "the EXPLAIN option " + rest[2].Text
		}
	case i > 0 && startsWith(rest, "interval") && len(rest) > 1 && (is(stmt[i-1], "::") || is(stmt[i-1], "as")):
		for _, word := range []string{"(", "year", "month", "day", "hour", "minute", "second"} {
			if is(rest[1], word) {
				return "a unit or a precision on the type INTERVAL"
			}
		}
	}
	return ""
}

func startsQuery(t token.Token) bool {
	return is(t, "select") || is(t, "from") || is(t, "with") || is(t, "values") || is(t, "(")
}
