package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// skipsNulls lists aggregates for which a null is the same as no row.
var skipsNulls = map[string]bool{"sum": true, "avg": true, "count": true, "min": true, "max": true}

// casesToFilters turns sum(CASE WHEN c THEN x END) into sum(x) FILTER (c), which builds no column of mostly nulls.
// It also parts x from c, so that x can be summed below the join that brings c's columns.
func casesToFilters(node plan.Node) {
	agg, ok := node.(*plan.Aggregate)
	if !ok {
		return
	}
	for i := range agg.Calls {
		c := &agg.Calls[i]
		if !skipsNulls[c.Fn.Name] || len(c.Args) != 1 || c.Filter != nil || c.Distinct {
			continue
		}
		choice, ok := c.Args[0].(*expr.Lazy)
		if !ok || choice.Form != expr.Case || len(choice.Args) != 3 {
			continue
		}
		when, then := choice.Args[0], choice.Args[1]
		otherwise := choice.Args[2]
		// A call's argument is computed for every row, so only one that costs nothing may leave its CASE.
		isFree := len(then.Inputs()) == 0
		if isFree && isNull(otherwise) && then.Type().Equal(choice.Type()) && !plan.IsConst(when) {
			c.Args = []expr.Expr{then}
			c.Filter = when
		}
	}
}
