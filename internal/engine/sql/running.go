package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// fewOuterRows is a domain so small that it is better to visit each pair than to keep all the rows in memory.
const fewOuterRows = 32

// pushRunning is push for an aggregate without keys over tied rows. It returns nil for any other aggregate.
//
//  1. If the calls have stages, group the rows by their keys and their bounded value.
//  2. A window computes the running totals of each key, in the order of that value.
//  3. An as-of join gives each row of the domain the totals of the last row that passes its bound.
func (d *decorrelator) pushRunning(n *plan.Aggregate) (plan.Node, []*expr.Col) {
	computed := exprsIn(n)
	if len(n.Keys) > 0 || d.usesParamsDirectly(n) || slices.ContainsFunc(computed, expr.Volatile) {
		return nil, nil
	}
	lacksStages := func(c plan.AggregateCall) bool { return c.Distinct || c.Fn.Stages() == nil }
	staged := !slices.ContainsFunc(n.Calls, lacksStages)
	if !staged && !d.suitsWindow(n) {
		return nil, nil
	}
	t := d.tiedRows(n.Input)
	if t == nil || t.rest != nil {
		return nil, nil
	}
	calls := slices.Clone(n.Calls)
	t.keepInputOrder(calls)
	t.narrow(computed)
	if staged {
		calls = t.groupPeers(calls)
	}
	totals := t.addRunningTotals(calls)
	j, params := t.fromDomain(plan.Left)

	project := &plan.Project{Input: j, Items: plan.Keep(params)}
	empty := emptyResults(n)
	for i, c := range n.Calls {
		var total expr.Expr = totals[i]
		if staged {
			total = d.finished(c, totals[i])
		}
		value := plan.Mapping{c.Col.ID: total}.Apply(empty.Apply(c.Col))
		project.Items = append(project.Items, plan.Binding{Col: c.Col, Expr: value})
	}
	return project, params
}

// suitsWindow reports whether to compute an aggregate by a window over all its rows, which must fit in memory.
func (d *decorrelator) suitsWindow(n *plan.Aggregate) bool {
	for _, c := range n.Calls {
		resultGrows := c.Fn.Result.IsNested() || c.Fn.Name == "string_agg"
		if resultGrows || c.Fn.Ordered && hasSort(n.Input) {
			return false
		}
	}
	return d.recursions > 0 || d.estimateRows(d.domain.Root) > fewOuterRows
}

// picksByPosition lists the aggregates whose result is the first or the last of some rows.
var picksByPosition = []string{"first", "last", "any_value", "mode"}

// keepInputOrder has those calls, if they name no order, go by that of the rows now. The window will sort the rows.
func (t *tiedRows) keepInputOrder(calls []plan.AggregateCall) {
	var position *expr.Col
	for i, c := range calls {
		if len(c.Order) > 0 || c.Distinct || !slices.Contains(picksByPosition, c.Fn.Name) {
			continue
		}
		if position == nil {
			t.rows, position = t.numbered(t.rows, nil, nil)
		}
		calls[i].Order = []plan.Order{{Expr: position}}
	}
}

// groupPeers does step 1. It returns the calls that merge the states of the groups.
func (t *tiedRows) groupPeers(calls []plan.AggregateCall) (merges []plan.AggregateCall) {
	groups := &plan.Aggregate{Input: t.rows}
	groupBy := func(e *expr.Expr) {
		key := plan.Binding{Col: t.column(*e), Expr: *e}
		groups.Keys = append(groups.Keys, key)
		*e = key.Col
	}
	for i := range t.keys {
		groupBy(&t.keys[i].Right)
	}
	groupBy(&t.bound.Right)
	for _, c := range calls {
		stages := c.Fn.Stages()
		c.Fn = stages.Partial
		c.Col = t.ids.New(c.Fn.Name, c.Fn.Result)
		groups.Calls = append(groups.Calls, c)
		merges = append(merges, plan.AggregateCall{Fn: stages.Merge, Args: []expr.Expr{c.Col}})
	}
	t.rows = groups
	return merges
}

// addRunningTotals does step 2, and returns the column of each call.
func (t *tiedRows) addRunningTotals(calls []plan.AggregateCall) (totals []*expr.Col) {
	window := &plan.Window{Input: t.rows, Order: []plan.Order{{Expr: t.bound.Right, Desc: !t.ascends()}}}
	for _, key := range t.keys {
		window.Partition = append(window.Partition, key.Right)
	}
	for _, c := range calls {
		c.Col = t.ids.New(c.Fn.Name, c.Fn.Result)
		c.Args = slices.Clone(c.Args)
		c.Order = slices.Clone(c.Order)
		start := plan.Edge{Unbounded: true, Preceding: true}
		window.Calls = append(window.Calls, plan.WindowCall{AggregateCall: c, Unit: plan.Range, Start: start})
		totals = append(totals, c.Col)
	}
	t.rows = window
	return totals
}

// finished returns the result of a call for a column of its states. A null there stands for no rows.
func (b *binder) finished(c plan.AggregateCall, state *expr.Col) expr.Expr {
	finish := c.Fn.Stages().Finish
	if finish == nil {
		return state
	}
	result := &expr.Call{Fn: finish, Args: []expr.Expr{state}}
	found := b.call(nil, "is not null", plain(state))
	return &expr.Lazy{Form: expr.Case, Args: []expr.Expr{found, result, plan.Null(finish.Result)}}
}
