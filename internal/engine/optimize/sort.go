package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// dropSort removes a sort below an aggregation that gives one row, whatever the order of its input.
func dropSort(n plan.Node) {
	agg, ok := n.(*plan.Aggregate)
	ordered := func(c plan.AggregateCall) bool { return c.Fn.Ordered }
	if !ok || len(agg.Keys) > 0 || slices.ContainsFunc(agg.Calls, ordered) {
		return
	}
	if sort, ok := agg.Input.(*plan.Sort); ok && sort.Limit < 0 {
		agg.Input = sort.Input
	}
}
