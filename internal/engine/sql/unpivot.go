package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// unpivot unnests a list of the names beside lists of the values.
func (sc *scope) unpivot(t *ast.PivotRef) *relation {
	var used []expr.Expr
	var names []operand
	values := make([][]operand, len(t.UnpivotNames))
	for _, e := range t.Pivots[0].Entries {
		for _, row := range sc.unpivoted(e.StarExpr) {
			if len(row) != len(values) {
				fail(e.StarExpr, errs.Invalid, "this entry of UNPIVOT has %d columns, and there are names for %d values",
					len(row), len(values))
			}
			var parts []string
			for i, value := range row {
				values[i] = append(values[i], plain(value.Expr))
				used = append(used, value.Expr)
				parts = append(parts, value.name)
			}
			names = append(names, plain(text(cmp.Or(e.Alias, strings.Join(parts, "_")))))
		}
	}
	node := &plan.Unnest{Input: sc.input.node}
	out := &plan.Project{}
	for _, e := range sc.unused(used...) {
		out.Items = append(out.Items, plan.Binding{Col: sc.ids.New(e.Name, e.Type), Expr: e.value})
	}
	var present []expr.Expr
	for i, name := range slices.Concat(t.Pivots[0].UnpivotNames, t.UnpivotNames) {
		items := names
		if i > 0 {
			items = values[i-1]
		}
		list := sc.call(t, "list_value", items...)
		col := sc.ids.New(name, list.Type().Elem())
		node.Lists = append(node.Lists, plan.Binding{Col: col, Expr: list})
		out.Items = append(out.Items, plan.Binding{Col: col, Expr: col})
		if i > 0 && !t.IncludeNulls {
			present = append(present, sc.call(t, "is not null", plain(col)))
		}
	}
	out.Input = sc.filter(sc.attach(node), plan.And(present...))
	return relationOf(out)
}

// unpivoted binds an entry of UNPIVOT as rows of values, each named after the column that it uses.
func (sc *scope) unpivoted(e ast.Expr) (rows [][]operand) {
	columns := map[expr.ID]string{}
	one := func(it item) operand {
		if it.written == nil {
			return operand{Expr: it.entry.value, name: it.entry.Name}
		}
		if c, ok := it.written.(*ast.ConstantExpression); ok {
			found := sc.input.entries[sc.input.mustFind(c, c.Literal.Text, "the source of UNPIVOT")]
			return operand{Expr: found.value, name: found.Name}
		}
		if ref, ok := it.written.(*ast.ColumnRefExpression); ok {
			if value, found := sc.reference(ref); found != nil {
				return operand{Expr: value.Expr, name: found.Name}
			}
		}
		for i := len(columns); i < len(sc.input.entries); i++ {
			if c, ok := sc.input.entries[i].value.(*expr.Col); ok {
				columns[c.ID] = sc.input.entries[i].Name
			}
		}
		value := sc.withStar(it.entry).bind(it.written)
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
	for _, it := range sc.expand(e) {
		rows = append(rows, []operand{one(it)})
	}
	return rows
}
