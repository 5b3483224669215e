package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// fewOuterRows is a domain so small that it is better to visit each pair than to sort all the rows.
const fewOuterRows = 32

// pushRunning is push for an aggregate without keys over tied rows. It returns nil for any other aggregate.
//
//  1. If the calls have stages, group the rows by their keys and their bounded value. That can spill.
//  2. A window computes the running totals of each key, in the order of that value. It gives one row for each.
//  3. An as-of join gives each row of the domain the totals of the last row that passes its bound.
func (d *decorrelator) pushRunning(n *plan.Aggregate) (plan.Node, []*expr.Col) {
	computed := exprsIn(n)
	if len(n.Keys) > 0 || d.usesParamsDirectly(n) || slices.ContainsFunc(computed, expr.Volatile) {
		return nil, nil
	}
	t := d.tiedRows(n.Input)
	if t == nil || t.rest != nil {
		return nil, nil
	}
	rounds := t.shouldRound()
	distinct := slices.DeleteFunc(slices.Clone(n.Calls), func(c plan.AggregateCall) bool { return !c.Distinct })
	allDistinct := len(distinct) == len(n.Calls)
	// Beside other calls, finding the repeats takes a further sort, which pays only if the bounds are few.
	findsRepeats := sharesArgs(distinct) && (allDistinct || rounds)
	lacksStages := func(c plan.AggregateCall) bool { return c.Distinct && !findsRepeats || c.Fn.Stages() == nil }
	staged := !slices.ContainsFunc(n.Calls, lacksStages)
	if !staged && !d.suitsWindow(n) {
		return nil, nil
	}
	calls := slices.Clone(n.Calls)
	t.keepInputOrder(calls)
	t.narrow(computed, rounds)
	if staged && findsRepeats {
		if allDistinct {
			t.dropRepeats(calls)
		} else {
			t.filterRepeats(calls, distinct[0].Args)
		}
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

const (
	// totalBytes is about the memory that a running total takes, in the window and the join above it.
	totalBytes = 256
	// boundsPerTotal is how many bounds fit in the memory of one total.
	boundsPerTotal = 4
)

// shouldRound reports whether to round the rows to the bounds of the domain, which leaves a total for each bound in
// place of one for each row. That pays if the domain is the smaller of the two. But without statistics, a domain of
// twelve months is estimated at the size of its table. So if a total for each row may not fit in memory, a domain that
// seems a few times larger is accepted too.
func (t *tiedRows) shouldRound() bool {
	if t.estimateRows(t.rows)*totalBytes > float64(t.MemoryLimit) {
		return t.domainIsBelow(boundsPerTotal)
	}
	return t.domainIsBelow(1)
}

// suitsWindow reports whether to compute an aggregate by a window over all its rows.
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
	for i, c := range calls {
		if len(c.Order) > 0 || c.Distinct || !slices.Contains(picksByPosition, c.Fn.Name) {
			continue
		}
		if t.position == nil {
			t.rows, t.position = t.numbered(t.rows, nil, nil)
		}
		calls[i].Order = []plan.Order{{Expr: t.position}}
	}
}

// ownKeys returns the sides of the keys that are over the rows.
func (t *tiedRows) ownKeys() (keys []expr.Expr) {
	for _, key := range t.keys {
		keys = append(keys, key.Right)
	}
	return keys
}

// boundOrder puts first the rows that pass the most bounds.
func (t *tiedRows) boundOrder() []plan.Order {
	return []plan.Order{{Expr: t.bound.Right, Desc: !t.ascends()}}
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

func (b *binder) addKeys(groups *plan.Aggregate, exprs []expr.Expr) (cols []expr.Expr) {
	for _, e := range exprs {
		cols = append(cols, b.addKey(groups, e))
	}
	return cols
}

// addPartial has an aggregate compute the states of a call, and returns the call that merges them.
func (b *binder) addPartial(groups *plan.Aggregate, c plan.AggregateCall) plan.AggregateCall {
	stages := c.Fn.Stages()
	c.Fn = stages.Partial
	c.Col = b.ids.New(c.Fn.Name, c.Fn.Result)
	groups.Calls = append(groups.Calls, c)
	return plan.AggregateCall{Fn: stages.Merge, Args: []expr.Expr{c.Col}}
}

// groupPeers does step 1. It returns the calls that merge the states of the groups.
func (t *tiedRows) groupPeers(calls []plan.AggregateCall) (merges []plan.AggregateCall) {
	groups := t.groupByKeys()
	t.bound.Right = t.addKey(groups, t.bound.Right)
	for _, c := range calls {
		merges = append(merges, t.addPartial(groups, c))
	}
	return merges
}

// addRunningTotals does step 2, and returns the column of each call.
func (t *tiedRows) addRunningTotals(calls []plan.AggregateCall) (totals []*expr.Col) {
	window := &plan.Window{Input: t.rows, Partition: t.ownKeys(), Order: t.boundOrder(), Running: true}
	for _, c := range calls {
		c.Col = t.ids.New(c.Fn.Name, c.Fn.Result)
		c.Args = slices.Clone(c.Args)
		c.Order = slices.Clone(c.Order)
		start := plan.Edge{Unbounded: true, Preceding: true}
		call := plan.WindowCall{AggregateCall: c, Unit: plan.Range, Start: start}
		call.ByPosition = len(c.Order) == 1 && c.Order[0].Expr == t.position
		window.Calls = append(window.Calls, call)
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
