package sql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// expand turns an element of a select list into its items.
func (sc *scope) expand(e ast.Expr) []item {
	star, bare := e.(*ast.StarExpression)
	filtered := filteredStar(e)
	switch {
	case filtered != nil:
		star = filtered
		bare = true
	case !bare:
		star = sc.findColumns(e)
	}
	if star == nil {
		return []item{{Field: column.Field{Name: e.GetAlias()}, written: e}}
	}
	items := sc.expandStar(star)
	if len(items) == 0 && len(sc.input.entries) == 0 {
		fail(star, errs.Invalid, "* needs a FROM clause")
	}
	var pattern *regexp.Regexp
	if filtered != nil {
		items = sc.pickMatching(e, star, items)
	} else if star.Expr != nil {
		items, pattern = sc.pickColumns(star, items)
	}
	for i := range items {
		it := &items[i]
		if !bare {
			sc.substitute(e, it)
		}
		alias := e.GetAlias()
		switch {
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
func (sc *scope) substitute(e ast.Expr, it *item) {
	it.Name = it.entry.Name
	if replacement := it.written; replacement != nil {
		value := sc.bind(replacement).Expr
		it.entry = &entry{Field: column.Field{Name: it.Name, Type: value.Type()}, value: value}
		p := printer{b: sc.binder, star: replacement}
		p.expr(e)
		it.Name = p.out.String()
	}
	it.written = e
}

// bindEach binds an expression once for each column of the star or the COLUMNS(...) in it, or just once.
func (sc *scope) bindEach(e ast.Expr) (values []expr.Expr) {
	for _, it := range sc.expand(e) {
		if it.written == nil {
			values = append(values, it.entry.value)
			continue
		}
		values = append(values, sc.withStar(it.entry).bind(it.written).Expr)
	}
	return values
}

// starEntries lists the columns of *, of t.* or of a struct's s.*.
func (sc *scope) starEntries(star *ast.StarExpression) (entries []*entry) {
	if star.RelationName == "" {
		return sc.allEntries(star.QualifiedExcludeList)
	}
	table := strings.Split(star.RelationName, ".")
	for i := range sc.input.entries {
		if e := &sc.input.entries[i]; !e.secondName && (e.in(table) || e.in([]string{star.RelationName})) {
			entries = append(entries, e)
		}
	}
	if entries != nil {
		return entries
	}
	ref := &ast.ColumnRefExpression{ColumnNames: table}
	ref.SetSpan(star.Span)
	value, _ := sc.local(ref)
	if value.Expr == nil || value.Type().Kind != column.Struct {
		fail(star, errs.Invalid, "%q is neither a table of the FROM clause nor a struct", star.RelationName)
	}
	for i, field := range value.Type().Fields {
		field.Name = fieldName(value.Type(), i)
		field.NotNull = false
		entries = append(entries, &entry{Field: field, value: sc.fieldAt(star, value.Expr, i)})
	}
	return entries
}

// allEntries lists the columns of a bare *. One that USING has merged comes once, in the place of the first of its
// tables whose column is not excluded. The excluded ones are listed too, for the caller to check and remove.
func (sc *scope) allEntries(excluded []ast.QualifiedColumnName) (entries []*entry) {
	isExcluded := func(e *entry) bool {
		return slices.ContainsFunc(excluded, func(name ast.QualifiedColumnName) bool {
			last := len(name.Path) - 1
			return strings.EqualFold(name.Path[last], e.Name) && e.in(name.Path[:last])
		})
	}
	waiting := map[string]*entry{} // the columns that have no place yet
	for i := range sc.input.entries {
		e := &sc.input.entries[i]
		switch {
		case e.secondName || e.merged && e.hidden:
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

// expandStar lists the columns of a star, with its EXCLUDE, REPLACE and RENAME applied.
func (sc *scope) expandStar(star *ast.StarExpression) []item {
	all := &relation{}
	for _, e := range sc.starEntries(star) {
		all.entries = append(all.entries, *e)
		all.entries[len(all.entries)-1].hidden = false
	}
	items := make([]item, len(all.entries))
	for i := range items {
		items[i] = item{Field: column.Field{Name: all.entries[i].Name}, entry: &all.entries[i]}
	}
	each := func(clause string, path []string, change func(*item)) {
		name := path[len(path)-1]
		found := false
		for _, i := range all.matches(name) {
			if all.entries[i].in(path[:len(path)-1]) {
				change(&items[i])
				found = true
			}
		}
		if !found {
			fail(star, errs.Invalid, "column %q of %s does not exist%s",
				strings.Join(path, "."), clause, suggest(name, all.names()))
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
			it.written = r.Expr
			it.Name = r.Key
			replaced = true
		})
	}
	for _, r := range star.RenameList {
		each("RENAME", r.Key.Path, func(it *item) { it.Name = r.Name })
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.entry == nil })
}
