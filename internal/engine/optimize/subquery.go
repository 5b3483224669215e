package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// sinkSubquery moves an uncorrelated scalar subquery below the inner joins of its left side, down to the input that the
// first of the conditions compares with it. That condition can then filter the input before it is joined.
// It returns the topmost of those joins, or nil if nothing has moved.
func sinkSubquery(subquery *plan.Join, conds []expr.Expr, left plan.Side) plan.Node {
	if subquery.Kind != plan.Single || subquery.Cond != nil || len(conds) == 0 || expr.Volatile(conds[0]) {
		return nil
	}
	compared := slices.DeleteFunc(expr.Columns(conds[0]), func(c *expr.Col) bool { return !left.Has(c) })
	if len(compared) == 0 {
		return nil
	}
	top := subquery.Left
	place := &top
	for {
		below := inputWith(*place, compared)
		if below == nil {
			break
		}
		place = below
	}
	if place == &top {
		return nil
	}
	subquery.Left = *place
	*place = subquery
	return top
}

// inputWith returns the input of an inner join that gives all the columns. It returns nil if neither does, and for any
// other node.
func inputWith(node plan.Node, cols []*expr.Col) *plan.Node {
	j, ok := node.(*plan.Join)
	if !ok || j.Kind != plan.Inner || !reorderable(j) {
		return nil
	}
	left, right := j.Sides()
	switch {
	case !slices.ContainsFunc(cols, right.Has):
		return &j.Left
	case !slices.ContainsFunc(cols, left.Has):
		return &j.Right
	}
	return nil
}
