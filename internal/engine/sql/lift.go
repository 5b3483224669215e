package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"
)

// minRun is the shortest list of literals that is worth keeping from the parser.
const minRun = 4

// liftLiterals reads long lists of plain literals after VALUES and IN, and of plain keys after GROUP BY, which
// the parser is some hundred times slower at. It returns the text with all but the first of each run blanked out, and that text's tokens.
func (s *Script) liftLiterals(tokens []token.Token) (string, []token.Token) {
	var text []byte
	var gaps [][2]int
	lift := func(run [][]ast.Expr, from, to int) {
		if len(run) < minRun {
			return
		}
		if text == nil {
			text, s.runs = []byte(s.text), map[int][][]ast.Expr{}
		}
		s.runs[run[0][0].Pos()], gaps = run[1:], append(gaps, [2]int{from, to})
		for i := tokens[from].Span.Start; i < tokens[to-1].Span.End; i++ {
			text[i] = ' '
		}
	}
	for i := 0; i < len(tokens); i++ {
		switch {
		case startsWith(tokens[i:], "in", "("):
			if items, end := s.literalRow(tokens, i+1); items != nil {
				run := make([][]ast.Expr, len(items))
				for k := range items {
					run[k] = items[k : k+1]
				}
				_, second := s.literalAt(tokens, i+2)
				lift(run, second, end-1)
			}
		case startsWith(tokens[i:], "group", "by"):
			var run [][]ast.Expr
			first, last := 0, i+1
			for more := true; more; more = is(tokens[last], ",") {
				key, end := s.plainKey(tokens, last+1)
				if key == nil {
					break
				}
				if run == nil {
					first = end
				}
				run, last = append(run, []ast.Expr{key}), end
			}
			lift(run, first, last)
		case startsWith(tokens[i:], "values", "("):
			var run [][]ast.Expr
			first, last := 0, 0
			for more := true; more && is(tokens[i+1], "("); more = is(tokens[i], ",") {
				row, end := s.literalRow(tokens, i+1)
				if row == nil || run != nil && len(row) != len(run[0]) {
					lift(run, first, last)
					run, i = nil, skipBrackets(tokens, i+1)
					continue
				}
				if run == nil {
					first = end
				}
				run, last, i = append(run, row), end, end
			}
			lift(run, first, last)
		}
	}
	if text == nil {
		return s.text, tokens
	}
	kept, at := tokens[:0], 0
	for _, gap := range gaps {
		kept, at = append(kept, tokens[at:gap[0]]...), gap[1]
	}
	return string(text), append(kept, tokens[at:]...)
}

// skipBrackets returns the token after the parenthesis that closes the one at i, or the last token.
func skipBrackets(tokens []token.Token, i int) int {
	for depth := 0; i < len(tokens)-1; i++ {
		if is(tokens[i], "(") {
			depth++
		} else if is(tokens[i], ")") {
			if depth--; depth == 0 {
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
		row, i = append(row, e), next
		if is(tokens[i], ")") {
			return row, i + 1
		}
		if !is(tokens[i], ",") {
			return nil, 0
		}
	}
}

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
	plainString := func(t token.Token) bool {
		return t.Kind == token.String && !t.Unterminated && s.text[t.Span.Start] == '\''
	}
	unquoted := func(t token.Token) ast.Expr {
		return constant(ast.LiteralString, strings.ReplaceAll(t.Text[1:len(t.Text)-1], "''", "'"))
	}
	switch {
	case t.Kind == token.Number:
		return number(t.Text), i + 1
	case plainString(t):
		return unquoted(t), i + 1
	case is(t, "-") && tokens[i+1].Kind == token.Number:
		return number("-" + tokens[i+1].Text), i + 2
	case is(t, "null"):
		return constant(ast.LiteralNull, ""), i + 1
	case is(t, "true"), is(t, "false"):
		return constant(ast.LiteralBoolean, fold(t.Text)), i + 1
	case (is(t, "date") || is(t, "timestamp") || is(t, "time")) && plainString(tokens[i+1]):
		c := &ast.CastExpression{Child: unquoted(tokens[i+1]), ResolvedType: t.Text}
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
	if tokens[i].Kind == token.Number {
		key, end = s.literalAt(tokens, i)
	} else {
		ref := &ast.ColumnRefExpression{}
		ref.SetSpan(ast.Span(tokens[i].Span))
		for end = i - 1; end < i || is(tokens[end], "."); end += 2 {
			t := tokens[end+1]
			if t.Kind != token.Identifier && !token.Categories(fold(t.Text)).Has(token.KeywordUnreserved) || t.Unterminated || t.Text[0] == '`' || t.Text == `""` {
				return nil, 0
			}
			if t.Text[0] == '"' {
				t.Text = strings.ReplaceAll(t.Text[1:len(t.Text)-1], `""`, `"`)
			}
			ref.ColumnNames = append(ref.ColumnNames, t.Text)
		}
		key = ref
	}
	for _, follower := range []string{",", ")", ";", "", "having", "window", "qualify", "order", "limit", "union"} {
		if is(tokens[end], follower) {
			return key, end
		}
	}
	return nil, 0
}

// keys returns the keys of a GROUP BY. Those that were lifted out come last, and belong to every grouping set.
func (s *Script) keys(n *ast.SelectNode) []ast.Expr {
	keys := slices.Clip(n.GroupExpressions)
	if len(keys) > 0 {
		for _, key := range s.runs[keys[0].Pos()] {
			keys = append(keys, key[0])
		}
	}
	return keys
}

// rows returns the rows of a VALUES list, with those that were lifted out.
func (s *Script) rows(list *ast.ExpressionListRef) [][]ast.Expr {
	if s.runs == nil {
		return list.Values
	}
	var rows [][]ast.Expr
	for _, row := range list.Values {
		rows = append(append(rows, row), s.runs[row[0].Pos()]...)
	}
	return rows
}

// items returns the list of an IN, with the items that were lifted out.
func (s *Script) items(in *ast.OperatorExpression) []ast.Expr {
	items := in.Operands[1:len(in.Operands):len(in.Operands)]
	if len(items) == 1 {
		for _, item := range s.runs[items[0].Pos()] {
			items = append(items, item[0])
		}
	}
	return items
}
