package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func isOuter(j *plan.Join) bool {
	return j.Kind == plan.Left || j.Kind == plan.Right || j.Kind == plan.Full
}

// narrowJoin stops an outer join from padding a side with nulls that the conditions above would throw away.
func narrowJoin(j *plan.Join, above []expr.Expr, left, right plan.Side) {
	if !isOuter(j) {
		return
	}
	rejects := func(side plan.Side) bool {
		return slices.ContainsFunc(above, func(c expr.Expr) bool { return rejectsNulls(c, side) })
	}
	stopPadding(j, rejects(left), rejects(right))
}

// stopPadding changes the kind of an outer join, so that it no longer pads the named sides with nulls.
func stopPadding(j *plan.Join, left, right bool) {
	keepsLeft := j.Kind != plan.Right && !right
	keepsRight := j.Kind != plan.Left && !left
	switch {
	case keepsLeft && keepsRight:
	case keepsLeft:
		j.Kind = plan.Left
	case keepsRight:
		j.Kind = plan.Right
	default:
		j.Kind = plan.Inner
	}
}

// narrowByKeys is narrowJoin for the keys of the inner joins above, which match no null. keys holds their columns.
// It reports whether it has changed a join.
func narrowByKeys(node plan.Node, keys plan.ColSet) (changed bool) {
	j, ok := node.(*plan.Join)
	if !ok || j.AsOf != nil || j.Kind != plan.Inner && !isOuter(j) {
		for _, in := range node.Inputs() {
			changed = narrowByKeys(*in, plan.ColSet{}) || changed
		}
		return changed
	}
	if isOuter(j) && len(keys) > 0 {
		isKey := func(c *expr.Col) bool { return keys[c.ID] }
		before := j.Kind
		stopPadding(j, slices.ContainsFunc(j.Left.Columns(), isKey), slices.ContainsFunc(j.Right.Columns(), isKey))
		changed = j.Kind != before
	}
	if j.Kind == plan.Inner {
		for _, c := range plan.Conjuncts(j.Cond) {
			for _, side := range plan.Operands(c, "=") {
				if col, isCol := side.(*expr.Col); isCol {
					keys[col.ID] = true
				}
			}
		}
	}
	changed = narrowByKeys(j.Left, keys) || changed
	return narrowByKeys(j.Right, keys) || changed
}

// rejectsNulls reports whether a condition cannot be true when all the columns are null.
func rejectsNulls(cond expr.Expr, cols plan.Side) bool {
	if l, ok := cond.(*expr.Lazy); ok {
		switch l.Form {
		case expr.And:
			return slices.ContainsFunc(l.Args, func(c expr.Expr) bool { return rejectsNulls(c, cols) })
		case expr.Or:
			return !slices.ContainsFunc(l.Args, func(c expr.Expr) bool { return !rejectsNulls(c, cols) })
		}
	}
	if args := plan.Operands(cond, "is not null"); args != nil {
		cond = args[0]
	}
	return becomesNull(cond, cols)
}

// becomesNull reports whether an expression is sure to be null when all the columns are.
func becomesNull(node expr.Expr, cols plan.Side) bool {
	switch e := node.(type) {
	case *expr.Col:
		return cols.Has(e)
	case *expr.Call:
		if e.Fn.Name == "in" {
			return becomesNull(e.Args[0], cols)
		}
		return e.Fn.Strict && slices.ContainsFunc(e.Args, func(a expr.Expr) bool { return becomesNull(a, cols) })
	}
	return false
}
