package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// stagesOf returns the stages of each call. ok is false unless all the calls have stages, and the aggregate computes
// nothing volatile.
func stagesOf(agg *plan.Aggregate) (stages []*function.Stages, ok bool) {
	volatile := false
	plan.Exprs(agg, func(e *expr.Expr) { volatile = volatile || expr.Volatile(*e) })
	if volatile {
		return nil, false
	}
	for _, c := range agg.Calls {
		s := c.Fn.Stages()
		if s == nil || c.Distinct {
			return nil, false
		}
		stages = append(stages, s)
	}
	return stages, true
}

// stageCall returns a call of one stage, which gives a new column.
func (o *optimizer) stageCall(stage *function.Aggregate, filter expr.Expr, args ...expr.Expr) plan.AggregateCall {
	return plan.AggregateCall{Col: o.ids.New(stage.Name, stage.Result), Fn: stage, Args: args, Filter: filter}
}

// finished returns the result that a column of states stands for.
func finished(stages *function.Stages, state *expr.Col) expr.Expr {
	if stages.Finish == nil {
		return state
	}
	return &expr.Call{Fn: stages.Finish, Args: []expr.Expr{state}}
}

// sameInput reports whether two calls take the same values from the same rows.
func sameInput(a, b plan.AggregateCall) bool {
	if len(a.Args) != len(b.Args) || (a.Filter == nil) != (b.Filter == nil) || a.Distinct != b.Distinct {
		return false
	}
	for i := range a.Args {
		if !expr.Equal(a.Args[i], b.Args[i]) {
			return false
		}
	}
	return a.Filter == nil || expr.Equal(a.Filter, b.Filter)
}
