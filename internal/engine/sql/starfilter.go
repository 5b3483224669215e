package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// expandAlias names a column after the alias of COLUMNS(...), in which \0 is the column's name, \1 to \9 are the
// groups of the pattern, and \\ is a backslash.
func expandAlias(e ast.Expr, name string, pattern *regexp.Regexp) string {
	var out strings.Builder
	for rest := e.GetAlias(); ; rest = rest[1:] {
		var before string
		var found bool
		before, rest, found = strings.Cut(rest, `\`)
		out.WriteString(before)
		switch {
		case !found:
			return cmp.Or(out.String(), name)
		case strings.HasPrefix(rest, `\`):
			out.WriteString(`\`)
		case strings.HasPrefix(rest, "0"):
			out.WriteString(name)
		case pattern != nil && rest != "" && '1' <= rest[0] && rest[0] <= '9':
			groups := pattern.FindStringSubmatch(name)
			if group := int(rest[0] - '0'); group < len(groups) {
				out.WriteString(groups[group])
			}
		default:
			fail(e, errs.Invalid, `in the alias of COLUMNS, a backslash takes another, 0, or the number of a group`)
		}
	}
}

// nameTests are the parser's names for LIKE, ILIKE, GLOB and SIMILAR TO.
var nameTests = []string{
	"~~", "!~~", "~~*", "!~~*", "~~~", "like_escape", "not_like_escape", "ilike_escape", "not_ilike_escape",
	"regexp_full_match",
}

// nameTest returns the call in an expression such as * LIKE 'a%', or nil, and whether NOT is applied to it.
func nameTest(e ast.Expr) (call *ast.FunctionExpression, negated bool) {
	if not, ok := e.(*ast.OperatorExpression); ok && not.Type == ast.OperatorNot {
		e = not.Operands[0]
		negated = true
	}
	call, ok := e.(*ast.FunctionExpression)
	if !ok || len(call.Arguments) < 2 || !slices.Contains(nameTests, call.FunctionName) {
		return nil, false
	}
	return call, negated
}

// filteredStar returns the star of an expression such as * LIKE 'a%', or nil.
func filteredStar(e ast.Expr) *ast.StarExpression {
	if call, _ := nameTest(e); call != nil {
		if star, ok := call.Arguments[0].Expr.(*ast.StarExpression); ok && !star.Columns {
			return star
		}
	}
	return nil
}

// pickMatching keeps the items whose names pass the test in an expression such as * LIKE 'a%'.
func (sc *scope) pickMatching(e ast.Expr, star *ast.StarExpression, items []item) []item {
	if star.ReplaceList != nil || star.RenameList != nil {
		fail(star, errs.Invalid, "* with a pattern takes no REPLACE or RENAME")
	}
	call, negated := nameTest(e)
	items = slices.DeleteFunc(items, func(it item) bool {
		test := *call
		test.Arguments = append([]ast.FunctionArgument{{Expr: stringLiteral(it.Name)}}, call.Arguments[1:]...)
		passes := sc.constant(&test, boolType, "the pattern after *")
		return passes.IsNull(0) || passes.Bool(0) == negated
	})
	if len(items) == 0 {
		fail(star, errs.Invalid, "the pattern after * matches no column")
	}
	return items
}

// children lists a node's children, a CASE's operand only once.
func children(n ast.Node) []ast.Node {
	kids := n.Children()
	if c, ok := n.(*ast.CaseExpression); ok && caseOperand(c) != nil {
		for i := 1; i < len(c.CaseChecks); i++ {
			// The children are each arm's WHEN and THEN in turn.
			kids[2*i] = c.CaseChecks[i].When.(*ast.ComparisonExpression).Right
		}
	}
	return kids
}

// findColumns returns the COLUMNS(...) of an expression, or nil. It may be there several times, written alike.
func (b *binder) findColumns(n ast.Node) (found *ast.StarExpression) {
	switch n := n.(type) {
	case *ast.SelectStatement:
		return nil
	case *ast.StarExpression:
		if n.Columns {
			return n
		}
	}
	for _, kid := range children(n) {
		star := b.findColumns(kid)
		if star == nil {
			continue
		}
		if found != nil && b.script.words(found) != b.script.words(star) {
			fail(star, errs.Invalid, "an expression cannot have two different COLUMNS")
		}
		found = star
	}
	return found
}

// pickColumns keeps the items that the argument of COLUMNS(...) names: a pattern or a list.
func (sc *scope) pickColumns(star *ast.StarExpression, items []item) ([]item, *regexp.Regexp) {
	choice := star.Expr
	if call, ok := choice.(*ast.FunctionExpression); ok && call.FunctionName == "list_filter" && call.Pos() < 0 {
		// The parser turns COLUMNS(lambda) into a list_filter, whose list is to be the columns' names.
		names := &ast.FunctionExpression{FunctionName: "list_value"}
		for _, it := range items {
			names.Arguments = append(names.Arguments, ast.FunctionArgument{Expr: stringLiteral(it.Name)})
		}
		args := []ast.FunctionArgument{{Expr: names}, call.Arguments[1]}
		choice = &ast.FunctionExpression{FunctionName: call.FunctionName, Arguments: args}
	}
	v := sc.constant(choice, nil, "COLUMNS")
	var pattern *regexp.Regexp
	var keep func(name string) bool
	switch {
	case v.IsNull(0):
	case v.Type.Kind == column.String:
		var err error
		pattern, err = regexp.Compile(v.Text(0))
		check(star, errs.Default(errs.Invalid, err))
		keep = pattern.MatchString
	case v.Type.Equal(column.ListOf(textType)):
		wanted := map[string]bool{}
		for _, name := range texts(star, v) {
			if sc.input.matches(name) == nil {
				sc.input.mustFind(star, name, "the FROM clause")
			}
			wanted[fold(name)] = true
		}
		keep = func(name string) bool { return wanted[fold(name)] }
	}
	if keep == nil {
		fail(star, errs.Invalid, "COLUMNS takes a regular expression or a list of names")
	}
	items = slices.DeleteFunc(items, func(it item) bool { return !keep(it.Name) })
	if len(items) == 0 {
		fail(star, errs.Invalid, "COLUMNS matches no column")
	}
	return items, pattern
}
