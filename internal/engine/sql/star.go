package sql

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// expand turns an element of a select list into its items.
func (f *frame) expand(e ast.Expr) []item {
	star, bare := e.(*ast.StarExpression)
	filtered := filteredStar(e)
	switch {
	case filtered != nil:
		star, bare = filtered, true
	case !bare:
		star = f.findColumns(e)
	}
	if star == nil {
		return []item{{Field: column.Field{Name: e.GetAlias()}, written: e}}
	}
	items := f.expandStar(star)
	if len(items) == 0 && len(f.input.entries) == 0 {
		fail(star, errs.Invalid, "* needs a FROM clause")
	}
	var pattern *regexp.Regexp
	if filtered != nil {
		items = f.pickMatching(e, star, items)
	} else if star.Expr != nil {
		items, pattern = f.pickColumns(star, items)
	}
	for i := range items {
		it := &items[i]
		if !bare {
			f.substitute(e, it)
		}
		switch alias := e.GetAlias(); {
		case alias == "":
		case star.Columns || filtered != nil:
			it.Name = expandAlias(e, it.entry.Name, pattern)
		default:
			it.Name = alias
		}
	}
	return items
}

// substitute turns an item of COLUMNS(...) into the copy of e that uses it.
func (f *frame) substitute(e ast.Expr, it *item) {
	it.Name = it.entry.Name
	if replacement := it.written; replacement != nil {
		value := f.bind(replacement).Expr
		it.entry = &entry{Field: column.Field{Name: it.Name, Type: value.Type()}, value: value}
		p := printer{b: f.binder, star: replacement}
		p.expr(e)
		it.Name = p.out.String()
	}
	it.written = e
}

// bindEach binds an expression once for each column of the star or the COLUMNS(...) in it, or just once.
func (f *frame) bindEach(e ast.Expr) (values []expr.Expr) {
	for _, it := range f.expand(e) {
		if it.written == nil {
			values = append(values, it.entry.value)
			continue
		}
		g := *f
		g.star = it.entry
		values = append(values, g.bind(it.written).Expr)
	}
	return values
}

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
		e, negated = not.Operands[0], true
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
func (f *frame) pickMatching(e ast.Expr, star *ast.StarExpression, items []item) []item {
	if star.ReplaceList != nil || star.RenameList != nil {
		fail(star, errs.Invalid, "* with a pattern takes no REPLACE or RENAME")
	}
	call, negated := nameTest(e)
	items = slices.DeleteFunc(items, func(it item) bool {
		test := *call
		test.Arguments = append([]ast.FunctionArgument{{Expr: stringLiteral(it.Name)}}, call.Arguments[1:]...)
		passes := f.constant(&test, boolType, "the pattern after *")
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
			if f.input.matches(name) == nil {
				f.input.need(star, name, "the FROM clause")
			}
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
	if star.RelationName == "" {
		return f.allEntries(star.QualifiedExcludeList)
	}
	table := strings.Split(star.RelationName, ".")
	for i := range f.input.entries {
		if e := &f.input.entries[i]; !e.spare && (e.in(table) || e.in([]string{star.RelationName})) {
			entries = append(entries, e)
		}
	}
	if entries != nil {
		return entries
	}
	ref := &ast.ColumnRefExpression{ColumnNames: table}
	ref.SetSpan(star.Span)
	value, _ := f.local(ref)
	if value.Expr == nil || value.Type().Kind != column.Struct {
		fail(star, errs.Invalid, "%q is neither a table of the FROM clause nor a struct", star.RelationName)
	}
	for i, field := range value.Type().Fields {
		field.Name = fieldName(value.Type(), i)
		field.NotNull = false
		entries = append(entries, &entry{Field: field, value: f.fieldAt(star, value.Expr, i)})
	}
	return entries
}

// allEntries lists the columns of a bare *. One that USING has merged comes once, in the place of the first of its
// tables whose column is not excluded. The excluded ones are listed too, for the caller to check and remove.
func (f *frame) allEntries(excluded []ast.QualifiedColumnName) (entries []*entry) {
	isExcluded := func(e *entry) bool {
		return slices.ContainsFunc(excluded, func(name ast.QualifiedColumnName) bool {
			last := len(name.Path) - 1
			return strings.EqualFold(name.Path[last], e.Name) && e.in(name.Path[:last])
		})
	}
	waiting := map[string]*entry{} // the columns that have no place yet
	for i := range f.input.entries {
		e := &f.input.entries[i]
		switch {
		case e.spare || e.merged && e.hidden:
		case e.merged:
			waiting[fold(e.Name)] = e
		case isExcluded(e):
			entries = append(entries, e)
			if !e.hidden {
				waiting[fold(e.Name)] = e
			}
		case !e.hidden:
			entries = append(entries, e)
		case waiting[fold(e.Name)] != nil:
			placed := *waiting[fold(e.Name)]
			placed.table = e.table
			entries = append(entries, &placed)
			delete(waiting, fold(e.Name))
		}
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
		replaced := false
		each("REPLACE", []string{r.Key}, func(it *item) {
			if replaced { // as in DuckDB, the columns that share a name have one replacement
				exclude(it)
			}
			it.written, it.Name = r.Expr, r.Key
			replaced = true
		})
	}
	for _, r := range star.RenameList {
		each("RENAME", r.Key.Path, func(it *item) { it.Name = r.Name })
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.entry == nil })
}
