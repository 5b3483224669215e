package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// This file rewrites running totals with DISTINCT as totals without it, since a window cannot spill a set of values.

// sharesArgs reports whether there are calls, and all of them take the same arguments from every row.
func sharesArgs(calls []plan.AggregateCall) bool {
	differs := func(c plan.AggregateCall) bool {
		return c.Filter != nil || !slices.EqualFunc(c.Args, calls[0].Args, expr.Equal)
	}
	return len(calls) > 0 && !slices.ContainsFunc(calls, differs)
}

// dropRepeats leaves one row of those with the same keys and arguments, so that the calls need no DISTINCT.
// That row has the bounded value which passes the most bounds.
func (t *tiedRows) dropRepeats(calls []plan.AggregateCall) {
	groups := t.groupByKeys()
	args := t.addKeys(groups, calls[0].Args)
	for i := range calls {
		calls[i].Args = slices.Clone(args)
		calls[i].Distinct = false
		calls[i].Order = nil // a call with stages does not depend on it
	}
	name := "max"
	if t.ascends() {
		name = "min"
	}
	extreme, err := function.BindAggregate(t.Func, name, []function.Arg{{Type: t.bound.Right.Type()}})
	check(nil, err)
	value := t.column(t.bound.Right)
	groups.Calls = []plan.AggregateCall{{Col: value, Fn: extreme, Args: []expr.Expr{t.bound.Right}}}
	t.bound.Right = value
}

// filterRepeats is dropRepeats where other calls need every row. It groups the rows by the arguments of the DISTINCT
// calls as well. Those calls then take only the first group of each value, and the others merge all the groups.
func (t *tiedRows) filterRepeats(calls []plan.AggregateCall, distinctArgs []expr.Expr) {
	groups := t.groupByKeys()
	t.bound.Right = t.addKey(groups, t.bound.Right)
	args := t.addKeys(groups, distinctArgs)
	rows, number := t.numbered(groups, append(t.ownKeys(), args...), t.boundOrder())
	t.rows = rows
	isFirst := t.call(nil, "=", plain(number), plain(bigint(1)))
	for i, c := range calls {
		if c.Distinct {
			calls[i] = plan.AggregateCall{Fn: c.Fn, Args: slices.Clone(args), Filter: isFirst}
		} else {
			calls[i] = t.addPartial(groups, c)
		}
	}
}
