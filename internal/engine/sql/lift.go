package sql

import (
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"
)

// minRun is the shortest list of literals that is worth keeping from the parser.
const minRun = 4

// run is a list of plain literals after VALUES or IN, or of plain keys after GROUP BY. The parser is some hundred
// times slower at these than the code here, so it sees only the first item, and restoreRuns adds the others to
// its tree.
type run struct {
	items    [][]ast.Expr // the rows of VALUES, or else one expression each
	from, to int          // the tokens that the parser does not see
}

// offset is where the run starts in the text.
func (r *run) offset() int { return r.items[0][0].Pos() }

// add takes in an item, which ends before the token end.
func (r *run) add(end int, item ...ast.Expr) {
	if r.items == nil {
		r.from = end
	}
	r.items = append(r.items, item)
	r.to = end
}

// findRuns returns, in order, the runs that are long enough and that lifts allows.
func (s *Script) findRuns(tokens []token.Token, lifts func(offset int) bool) (runs []run) {
	keep := func(r run) {
		if len(r.items) >= minRun && lifts(r.offset()) {
			runs = append(runs, r)
		}
	}
	for i := 0; i < len(tokens); i++ {
		switch {
		case startsWith(tokens[i:], "in", "("):
			keep(s.itemRun(tokens, i+1))
		case startsWith(tokens[i:], "group", "by"):
			keep(s.keyRun(tokens, i+1))
		case startsWith(tokens[i:], "values", "("):
			i = s.rowRuns(tokens, i, keep)
		}
	}
	return runs
}

// itemRun reads the list of an IN from the parenthesis at i. The run is empty unless every item is a literal.
func (s *Script) itemRun(tokens []token.Token, i int) (r run) {
	items, end := s.literalRow(tokens, i)
	if items == nil {
		return r
	}
	for k := range items {
		r.items = append(r.items, items[k:k+1])
	}
	_, r.from = s.literalAt(tokens, i+1)
	r.to = end - 1
	return r
}

// keyRun reads the plain keys that follow the BY at i.
func (s *Script) keyRun(tokens []token.Token, i int) (r run) {
	for more := true; more; more = is(tokens[i], ",") {
		key, end := s.plainKey(tokens, i+1)
		if key == nil {
			break
		}
		r.add(end, key)
		i = end
	}
	return r
}

// rowRuns reads the rows that follow the VALUES at i, and returns the token after them. Any other row ends a run.
func (s *Script) rowRuns(tokens []token.Token, i int, keep func(run)) int {
	var r run
	for more := true; more && is(tokens[i+1], "("); more = is(tokens[i], ",") {
		row, end := s.literalRow(tokens, i+1)
		if row == nil || r.items != nil && len(row) != len(r.items[0]) {
			keep(r)
			r = run{}
			i = skipBrackets(tokens, i+1)
			continue
		}
		r.add(end, row...)
		i = end
	}
	keep(r)
	return i
}

// withoutRuns blanks the runs out of the text, so that offsets stay as they are, and removes their tokens in place.
func withoutRuns(text string, tokens []token.Token, runs []run) (string, []token.Token) {
	if runs == nil {
		return text, tokens
	}
	blanked := []byte(text)
	kept := tokens[:0]
	next := 0
	for _, r := range runs {
		for i := tokens[r.from].Span.Start; i < tokens[r.to-1].Span.End; i++ {
			blanked[i] = ' '
		}
		kept = append(kept, tokens[next:r.from]...)
		next = r.to
	}
	return string(blanked), append(kept, tokens[next:]...)
}

// skipBrackets returns the token after the parenthesis that closes the one at i, or the last token.
func skipBrackets(tokens []token.Token, i int) int {
	for depth := 0; i < len(tokens)-1; i++ {
		if is(tokens[i], "(") {
			depth++
		} else if is(tokens[i], ")") {
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return i
}

// literalRow reads (literal, ...) from the parenthesis at i, and returns the token after it.
func (s *Script) literalRow(tokens []token.Token, i int) (row []ast.Expr, end int) {
	for {
		e, next := s.literalAt(tokens, i+1)
		if e == nil {
			return nil, 0
		}
		row = append(row, e)
		i = next
		if is(tokens[i], ")") {
			return row, i + 1
		}
		if !is(tokens[i], ",") {
			return nil, 0
		}
	}
}

// literalAt reads a literal or a positional parameter at token i, as the parser would, and returns the token after it.
// It returns nil for anything else.
func (s *Script) literalAt(tokens []token.Token, i int) (ast.Expr, int) {
	t := tokens[i]
	constant := func(kind ast.LiteralKind, text string) *ast.ConstantExpression {
		c := &ast.ConstantExpression{Literal: ast.Literal{Kind: kind, Text: text}}
		c.SetSpan(ast.Span(t.Span))
		return c
	}
	number := func(text string) ast.Expr {
		if strings.ContainsAny(text, ".eE") {
			return constant(ast.LiteralNumeric, text)
		}
		return constant(ast.LiteralInteger, text)
	}
	switch {
	case isPlainNumber(t):
		return number(t.Text), i + 1
	case s.isPlainString(t):
		return constant(ast.LiteralString, unquote(t)), i + 1
	case is(t, "-") && isPlainNumber(tokens[i+1]):
		return number("-" + tokens[i+1].Text), i + 2
	case is(t, "null"):
		return constant(ast.LiteralNull, ""), i + 1
	case is(t, "true"), is(t, "false"):
		return constant(ast.LiteralBoolean, fold(t.Text)), i + 1
	case (is(t, "date") || is(t, "timestamp") || is(t, "time")) && s.isPlainString(tokens[i+1]):
		c := &ast.CastExpression{Child: constant(ast.LiteralString, unquote(tokens[i+1])), ResolvedType: t.Text}
		c.SetSpan(ast.Span(t.Span))
		return c, i + 2
	case is(t, "?"), is(t, "$") && tokens[i+1].Kind == token.Number:
		p := &ast.ParameterExpression{}
		p.SetSpan(ast.Span(t.Span))
		if tokens[i+1].Kind == token.Number {
			i++
		}
		return p, i + 1
	}
	return nil, 0
}

// plainKey reads a key of GROUP BY that is a position or a column's name, and returns the token after it.
func (s *Script) plainKey(tokens []token.Token, i int) (key ast.Expr, end int) {
	if isPlainNumber(tokens[i]) {
		key, end = s.literalAt(tokens, i)
	} else {
		key, end = columnName(tokens, i)
	}
	if key == nil {
		return nil, 0
	}
	for _, follower := range keyFollowers {
		if is(tokens[end], follower) {
			return key, end
		}
	}
	return nil, 0
}

// keyFollowers are the tokens after which a key of GROUP BY is surely complete. "" is the end of the text.
var keyFollowers = []string{",", ")", ";", "", "having", "window", "qualify", "order", "limit", "union"}

// columnName reads names with dots between them from token i, and returns the token after them.
func columnName(tokens []token.Token, i int) (name ast.Expr, end int) {
	ref := &ast.ColumnRefExpression{}
	ref.SetSpan(ast.Span(tokens[i].Span))
	for ; isPlainName(tokens[i]); i += 2 {
		part := tokens[i].Text
		if part[0] == '"' {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		ref.ColumnNames = append(ref.ColumnNames, part)
		if !is(tokens[i+1], ".") {
			return ref, i + 1
		}
	}
	return nil, 0
}

// isPlainName reports whether a token is surely a name, bare or in double quotes.
func isPlainName(t token.Token) bool {
	isWord := t.Kind == token.Identifier || token.Categories(fold(t.Text)).Has(token.KeywordUnreserved)
	return isWord && !t.Unterminated && t.Text[0] != '`' && t.Text != `""`
}

// isPlainNumber reports whether a token is surely a number. The lexer also lets through the likes of 1.2.3, which are
// for the parser to judge.
func isPlainNumber(t token.Token) bool {
	if t.Kind != token.Number || strings.ContainsAny(t.Text, "xX") {
		return false
	}
	_, err := strconv.ParseFloat(t.Text, 64)
	return err == nil
}

// isPlainString reports whether a token is a whole string in single quotes, with no prefix.
func (s *Script) isPlainString(t token.Token) bool {
	return t.Kind == token.String && !t.Unterminated && s.text[t.Span.Start] == '\''
}

func unquote(t token.Token) string { return strings.ReplaceAll(t.Text[1:len(t.Text)-1], "''", "'") }
