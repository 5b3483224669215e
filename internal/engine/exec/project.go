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
	d.sieves = rename(d.sieves, definition)
	return t.compute(n.Input, each(d.cols, definition), d)
}

// compute opens a node, and gives the values of expressions over its columns. They replace d.cols.
func (t *task) compute(node plan.Node, exprs []expr.Expr, d demand) operator {
	if !slices.ContainsFunc(exprs, func(e expr.Expr) bool { _, isCol := e.(*expr.Col); return !isCol }) {
		d.cols = each(exprs, func(e expr.Expr) *expr.Col { return e.(*expr.Col) })
		return t.open(node, d)
	}
	d.cols, d.untouched = expr.Columns(exprs...), false
	return t.mapped(t.paced(t.open(node, d), d.cols, exprs...), func() mapper {
		program := expr.Compile(d.cols, exprs...)
		return func(b *column.Batch) (*column.Batch, error) {
			cols, err := program.Eval(b)
			return &column.Batch{Cols: cols, Len: b.Len}, err
		}
	})
}
