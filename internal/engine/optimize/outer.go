package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// narrowJoin stops an outer join from padding a side with nulls that the conditions above would throw away.
func narrowJoin(j *plan.Join, above []expr.Expr, left, right plan.Side) {
	if j.Kind != plan.Left && j.Kind != plan.Right && j.Kind != plan.Full {
		return
	}
	rejects := func(side plan.Side) bool {
		return slices.ContainsFunc(above, func(c expr.Expr) bool { return rejectsNulls(c, side) })
	}
	keepsLeft := j.Kind != plan.Right && !rejects(right)
	keepsRight := j.Kind != plan.Left && !rejects(left)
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
