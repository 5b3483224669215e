package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (t *task) project(n *plan.Project, d demand) operator {
	out := layoutOf(n.Columns())
	items := n.Items
	if len(out.cols) < len(items) { // a column that is passed through twice keeps its ID
		items = make([]plan.Binding, len(out.cols))
		for _, item := range n.Items {
			items[out.at(item.Col)] = item
		}
	}
	definition := func(c *expr.Col) expr.Expr { return items[out.at(c)].Expr }
	d.filters = renameFilters(d.filters, definition)
	return t.compute(n.Input, each(d.cols, definition), d)
}

// compute opens a node, and gives the values of expressions over its columns. They replace d.cols.
func (t *task) compute(node plan.Node, exprs []expr.Expr, d demand) operator {
	isComputed := func(e expr.Expr) bool {
		_, isCol := e.(*expr.Col)
		return !isCol
	}
	if !slices.ContainsFunc(exprs, isComputed) {
		d.cols = each(exprs, func(e expr.Expr) *expr.Col { return e.(*expr.Col) })
		return t.open(node, d)
	}
	d.cols = expr.Columns(exprs...)
	d.untouched = false
	t = t.fitted(widthToEvaluate(exprs))
	compile := func() *expr.Program { return expr.Compile(d.cols, exprs...).Under(t.ctx) }
	return wrapped(t.open(node, d), compile, t.evaluated)
}

// evaluated gives the program's values for each batch, in several pieces where they are large.
func (t *task) evaluated(program *expr.Program, in puller) puller {
	var rest *column.Batch
	return func() (*column.Batch, error) {
		if rest == nil {
			b, err := in()
			if !hasRows(b, err) {
				return b, err
			}
			rest = b
		}
		defer t.stats.since(t.stats.now())
		out, err := program.EvalPiece(rest)
		if err == nil && out.Len < rest.Len {
			rest = rest.Slice(out.Len, rest.Len)
		} else {
			rest = nil
		}
		return out, err
	}
}

// computing is compute for an operator that pulls its input itself, and keeps the rows.
func (t *task) computing(node plan.Node, exprs []expr.Expr, filters []runtimeFilter) input {
	return func(t *task) operator {
		return t.splitBeforeExpansion(t.unfitted().compute(node, exprs, demand{filters: filters}))
	}
}
