package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// fewOuterRows is a domain so small that it is better to visit each pair than to keep all the rows in memory.
const fewOuterRows = 32

// pushRunning is push for an aggregate without keys over tied rows. It returns nil for any other aggregate.
//
//  1. If the calls have stages, group the rows by their keys and their bounded value. Unlike a window, that can spill.
//  2. A window computes the running totals of each key, in the order of that value.
//  3. An as-of join gives each row of the domain the totals of the last row that passes its bound.
func (d *decorrelator) pushRunning(n *plan.Aggregate) (plan.Node, []*expr.Col) {
	computed := exprsIn(n)
	if len(n.Keys) > 0 || d.usesParamsDirectly(n) || slices.ContainsFunc(computed, expr.Volatile) {
		return nil, nil
	}
	dropsRepeats := sharesDistinctArgs(n.Calls)
	lacksStages := func(c plan.AggregateCall) bool { return c.Distinct && !dropsRepeats || c.Fn.Stages() == nil }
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
	if staged && dropsRepeats {
		t.dropRepeats(calls)
	}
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

// sharesDistinctArgs reports whether there are calls, and all of them take the distinct values of the same arguments.
func sharesDistinctArgs(calls []plan.AggregateCall) bool {
	differs := func(c plan.AggregateCall) bool {
		return !c.Distinct || c.Filter != nil || !slices.EqualFunc(c.Args, calls[0].Args, expr.Equal)
	}
	return len(calls) > 0 && !slices.ContainsFunc(calls, differs)
}

// dropRepeats leaves one row of those with the same keys and arguments, so that the calls need no DISTINCT.
// That row has the bounded value which passes the most bounds.
func (t *tiedRows) dropRepeats(calls []plan.AggregateCall) {
	groups := t.groupByKeys()
	args := make([]expr.Expr, len(calls[0].Args))
	for i, arg := range calls[0].Args {
		args[i] = t.addKey(groups, arg)
	}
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

// groupByKeys groups the rows by their keys. The caller is to add the rest of the aggregate that it returns.
func (t *tiedRows) groupByKeys() *plan.Aggregate {
	groups := &plan.Aggregate{Input: t.rows}
	for i, key := range t.keys {
		t.keys[i].Right = t.addKey(groups, key.Right)
	}
	t.rows = groups
	return groups
}

// addKey makes an aggregate group by e as well, and returns the column that gives its value.
func (b *binder) addKey(groups *plan.Aggregate, e expr.Expr) *expr.Col {
	key := plan.Binding{Col: b.column(e), Expr: e}
	groups.Keys = append(groups.Keys, key)
	return key.Col
}

// groupPeers does step 1. It returns the calls that merge the states of the groups.
func (t *tiedRows) groupPeers(calls []plan.AggregateCall) (merges []plan.AggregateCall) {
	groups := t.groupByKeys()
	t.bound.Right = t.addKey(groups, t.bound.Right)
	for _, c := range calls {
		stages := c.Fn.Stages()
		c.Fn = stages.Partial
		c.Col = t.ids.New(c.Fn.Name, c.Fn.Result)
		groups.Calls = append(groups.Calls, c)
		merges = append(merges, plan.AggregateCall{Fn: stages.Merge, Args: []expr.Expr{c.Col}})
	}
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
