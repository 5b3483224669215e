package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// dissolveKeys turns a join's keys into conditions, so that the other rules have one form to deal with.
func dissolveKeys(n plan.Node) {
	j, ok := n.(*plan.Join)
	if !ok || j.HasTop() { // a Top may allow no condition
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

// extractKeys makes keys of the equalities between a join's sides.
func extractKeys(n plan.Node) {
	j, ok := n.(*plan.Join)
	if !ok || j.Cond == nil {
		return
	}
	left, right := j.Sides()
	_, rest := splitBy(plan.Conjuncts(j.Cond), func(c expr.Expr) bool {
		key, isKey := plan.KeyOf(c, left, right)
		if isKey {
			j.Keys = append(j.Keys, key)
		}
		return isKey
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
