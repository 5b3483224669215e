package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// dissolveKeys turns a join's keys into conditions, so that the other rules have one form to deal with.
func dissolveKeys(n plan.Node) {
	j, ok := n.(*plan.Join)
	if !ok {
		return
	}
	var conds []expr.Expr
	for _, k := range j.Keys {
		if k.NullsEqual {
			conds = append(conds, call("is not distinct from", k.Left, k.Right))
		} else {
			conds = append(conds, call("=", k.Left, k.Right))
		}
	}
	j.Cond = plan.And(append(conds, j.Cond)...)
	j.Keys = nil
}

// equality returns the sides of a condition that a hash table can test, or nil.
func equality(cond expr.Expr) (sides []expr.Expr, nullsEqual bool) {
	sides = plan.Operands(cond, "=")
	if sides == nil {
		sides = plan.Operands(cond, "is not distinct from")
		nullsEqual = true
	}
	if sides == nil || expr.Volatile(cond) {
		return nil, false
	}
	return sides, nullsEqual
}

// extractKeys makes keys of the equalities between a join's sides.
func extractKeys(n plan.Node) {
	j, ok := n.(*plan.Join)
	if !ok || j.Cond == nil {
		return
	}
	left, right := j.Sides()
	_, rest := splitBy(plan.Conjuncts(j.Cond), func(c expr.Expr) bool {
		sides, nullsEqual := equality(c)
		for i, l := range sides {
			if r := sides[1-i]; left.Covers(l) && right.Covers(r) {
				j.Keys = append(j.Keys, plan.JoinKey{Left: l, Right: r, NullsEqual: nullsEqual})
				return true
			}
		}
		return false
	})
	// Without other keys, a test of the left row alone becomes one: a row that fails it skips the whole right side.
	if j.Keys == nil {
		_, rest = splitBy(rest, func(c expr.Expr) bool {
			own := left.Covers(c) && expr.Total(c) && !expr.Volatile(c)
			if own {
				j.Keys = append(j.Keys, plan.JoinKey{Left: c, Right: plan.True})
			}
			return own
		})
	}
	j.Cond = plan.And(rest...)
}
