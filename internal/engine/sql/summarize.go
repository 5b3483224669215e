package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// summarize aggregates every column of a query in one pass, and unnests the results into a row for each.
func (b *binder) summarize(at ast.Node, query *relation) *relation {
	names := strings.Fields("column_name column_type min max approx_unique avg std q25 q50 q75 count null_percentage")
	agg, lists := &plan.Aggregate{Input: query.node}, make([][]operand, len(names))
	of := func(name string, args ...operand) operand {
		call := b.builtin(name, args...)
		agg.Calls = append(agg.Calls, call)
		return plain(call.Col)
	}
	spelled := func(value operand) expr.Expr { return b.cast(at, value.Expr, textType, false) }
	rows, null := of("count"), plan.Null(textType)
	quartiles := plain(&expr.Const{Value: column.NewList(column.ListOf(doubleType), []int32{0, 3},
		column.New(doubleType, []float64{0.25, 0.5, 0.75}, nil), nil)})
	for _, e := range query.entries {
		b.charge(at, len(names))
		x := plain(e.value)
		missing := b.call(at, "*", plain(b.call(at, "-", rows, of("count", x))), plain(bigint(100)))
		share := b.call(at, "/", plain(missing), plain(b.call(at, "nullif", rows, plain(bigint(0)))))
		row := []expr.Expr{
			text(e.Name), text(e.Type.String()), spelled(of("min", x)), spelled(of("max", x)), of("approx_count_distinct", x).Expr,
			null, null, null, null, null, rows.Expr, b.cast(at, share, column.DecimalOf(9, 2), false),
		}
		if e.Type.IsNumeric() {
			row[6] = spelled(of("stddev", x))
		}
		if k := e.Type.Kind; e.Type.IsNumeric() || k == column.Date || k == column.Time || k == column.Timestamp {
			row[5] = spelled(of("avg", x))
			found := of("quantile_disc", x, quartiles)
			for i := range 3 {
				row[7+i] = spelled(plain(b.call(at, "array_extract", found, plain(bigint(int64(i+1))))))
			}
		}
		for i, value := range row {
			lists[i] = append(lists[i], plain(value))
		}
	}
	node := &plan.Unnest{Input: agg}
	for i, name := range names {
		list := b.call(at, "list_value", lists[i]...)
		node.Lists = append(node.Lists, plan.Binding{Col: b.ids.New(name, list.Type().Elem()), Expr: list})
	}
	return relationOf(&plan.Project{Input: node, Items: plan.Keep(node.Columns()[len(agg.Calls):])})
}
