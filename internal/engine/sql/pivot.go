package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// maxPivoted bounds the columns that a PIVOT makes.
const maxPivoted = 10_000

func (b *binder) pivotRef(t *ast.PivotRef, env *environ) (r *relation) {
	from := b.from(t.Source, env)
	if t.Aggregates == nil {
		r = b.frame(env, from, "UNPIVOT").unpivot(t)
	} else {
		r = (&frame{binder: b, env: env, input: from, sel: &selection{}, clause: "PIVOT"}).pivot(t)
	}
	return r.named(t, plan.Name{Table: cmp.Or(t.Alias, "__unnamed_pivot")}, t.ColumnNameAlias)
}

// unused lists the columns of * that none of the values uses.
func (f *frame) unused(values ...expr.Expr) []*entry {
	used := plan.SetOf(expr.Columns(values...))
	return slices.DeleteFunc(f.starEntries(&ast.StarExpression{}), func(e *entry) bool { return used.Touches(e.value) })
}

// heading is one column of a PIVOT, with the text that each ON expression has in it.
type heading struct {
	name   string
	values []expr.Expr
}

// pivot aggregates by the groups and the ON expressions together. A second aggregation, by the groups alone,
// puts each result in its column.
func (f *frame) pivot(t *ast.PivotRef) *relation {
	s, headings := f.sel, []heading{{}}
	var on, results []expr.Expr
	for _, c := range t.Pivots {
		first := len(on)
		for _, e := range c.PivotExpressions {
			value := f.bind(e).Expr
			if !value.Type().IsInteger() { // values are matched as text, and equal ones may be spelled apart
				value = f.cast(e, value, textType, false)
			}
			on = append(on, value)
		}
		next := f.headings(t, c, on[first:])
		if len(headings)*len(next)*len(t.Aggregates) > maxPivoted {
			fail(t, errs.Invalid, "the PIVOT makes more than the limit of %d columns", maxPivoted)
		}
		var pairs []heading
		for _, a := range headings {
			for _, h := range next {
				if a.values != nil {
					h = heading{a.name + "_" + h.name, slices.Concat(a.values, h.values)}
				}
				pairs = append(pairs, h)
			}
		}
		headings = pairs
	}
	for _, e := range t.Aggregates {
		value := f.in("PIVOT", aggregates).bind(e).Expr
		if cols := expr.Columns(value); len(cols) == 0 || plan.SetOf(f.input.node.Columns()).Touches(value) || f.hasSubquery(value) {
			fail(e, errs.Invalid, "a value of PIVOT needs an aggregate, and can use columns and subqueries only inside one")
		}
		results = append(results, value)
	}
	used := slices.Clone(on)
	plan.Exprs(&plan.Aggregate{Calls: s.calls}, func(e *expr.Expr) { used = append(used, *e) })
	groups := f.unused(used...)
	if t.GroupBy != nil {
		groups = nil
		for _, name := range t.GroupBy {
			groups = append(groups, &f.input.entries[f.input.need(t, name, "the source of PIVOT")])
		}
	}
	if len(groups)+len(headings) == 0 {
		fail(t, errs.Invalid, "the PIVOT has no group and finds no value, so it has no column")
	}
	for _, e := range groups {
		s.keys.Add(e.value)
	}
	for _, value := range on {
		s.keys.Add(value)
	}
	node, lift := f.group(f.input.node, nil)
	spread, out := &plan.Aggregate{Input: node}, &plan.Project{}
	add := func(name string, value expr.Expr) {
		out.Items = append(out.Items, plan.Binding{Col: f.ids.New(name, value.Type()), Expr: value})
	}
	for _, e := range groups {
		key := plan.Binding{Col: f.column(e.value), Expr: e.value}
		lift(&key.Expr)
		spread.Keys = append(spread.Keys, key)
		add(e.Name, key.Col)
	}
	for i := range on {
		lift(&on[i])
	}
	absent := emptyResults(node.(*plan.Aggregate))
	for _, h := range headings {
		var conds []expr.Expr
		for i, value := range h.values {
			conds = append(conds, f.call(t, "is not distinct from", plain(f.cast(t, on[i], textType, false)), plain(value)))
		}
		cell := plan.Mapping{}
		for _, c := range s.calls {
			call := f.builtin("any_value", plain(c.Col))
			call.Filter = plan.And(conds...)
			spread.Calls, cell[c.Col.ID] = append(spread.Calls, call), call.Col
		}
		for i, e := range t.Aggregates {
			name := h.name
			if len(results) > 1 || e.GetAlias() != "" {
				name += "_" + cmp.Or(e.GetAlias(), f.render(e))
			}
			f.charge(e, plan.Size(results[i]))
			add(cmp.Or(name, "''"), cell.Apply(absent.Apply(results[i])))
		}
	}
	out.Input = spread
	return relationOf(out)
}

// headings lists the values of one ON or FOR: those written, those of its query, or those in the source.
func (f *frame) headings(t *ast.PivotRef, c ast.PivotColumn, on []expr.Expr) (list []heading) {
	refuseIf(c.PivotEnum != "", t, "the type ENUM")
	if c.Entries == nil {
		for _, value := range f.pivotValues(t, c, on[0]) {
			list = append(list, heading{value, []expr.Expr{text(value)}})
		}
		return list
	}
	var seen plan.Index
	for _, e := range c.Entries {
		var h heading
		var names []string
		written := rowItems(e.StarExpr)
		if written == nil && e.StarExpr != nil {
			written = []ast.Expr{e.StarExpr}
		}
		for _, v := range e.Values {
			written = append(written, stringLiteral(v.Str))
		}
		if len(written) != len(on) {
			fail(t, errs.Invalid, "an entry of PIVOT's IN list has %d values, and is compared with %d", len(written), len(on))
		}
		for _, w := range written {
			if ref, ok := w.(*ast.ColumnRefExpression); ok {
				w = stringLiteral(strings.Join(ref.ColumnNames, "."))
			}
			v, name := f.constant(w, textType, "PIVOT's IN list"), "NULL"
			if !v.IsNull(0) {
				name = strings.Clone(v.Text(0))
			}
			h.values, names = append(h.values, &expr.Const{Value: v}), append(names, name)
		}
		if _, added := seen.Add(signature("", h.values, nil)); !added {
			fail(t, errs.Invalid, "PIVOT's IN list has %s twice", strings.Join(names, ", "))
		}
		h.name = cmp.Or(e.Alias, strings.Join(names, "_"))
		list = append(list, h)
	}
	return list
}

// pivotValues runs a query for values that were not written. It stops once there are too many.
func (f *frame) pivotValues(t *ast.PivotRef, c ast.PivotColumn, on expr.Expr) (values []string) {
	var node plan.Node
	if c.Subquery == nil {
		node = f.distinct(f.attach(f.project(f.input.node, on)))
	} else if node = f.query(c.Subquery.Node, f.env).node; len(node.Columns()) != 1 {
		fail(c.Subquery, errs.Invalid, "the query in PIVOT's IN list must have one column")
	}
	seen := map[string]bool{}
	f.run(t, "a PIVOT that finds its own values", f.project(node, f.cast(t, node.Columns()[0], textType, false)), func(v *column.Vector) bool {
		for i := 0; i < v.Len && len(values) <= maxPivoted; i++ {
			if !v.IsNull(i) && !seen[v.Text(i)] {
				value := strings.Clone(v.Text(i))
				values, seen[value] = append(values, value), true
			}
		}
		return len(values) <= maxPivoted
	})
	if c.Subquery == nil {
		slices.Sort(values)
	}
	return values
}

// unpivot unnests a list of the names beside lists of the values.
func (f *frame) unpivot(t *ast.PivotRef) *relation {
	var used []expr.Expr
	var names []operand
	values := make([][]operand, len(t.UnpivotNames))
	for _, e := range t.Pivots[0].Entries {
		for _, row := range f.unpivoted(e.StarExpr) {
			if len(row) != len(values) {
				fail(e.StarExpr, errs.Invalid, "this entry of UNPIVOT has %d columns, and there are names for %d values", len(row), len(values))
			}
			var parts []string
			for i, value := range row {
				values[i], used, parts = append(values[i], plain(value.Expr)), append(used, value.Expr), append(parts, value.name)
			}
			names = append(names, plain(text(cmp.Or(e.Alias, strings.Join(parts, "_")))))
		}
	}
	node, out := &plan.Unnest{Input: f.input.node}, &plan.Project{}
	for _, e := range f.unused(used...) {
		out.Items = append(out.Items, plan.Binding{Col: f.ids.New(e.Name, e.Type), Expr: e.value})
	}
	var present []expr.Expr
	for i, name := range slices.Concat(t.Pivots[0].UnpivotNames, t.UnpivotNames) {
		items := names
		if i > 0 {
			items = values[i-1]
		}
		list := f.call(t, "list_value", items...)
		col := f.ids.New(name, list.Type().Elem())
		node.Lists, out.Items = append(node.Lists, plan.Binding{Col: col, Expr: list}), append(out.Items, plan.Binding{Col: col, Expr: col})
		if i > 0 && !t.IncludeNulls {
			present = append(present, f.call(t, "is not null", plain(col)))
		}
	}
	out.Input = f.filter(f.attach(node), plan.And(present...))
	return relationOf(out)
}

// unpivoted binds an entry of UNPIVOT as rows of values, each named after the column that it uses.
func (f *frame) unpivoted(e ast.Expr) (rows [][]operand) {
	columns := map[expr.ID]string{}
	one := func(it item) operand {
		g := *f
		if g.star = it.entry; it.written == nil {
			return operand{Expr: it.entry.value, name: it.entry.Name}
		}
		if c, ok := it.written.(*ast.ConstantExpression); ok {
			found := f.input.entries[f.input.need(c, c.Literal.Text, "the source of UNPIVOT")]
			return operand{Expr: found.value, name: found.Name}
		}
		if ref, ok := it.written.(*ast.ColumnRefExpression); ok {
			if value, found := f.reference(ref); found != nil {
				return operand{Expr: value.Expr, name: found.Name}
			}
		}
		for i := len(columns); i < len(f.input.entries); i++ {
			if c, ok := f.input.entries[i].value.(*expr.Col); ok {
				columns[c.ID] = f.input.entries[i].Name
			}
		}
		value := g.bind(it.written)
		cols := expr.Columns(value.Expr)
		if len(cols) != 1 || columns[cols[0].ID] == "" {
			fail(it.written, errs.Invalid, "an expression of UNPIVOT must use exactly one column")
		}
		return operand{Expr: value.Expr, name: columns[cols[0].ID]}
	}
	if written := rowItems(e); written != nil {
		var row []operand
		for _, w := range written {
			row = append(row, one(item{written: w}))
		}
		return [][]operand{row}
	}
	for _, it := range f.expand(e) {
		rows = append(rows, []operand{one(it)})
	}
	return rows
}
