package sql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// expand turns an element of a select list into its items.
func (f *frame) expand(e ast.Expr) []item {
	star, bare := e.(*ast.StarExpression)
	if !bare && f.script.columns {
		star = findColumns(e)
	}
	if star == nil {
		if fields := f.unnestStruct(e); fields != nil {
			return fields
		}
		return []item{{Field: column.Field{Name: e.GetAlias()}, written: e}}
	}
	items := f.expandStar(star)
	if len(items) == 0 && len(f.input.entries) == 0 {
		fail(star, errs.Invalid, "* needs a FROM clause")
	}
	var pattern *regexp.Regexp
	if star.Expr != nil {
		items, pattern = f.pickColumns(star, items)
	}
	for i := range items {
		it := &items[i]
		if !bare {
			refuseIf(it.written != nil, star, "REPLACE in COLUMNS inside an expression")
			it.written = e
		}
		if alias := e.GetAlias(); alias != "" {
			groups := []string{it.Name}
			if pattern != nil {
				groups = pattern.FindStringSubmatch(it.Name)
			}
			for k, group := range groups {
				alias = strings.ReplaceAll(alias, `\`+strconv.Itoa(k), group)
			}
			it.Name = alias
		}
	}
	return items
}

// children lists a node's children, a CASE's operand only once.
func children(n ast.Node) []ast.Node {
	kids := n.Children()
	if c, ok := n.(*ast.CaseExpression); ok && caseOperand(c) != nil {
		for i := 1; i < len(c.CaseChecks); i++ {
			kids[2*i] = c.CaseChecks[i].When.(*ast.ComparisonExpression).Right
		}
	}
	return kids
}

// findColumns returns the COLUMNS(...) of an expression, or nil.
func findColumns(n ast.Node) (found *ast.StarExpression) {
	switch n := n.(type) {
	case *ast.SelectStatement:
		return nil
	case *ast.StarExpression:
		if n.Columns {
			return n
		}
	}
	for _, kid := range children(n) {
		if star := findColumns(kid); star != nil {
			refuseIf(found != nil, star, "a second COLUMNS in one expression")
			found = star
		}
	}
	return found
}

// pickColumns keeps the items that the argument of COLUMNS(...) names: a pattern or a list.
func (f *frame) pickColumns(star *ast.StarExpression, items []item) ([]item, *regexp.Regexp) {
	choice := star.Expr
	if call, ok := choice.(*ast.FunctionExpression); ok && call.FunctionName == "list_filter" && call.Pos() < 0 {
		names := &ast.FunctionExpression{FunctionName: "list_value"} // what the lambda of COLUMNS filters
		for _, it := range items {
			names.Arguments = append(names.Arguments, ast.FunctionArgument{Expr: stringLiteral(it.Name)})
		}
		choice = &ast.FunctionExpression{FunctionName: call.FunctionName, Arguments: []ast.FunctionArgument{{Expr: names}, call.Arguments[1]}}
	}
	v := f.constant(choice, nil, "COLUMNS")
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
			f.input.need(star, name, "the FROM clause")
			wanted[fold(name)] = true
		}
		keep = func(name string) bool { return wanted[fold(name)] }
	}
	if keep == nil {
		fail(star, errs.Invalid, "COLUMNS takes a regular expression or a list of names")
	}
	if items = slices.DeleteFunc(items, func(it item) bool { return !keep(it.Name) }); len(items) == 0 {
		fail(star, errs.Invalid, "COLUMNS matches no column")
	}
	return items, pattern
}

// texts returns a constant that is a string, or a list of strings.
func texts(at ast.Node, v *column.Vector) (list []string) {
	lo, hi := 0, 1
	if v.Type.Kind == column.List && !v.IsNull(0) {
		v, lo, hi = v.Span(0)
	}
	for i := lo; i < hi; i++ {
		if v.Type.Kind != column.String || v.IsNull(i) {
			fail(at, errs.Invalid, "expected a string or a list of strings, not %s", v.Format(i))
		}
		list = append(list, strings.Clone(v.Text(i)))
	}
	return list
}

// starEntries lists the columns of *, of t.* or of a struct's s.*.
func (f *frame) starEntries(star *ast.StarExpression) (entries []*entry) {
	var table []string
	if star.RelationName != "" {
		table = strings.Split(star.RelationName, ".")
	}
	for i := range f.input.entries {
		if e := &f.input.entries[i]; !e.spare && (e.in(table) || table != nil && e.in([]string{star.RelationName})) {
			entries = append(entries, e)
		}
	}
	if table == nil || entries != nil {
		return entries
	}
	ref := &ast.ColumnRefExpression{ColumnNames: table}
	ref.SetSpan(star.Span)
	value, _ := f.local(ref)
	if value.Expr == nil || value.Type().Kind != column.Struct {
		fail(star, errs.Invalid, "%q is neither a table of the FROM clause nor a struct", star.RelationName)
	}
	for _, field := range value.Type().Fields {
		field.NotNull = false
		entries = append(entries, &entry{Field: field, value: f.field(star, value.Expr, field.Name)})
	}
	return entries
}

func (f *frame) expandStar(star *ast.StarExpression) []item {
	all := &relation{}
	for _, e := range f.starEntries(star) {
		all.entries = append(all.entries, *e)
		all.entries[len(all.entries)-1].hidden = false
	}
	items := make([]item, len(all.entries))
	for i := range items {
		items[i] = item{Field: column.Field{Name: all.entries[i].Name}, entry: &all.entries[i]}
	}
	each := func(clause string, path []string, change func(*item)) {
		name, found := path[len(path)-1], false
		for _, i := range all.matches(name) {
			if all.entries[i].in(path[:len(path)-1]) {
				change(&items[i])
				found = true
			}
		}
		if !found {
			fail(star, errs.Invalid, "column %q of %s does not exist%s", strings.Join(path, "."), clause, suggest(name, all.names()))
		}
	}
	exclude := func(it *item) { it.entry = nil }
	for _, name := range star.ExcludeList {
		each("EXCLUDE", []string{name}, exclude)
	}
	for _, name := range star.QualifiedExcludeList {
		each("EXCLUDE", name.Path, exclude)
	}
	for _, r := range star.ReplaceList {
		each("REPLACE", []string{r.Key}, func(it *item) { it.written, it.Name = r.Expr, r.Key })
	}
	for _, r := range star.RenameList {
		each("RENAME", r.Key.Path, func(it *item) { it.Name = r.Name })
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.entry == nil })
}
