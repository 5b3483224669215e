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

// level is an open bracket or CASE. The parser also recurses without brackets, and a level counts that too.
type level struct {
	open   token.Token
	closer string // the token that ends it

	nested    int // lambdas and statements inside statements, which last until the bracket closes
	arrows    int // each ->, which lasts until the next item
	prefixes  int // prefix operators, which last until the next item
	joins     int // joins that still wait for ON or USING
	groupCost int // groupWeight within the first key of a GROUP BY, and otherwise 0

	joinTakesNoOn bool // CROSS, NATURAL or POSITIONAL stands before the next JOIN
	hasWith       bool
	keys          *int // counts the keys of the GROUP BY that it is in, or is a list of

	// The parser repeats the x of CASE x WHEN for each WHEN.
	sizeAtOpen  int // the size of the statement at CASE
	operandSize int // the size of x, or -1 before the first WHEN
}

const (
	// groupWeight is how many levels the first key of a GROUP BY counts as. The parser reads a sole key twice, so its
	// time doubles with each GROUP BY inside another, and only a few may nest.
	groupWeight = MaxDepth / 6
	// maxKeys bounds the keys of a GROUP BY that the parser sees, because it compares every pair of them.
	maxKeys = 256
)

// weight is how much the level counts towards MaxDepth.
func (l *level) weight() int { return 1 + l.nested + l.arrows + l.prefixes + l.joins + l.groupCost }

// tokenChecker follows the nesting and the size of one statement at a time.
type tokenChecker struct {
	stack []level
	outer int        // the weight of all levels but the last
	size  int        // tokens, and those that CASE repeats
	withs []ast.Span // the brackets that have a WITH clause, in the order in which they close
}

func (s *tokenChecker) top() *level { return &s.stack[len(s.stack)-1] }

func (s *tokenChecker) push(open, before token.Token) {
	outer := s.top()
	inner := level{open: open, closer: closers[fold(open.Text)], sizeAtOpen: s.size, operandSize: -1}
	if slices.Contains(keyListLeaders, fold(before.Text)) {
		inner.keys = outer.keys
	}
	s.outer += outer.weight()
	s.stack = append(s.stack, inner)
}

// keyListLeaders are the tokens after which a bracket in GROUP BY may hold more keys.
var keyListLeaders = []string{"by", ",", "(", "rollup", "cube", "sets"}

func (s *tokenChecker) pop(closer token.Token) {
	if l := s.top(); l.hasWith && l.closer == ")" {
		s.withs = append(s.withs, ast.Span{Start: l.open.Span.End, End: closer.Span.Start})
	}
	s.stack = s.stack[:len(s.stack)-1]
	s.outer -= s.top().weight()
}

// checkTokens refuses what would overflow the parser's stack or take it more than linear time, and the clauses
// that the parser accepts and then drops.
func checkTokens(text string, tokens []token.Token) error {
	s := &tokenChecker{stack: []level{{}}}
	start := 0 // the first token of the statement
	for i, t := range tokens {
		if t.Kind == token.Terminator || t.Kind == token.EndOfInput {
			if err := s.endStatement(); err != nil {
				return err
			}
			start = i + 1
			continue
		}
		s.size++
		var before token.Token
		if i > start {
			before = tokens[i-1]
		}
		dropped := droppedClause(tokens[start:], i-start, len(s.stack) == 1)
		if t.Kind != token.String && !s.step(before, tokens[i:]) {
			return errs.At(t.Span.Start, errs.Syntax, "syntax error at or near %q", t.Text)
		}
		if err := s.checkLimits(t.Span.Start); err != nil {
			return err
		}
		if dropped != "" {
			return errs.At(t.Span.Start, errs.Unsupported, "%s is not supported", dropped)
		}
	}
	return checkNestedWith(text, s.withs)
}

// endStatement refuses a bracket that is still open, which takes the parser quadratic time, and starts afresh.
func (s *tokenChecker) endStatement() error {
	for _, l := range s.stack[1:] {
		if l.closer != "end" {
			return errs.At(l.open.Span.Start, errs.Syntax, "syntax error: this %q is never closed", l.open.Text)
		}
	}
	s.stack = append(s.stack[:0], level{})
	s.outer = 0
	s.size = 0
	return nil
}

func (s *tokenChecker) checkLimits(offset int) error {
	top := s.top()
	depth := s.outer + top.weight() - 1 // the statement itself is no level
	switch {
	case depth > MaxDepth:
		return errs.At(offset, errs.Invalid, "the SQL nests deeper than the limit of %d", MaxDepth)
	case top.keys != nil && *top.keys > maxKeys:
		return errs.At(offset, errs.Invalid,
			"GROUP BY takes at most %d keys after those that are plain names or positions", maxKeys)
	case s.size > MaxTokens:
		return errs.At(offset, errs.Invalid, "the statement is longer than the limit of %d tokens", MaxTokens)
	}
	return nil
}

// step takes in the first of the tokens, and returns false if it closes a bracket that is not open.
func (s *tokenChecker) step(before token.Token, rest []token.Token) bool {
	t := rest[0]
	word := fold(t.Text)
	top := s.top()
	isAlias := is(before, "as") && (word == "case" || word == "end")
	if t.Kind == token.Keyword && (is(before, ".") || isAlias) {
		return true // the keyword is used as a name
	}
	switch word {
	case "(", "[", "{", "case":
		s.push(t, before)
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
	case "->":
		top.arrows++
	case "lambda", "describe", "show", "summarize", "create", "prepare", "explain", "pivot", "unpivot",
		"pivot_wider", "pivot_longer":
		top.nested++
	case "desc":
		if startsQuery(rest[1]) || is(rest[1], "desc") {
			top.nested++
		}
	case "replace":
		if !is(rest[1], "(") {
			top.nested++
		}
	case "with":
		top.hasWith = top.hasWith || startsCTE(rest[1:])
	case "group":
		top.groupCost = groupWeight
		top.keys = new(int)
	case "having", "qualify", "window", "order", "limit", "select", "union", "except", "intersect":
		top.prefixes = 0
		top.groupCost = 0
		top.keys = nil
	case "cross", "natural", "positional":
		top.joinTakesNoOn = true
	case "join":
		if !top.joinTakesNoOn {
			top.joins++
		}
		top.joinTakesNoOn = false
	case "on", "using":
		top.joins = max(top.joins-1, 0)
	case "and", "or":
		top.prefixes = 0
	case ",":
		if top.nested == 0 { // Otherwise the comma may be between a lambda's parameters.
			top.arrows = 0
		}
		top.prefixes = 0
		top.groupCost = 0
		if top.keys != nil {
			*top.keys++
		}
	case "when":
		top.prefixes = 0
		if top.closer == "end" && top.operandSize < 0 {
			top.operandSize = s.size - top.sizeAtOpen - 1
		} else if top.closer == "end" {
			s.size += top.operandSize
		}
	default:
		if before.Kind == token.Operator && recursivePrefix(t, before) {
			top.prefixes++
		}
	}
	return true
}

// startsCTE reports whether the tokens after a WITH define a CTE, unlike those of WITH TIME ZONE.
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
		copy(inner, "FROM t"+strings.Repeat(" ", len(inner))) // so that the brackets around it do not parse it again
	}
	return nil
}

var closers = map[string]string{"(": ")", "[": "]", "{": "}", "case": "end"}

// recursivePrefix reports whether t, after the operator before, is a prefix that the grammar recurses for.
func recursivePrefix(t, before token.Token) bool {
	endsOperand := strings.Contains(")]}?", before.Text)
	mayBeStar := before.Text == "*" && t.Kind != token.Operator // as in * NOT LIKE 'a%'
	if endsOperand || mayBeStar {
		return false
	}
	return is(t, "not") || t.Kind == token.Operator && strings.ContainsAny(t.Text, "@!~^&|#<>=`")
}
