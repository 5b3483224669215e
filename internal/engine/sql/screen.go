package sql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/parser"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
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
	depth  int  // lasts until the bracket closes
	chain  int  // prefix operators, which last until the next item
	joins  int  // joins that still wait for ON or USING
	groups int  // the weight of being in a GROUP BY, whose only key the parser reads twice
	bare   bool // the next join takes no ON
	with   bool // it has a WITH clause
	keys   *int // of the GROUP BY that it is in, or is a list of
	// A CASE's operand is repeated for each WHEN. These are the size of the statement at CASE, and the operand's.
	start, operand int
}

const (
	groupWeight = MaxDepth / 6
	maxKeys     = 256 // the parser compares every pair of keys
)

func (l *level) weight() int { return 1 + l.depth + l.chain + l.joins + l.groups }

// screener follows the nesting of one statement.
type screener struct {
	stack []level
	outer int        // the weight of all levels but the last
	size  int        // tokens, and those that CASE repeats
	withs []ast.Span // the brackets that have a WITH clause, in the order in which they close
}

func (s *screener) top() *level { return &s.stack[len(s.stack)-1] }

func (s *screener) pop(closer token.Token) {
	if l := s.top(); l.with && l.closer == ")" {
		s.withs = append(s.withs, ast.Span{Start: l.open.Span.End, End: closer.Span.Start})
	}
	s.stack = s.stack[:len(s.stack)-1]
	s.outer -= s.top().weight()
}

// screen refuses what would overflow the parser's stack or take it more than linear time, and the clauses
// that the parser accepts and then forgets.
func screen(text string, tokens []token.Token) error {
	s, start := &screener{stack: []level{{}}}, 0
	for i, t := range tokens {
		if t.Kind == token.Terminator || t.Kind == token.EndOfInput {
			for _, l := range s.stack[1:] {
				if l.closer != "end" {
					return errs.At(l.open.Span.Start, errs.Syntax, "syntax error: this %q is never closed", l.open.Text)
				}
			}
			s.stack, s.outer, s.size, start = append(s.stack[:0], level{}), 0, 0, i+1
			continue
		}
		s.size++
		var before token.Token
		if i > start {
			before = tokens[i-1]
		}
		switch name := forgotten(tokens[start:], i-start, len(s.stack) == 1); {
		case t.Kind != token.String && !s.step(before, tokens[i:]):
			return errs.At(t.Span.Start, errs.Syntax, "syntax error at or near %q", t.Text)
		case s.outer+s.top().weight()-1 > MaxDepth:
			return errs.At(t.Span.Start, errs.Invalid, "the SQL nests deeper than the limit of %d", MaxDepth)
		case s.top().keys != nil && *s.top().keys > maxKeys:
			return errs.At(t.Span.Start, errs.Invalid, "GROUP BY takes at most %d keys after those that are plain names or positions", maxKeys)
		case s.size > MaxTokens:
			return errs.At(t.Span.Start, errs.Invalid, "the statement is longer than the limit of %d tokens", MaxTokens)
		case name != "":
			return errs.At(t.Span.Start, errs.Unsupported, "%s is not supported", name)
		}
	}
	return checkNestedWith(text, s.withs)
}

// step takes in the first of the tokens, and returns false if it closes a bracket that is not open.
func (s *screener) step(before token.Token, rest []token.Token) bool {
	t, top, word := rest[0], s.top(), fold(rest[0].Text)
	if t.Kind == token.Keyword && (is(before, ".") || is(before, "as") && (word == "case" || word == "end")) {
		return true // a name
	}
	switch word {
	case "(", "[", "{", "case":
		s.outer, s.stack = s.outer+top.weight(), append(s.stack, level{open: t, closer: closers[word], start: s.size, operand: -1})
		if slices.Contains([]string{"by", ",", "(", "rollup", "cube", "sets"}, fold(before.Text)) {
			s.top().keys = top.keys
		}
	case "end":
		if top.closer == word {
			s.pop(t)
		}
	case ")", "]", "}":
		for s.top().closer == "end" {
			s.pop(t)
		}
		if s.top().closer != word {
			return false
		}
		s.pop(t)
	case "lambda", "->", "describe", "show", "summarize", "create", "prepare", "explain", "pivot", "unpivot",
		"pivot_wider", "pivot_longer":
		top.depth++
	case "desc":
		if startsQuery(rest[1]) || is(rest[1], "desc") {
			top.depth++
		}
	case "replace":
		if !is(rest[1], "(") {
			top.depth++
		}
	case "with":
		top.with = top.with || startsCTE(rest[1:])
	case "group":
		top.groups, top.keys = groupWeight, new(int)
	case "having", "qualify", "window", "order", "limit", "select", "union", "except", "intersect":
		top.chain, top.groups, top.keys = 0, 0, nil
	case "cross", "natural", "positional":
		top.bare = true
	case "join":
		if !top.bare {
			top.joins++
		}
		top.bare = false
	case "on", "using":
		top.joins = max(top.joins-1, 0)
	case "and", "or":
		top.chain = 0
	case ",":
		if top.chain, top.groups = 0, 0; top.keys != nil {
			*top.keys++
		}
	case "when":
		if top.chain = 0; top.closer == "end" && top.operand < 0 {
			top.operand = s.size - top.start - 1
		} else if top.closer == "end" {
			s.size += top.operand
		}
	default:
		if before.Kind == token.Operator && recursivePrefix(t, before) {
			top.chain++
		}
	}
	return true
}

func startsCTE(tokens []token.Token) bool {
	if startsWith(tokens, "recursive") {
		return true
	}
	rest := tokens[min(1, len(tokens)):]
	return startsWith(rest, "(") || startsWith(rest, "using") || startsWith(rest, "as", "(") ||
		startsWith(rest, "as", "materialized") || startsWith(rest, "as", "not")
}

// checkNestedWith looks for a syntax error from the inside out. The parser retries a WITH clause that has one
// for every kind of statement, which takes exponential time when they nest.
func checkNestedWith(text string, spans []ast.Span) error {
	if len(spans) == 0 {
		return nil
	}
	rest := []byte(text)
	for _, span := range spans {
		inner := rest[span.Start:span.End]
		if _, err := parser.Parse(context.Background(), bytes.NewReader(inner)); err != nil {
			err = syntaxError(err)
			if at := errs.Position(err); at >= 0 {
				err = errs.At(span.Start+at, errs.Syntax, "%w", err)
			}
			return err
		}
		copy(inner, "FROM t"+strings.Repeat(" ", len(inner)))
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
			{"on", "commit", "delete", "rows"}, {"with", "no", "data"}, {"with", "oids"}, {"partitioned", "by"}, {"sorted", "by"},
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
