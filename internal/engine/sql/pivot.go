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

// pivotRef binds PIVOT and UNPIVOT. The parser gives their statements this form too.
func (b *binder) pivotRef(t *ast.PivotRef, env *queryEnv) (r *relation) {
	from := b.from(t.Source, env)
	if t.Aggregates == nil {
		r = b.scope(env, from, "UNPIVOT").unpivot(t)
	} else {
		sc := &scope{binder: b, env: env, input: from, sel: &selection{}, clause: "PIVOT"}
		r = sc.pivot(t)
	}
	return r.named(t, plan.Name{Table: cmp.Or(t.Alias, "__unnamed_pivot")}, t.ColumnNameAlias)
}

// unused lists the columns of * that none of the values uses.
func (sc *scope) unused(values ...expr.Expr) []*entry {
	used := plan.SetOf(expr.Columns(values...))
	isUsed := func(e *entry) bool { return used.Touches(e.value) }
	return slices.DeleteFunc(sc.starEntries(&ast.StarExpression{}), isUsed)
}

// heading is one column of a PIVOT, with the text that each ON expression has in it.
type heading struct {
	name   string
	values []expr.Expr
}

// pivot aggregates by the groups and the ON expressions together. A second aggregation, by the groups alone,
// puts each result in its column.
func (sc *scope) pivot(t *ast.PivotRef) *relation {
	on, headings := sc.pivotColumns(t)
	results := sc.pivotResults(t)
	groups := sc.pivotGroups(t, on)
	if len(groups)+len(headings) == 0 {
		fail(t, errs.Invalid, "the PIVOT has no group and finds no value, so it has no column")
	}
	for _, e := range groups {
		sc.sel.keys.Add(e.value)
	}
	for _, value := range on {
		sc.sel.keys.Add(value)
	}
	node, regroup := sc.group(sc.input.node, nil)

	spread := &plan.Aggregate{Input: node}
	out := &plan.Project{Input: spread}
	add := func(name string, value expr.Expr) {
		out.Items = append(out.Items, plan.Binding{Col: sc.ids.New(name, value.Type()), Expr: value})
	}
	for _, e := range groups {
		key := plan.Binding{Col: sc.column(e.value), Expr: e.value}
		regroup(&key.Expr)
		spread.Keys = append(spread.Keys, key)
		add(e.Name, key.Col)
	}
	for i := range on {
		regroup(&on[i])
	}
	absent := emptyResults(node.(*plan.Aggregate))
	for _, h := range headings {
		cells := sc.pivotCells(t, spread, on, h)
		for i, e := range t.Aggregates {
			name := h.name
			if len(results) > 1 || e.GetAlias() != "" {
				name += "_" + cmp.Or(e.GetAlias(), sc.render(e))
			}
			sc.charge(e, plan.Size(results[i]))
			add(cmp.Or(name, "''"), cells.Apply(absent.Apply(results[i])))
		}
	}
	return relationOf(out)
}

// pivotColumns binds the ON expressions, and returns a heading for every combination of their values.
func (sc *scope) pivotColumns(t *ast.PivotRef) (on []expr.Expr, headings []heading) {
	headings = []heading{{}}
	for _, c := range t.Pivots {
		first := len(on)
		for _, e := range c.PivotExpressions {
			value := sc.bind(e).Expr
			if !value.Type().IsInteger() { // values are matched as text, and equal ones may be spelled apart
				value = sc.explicitCast(e, value, textType, false)
			}
			on = append(on, value)
		}
		next := sc.headings(t, c, on[first:])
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
	return on, headings
}

// pivotResults binds the expressions of USING.
func (sc *scope) pivotResults(t *ast.PivotRef) (results []expr.Expr) {
	input := plan.SetOf(sc.input.node.Columns())
	for _, e := range t.Aggregates {
		value := sc.in("PIVOT", aggregates).bind(e).Expr
		if len(expr.Columns(value)) == 0 || input.Touches(value) || sc.hasSubquery(value) {
			fail(e, errs.Invalid, "a value of PIVOT needs an aggregate, and can use columns and subqueries only inside one")
		}
		results = append(results, value)
	}
	return results
}

// pivotGroups returns the columns of GROUP BY or, without it, all those that the PIVOT does not use otherwise.
func (sc *scope) pivotGroups(t *ast.PivotRef, on []expr.Expr) (groups []*entry) {
	if t.GroupBy == nil {
		used := slices.Clone(on)
		plan.Exprs(&plan.Aggregate{Calls: sc.sel.calls}, func(e *expr.Expr) { used = append(used, *e) })
		return sc.unused(used...)
	}
	for _, name := range t.GroupBy {
		i := sc.input.mustFind(t, name, "the source of PIVOT")
		groups = append(groups, &sc.input.entries[i])
	}
	return groups
}

// pivotCells adds to spread the calls that pick each aggregate's result for one heading, and maps the results to them.
func (sc *scope) pivotCells(at ast.Node, spread *plan.Aggregate, on []expr.Expr, h heading) plan.Mapping {
	var conds []expr.Expr
	for i, value := range h.values {
		asText := sc.explicitCast(at, on[i], textType, false)
		conds = append(conds, sc.call(at, "is not distinct from", plain(asText), plain(value)))
	}
	cells := plan.Mapping{}
	for _, c := range sc.sel.calls {
		call := sc.builtin("any_value", plain(c.Col))
		call.Filter = plan.And(conds...)
		spread.Calls = append(spread.Calls, call)
		cells[c.Col.ID] = call.Col
	}
	return cells
}

// headings lists the values of one ON or FOR: those written, those of its query, or those in the source.
func (sc *scope) headings(t *ast.PivotRef, c ast.PivotColumn, on []expr.Expr) (list []heading) {
	refuseIf(c.PivotEnum != "", t, "the type ENUM")
	if c.Entries == nil {
		for _, value := range sc.pivotValues(t, c, on[0]) {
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
			fail(t, errs.Invalid, "an entry of PIVOT's IN list has %d values, and is compared with %d",
				len(written), len(on))
		}
		for _, w := range written {
			if ref, ok := w.(*ast.ColumnRefExpression); ok {
				w = stringLiteral(strings.Join(ref.ColumnNames, "."))
			}
			v := sc.constant(w, textType, "PIVOT's IN list")
			name := "NULL"
			if !v.IsNull(0) {
				name = strings.Clone(v.Text(0))
			}
			h.values = append(h.values, &expr.Const{Value: v})
			names = append(names, name)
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
func (sc *scope) pivotValues(t *ast.PivotRef, c ast.PivotColumn, on expr.Expr) (values []string) {
	var node plan.Node
	if c.Subquery == nil {
		node = sc.distinct(sc.attach(sc.project(sc.input.node, on)))
	} else {
		node = sc.query(c.Subquery.Node, sc.env).node
	}
	if len(node.Columns()) != 1 {
		fail(c.Subquery, errs.Invalid, "the query in PIVOT's IN list must have one column")
	}
	seen := map[string]bool{}
	node = sc.project(node, sc.explicitCast(t, node.Columns()[0], textType, false))
	sc.execute(t, "a PIVOT that finds its own values", node, func(v *column.Vector) bool {
		for i := 0; i < v.Len && len(values) <= maxPivoted; i++ {
			if !v.IsNull(i) && !seen[v.Text(i)] {
				value := strings.Clone(v.Text(i))
				values = append(values, value)
				seen[value] = true
			}
		}
		return len(values) <= maxPivoted
	})
	if c.Subquery == nil {
		slices.Sort(values)
	}
	return values
}
