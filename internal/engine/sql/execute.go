package sql

import (
	"errors"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

var errEnough = errors.New("no more rows are wanted")

// execute runs a query of one column, on whose result the statement's plan depends. take reports whether it
// wants more.
func (b *binder) execute(at ast.Node, what string, node plan.Node, take func(*column.Vector) bool) {
	refuseIf(b.Run == nil, at, what)
	refuseIf(b.recursions > 0, at, what+", inside a recursive CTE,")
	// The optimiser changes the plan that it is given, and the statement may use parts of this one again.
	used, made := plan.ColSet{}, plan.ColSet{}
	copies := map[*plan.Shared]*plan.Shared{}
	var copyOf func(plan.Node) plan.Node
	copyOf = func(n plan.Node) plan.Node {
		b.charge(at, 1)
		n = plan.Clone(n)
		plan.Exprs(n, func(e *expr.Expr) { used.Add(*e) })
		plan.Defines(n, func(c **expr.Col) { made[(*c).ID] = true })
		for _, in := range n.Inputs() {
			*in = copyOf(*in)
		}
		if r, ok := n.(*plan.Reuse); ok {
			if copies[r.Of] == nil {
				copies[r.Of] = &plan.Shared{Name: r.Of.Name, Root: copyOf(r.Of.Root), Keep: r.Of.Keep}
			}
			r.Of = copies[r.Of]
		}
		return n
	}
	node = copyOf(node)
	for id := range used {
		refuseIf(!made[id], at, what+", with a column of an outer query,")
	}
	err := b.Run(b.ctx, node, func(batch *column.Batch) error {
		if !take(batch.Cols[0]) {
			return errEnough
		}
		return nil
	})
	if !errors.Is(err, errEnough) {
		check(at, err)
	}
}
