package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// summarize aggregates every column of a query in one pass, and unnests the results into a row for each.
func (b *binder) summarize(at ast.Node, query *relation) *relation {
	agg := &plan.Aggregate{Input: query.node}
	rows := b.addCall(agg, "count")
	lists := make([][]operand, len(summaryColumns))
	for _, e := range query.entries {
		b.charge(at, len(summaryColumns))
		summary := b.summarizeColumn(at, agg, e, rows)
		for i, name := range summaryColumns {
			value, ok := summary[name]
			if !ok {
				value = plan.Null(textType)
			}
			lists[i] = append(lists[i], plain(value))
		}
	}
	node := &plan.Unnest{Input: agg}
	for i, name := range summaryColumns {
		list := b.call(at, "list_value", lists[i]...)
		node.Lists = append(node.Lists, plan.Binding{Col: b.ids.New(name, list.Type().Elem()), Expr: list})
	}
	return relationOf(&plan.Project{Input: node, Items: plan.Keep(node.Columns()[len(agg.Calls):])})
}

var summaryColumns = []string{
	"column_name", "column_type", "min", "max", "approx_unique", "avg", "std", "q25", "q50", "q75", "count",
	"null_percentage",
}

// summarizeColumn adds the calls for one column to agg. It returns those of summaryColumns that apply to its type.
func (b *binder) summarizeColumn(at ast.Node, agg *plan.Aggregate, e entry, rows operand) map[string]expr.Expr {
	x := plain(e.value)
	asText := func(value operand) expr.Expr { return b.explicitCast(at, value.Expr, textType, false) }
	nulls := b.call(at, "-", rows, b.addCall(agg, "count", x))
	hundredfold := b.call(at, "*", plain(nulls), plain(bigint(100)))
	divisor := b.call(at, "nullif", rows, plain(bigint(0)))
	percentage := b.call(at, "/", plain(hundredfold), plain(divisor))
	summary := map[string]expr.Expr{
		"column_name":     text(e.Name),
		"column_type":     text(e.Type.String()),
		"approx_unique":   b.addCall(agg, "approx_count_distinct", x).Expr,
		"count":           rows.Expr,
		"null_percentage": b.cast(at, percentage, column.DecimalOf(9, 2), false),
	}
	if function.CheckOrder(e.Type) != nil {
		return summary
	}
	summary["min"] = asText(b.addCall(agg, "min", x))
	summary["max"] = asText(b.addCall(agg, "max", x))
	if e.Type.IsNumeric() {
		summary["std"] = asText(b.addCall(agg, "stddev", x))
	}
	isTemporal := e.Type.Kind == column.Date || e.Type.Kind == column.Time || e.Type.Kind == column.Timestamp
	if !e.Type.IsNumeric() && !isTemporal {
		return summary
	}
	summary["avg"] = asText(b.addCall(agg, "avg", x))
	fractions := column.New(doubleType, []float64{0.25, 0.5, 0.75}, nil)
	fractionList := column.NewList(column.ListOf(doubleType), []int32{0, int32(fractions.Len)}, fractions, nil)
	quartiles := b.addCall(agg, "quantile_disc", x, plain(&expr.Const{Value: fractionList}))
	for i, name := range []string{"q25", "q50", "q75"} {
		summary[name] = asText(plain(b.call(at, "array_extract", quartiles, plain(bigint(int64(i+1))))))
	}
	return summary
}

// addCall adds a call to an aggregation, and returns its result.
func (b *binder) addCall(agg *plan.Aggregate, name string, args ...operand) operand {
	call := b.builtin(name, args...)
	agg.Calls = append(agg.Calls, call)
	return plain(call.Col)
}
