package optimize

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// The work for one row, as a multiple of the work of grouping it by one integer.
const (
	textKeyCost  = 4
	callCost     = 1
	joinCost     = 2
	newGroupCost = 8
)

const (
	// minEagerRows is the fewest rows for which a second aggregate is worth setting up.
	minEagerRows = 10_000
	// minEagerGain is how many times its own work an early aggregate must save, since the estimates are rough.
	minEagerGain = 1.5
	// maxEagerDepth is how many joins an aggregate may pass.
	maxEagerDepth = 16
	// maxEagerCalls bounds the search for calls that share a state, which compares each with all the others.
	maxEagerCalls = 256
)

// earlyGrouping is a place below an aggregate's joins, where the rows could be grouped first.
type earlyGrouping struct {
	place *plan.Node
	cols  plan.ColSet // what the place gives
	keys  []*expr.Col // those of cols that are used above it, other than by the calls that move down
	gain  float64     // the work saved

	moving []int // the calls whose partial stage is computed at the place
	states []int // for each call, the element of moving that gives its state
}

// aggregateEagerly groups rows before they are joined, where that leaves far fewer. Sales that are summed by the names
// of their customers are first summed by the customers' numbers. So the join and the grouping by text handle one row
// for each customer, and merge its state as many times as they would have added each of its sales.
func (o *optimizer) aggregateEagerly(node plan.Node) plan.Node {
	for _, in := range node.Inputs() {
		*in = o.aggregateEagerly(*in)
	}
	agg, ok := node.(*plan.Aggregate)
	if !ok || len(agg.Calls) > maxEagerCalls || !treatsEqualRowsAlike(agg.Input) || o.rows(agg.Input) < minEagerRows {
		return node
	}
	stages, ok := stagesOf(agg)
	if !ok {
		return node
	}
	if early := o.bestEarlyGrouping(agg); early != nil {
		return o.splitAggregate(agg, stages, early)
	}
	return node
}

// treatsEqualRowsAlike reports whether a node is a join that does the same with all left rows that are equal in the
// columns of its condition, and never pads the left side.
func treatsEqualRowsAlike(node plan.Node) bool {
	j, ok := node.(*plan.Join)
	if !ok || j.AsOf != nil || j.Cond == nil || expr.Volatile(j.Cond) {
		return false
	}
	return j.Kind == plan.Inner || j.Kind == plan.Left || j.Kind == plan.Semi || j.Kind == plan.Anti
}

// bestEarlyGrouping weighs the left inputs of the joins below an aggregate. It returns nil if none gains enough.
func (o *optimizer) bestEarlyGrouping(agg *plan.Aggregate) (best *earlyGrouping) {
	var above []expr.Expr
	costAbove := float64(callCost * len(agg.Calls))
	for _, key := range agg.Keys {
		above = append(above, key.Expr)
		costAbove += keyCost(key.Col)
	}
	joinedRows := o.rows(agg.Input)
	filtersReach := true // the joins so far drop their unmatched rows in the scans, by runtime filters
	place := &agg.Input
	for depth := 0; depth < maxEagerDepth && treatsEqualRowsAlike(*place); depth++ {
		j := (*place).(*plan.Join)
		above = append(above, j.Cond)
		costAbove += joinCost
		filtersReach = filtersReach && joinsOnIntegers(j)
		place = &j.Left
		early := newEarlyGrouping(agg, place, above)
		if early == nil {
			continue
		}
		rows := o.rows(*place)
		kept := o.groupsPerRow(early.keys, rows)
		if filtersReach {
			rows = min(rows, joinedRows)
		}
		cost := rows * early.rowCost(kept)
		saved := joinedRows * (1 - kept) * costAbove
		early.gain = saved - cost
		if saved > minEagerGain*cost && (best == nil || early.gain > best.gain) {
			best = early
		}
	}
	return best
}

// newEarlyGrouping returns nil if the calls cannot move to the place. The expressions above stay where they are.
func newEarlyGrouping(agg *plan.Aggregate, place *plan.Node, above []expr.Expr) *earlyGrouping {
	early := &earlyGrouping{place: place, cols: plan.SetOf((*place).Columns())}
	above = slices.Clip(above)
	for i, c := range agg.Calls {
		if slices.ContainsFunc(c.Args, func(arg expr.Expr) bool { return !early.computes(arg) }) {
			return nil
		}
		if c.Filter != nil && !early.computes(c.Filter) {
			above = append(above, c.Filter)
		}
		early.add(agg.Calls, i)
	}
	early.keys = slices.DeleteFunc(expr.Columns(above...), func(c *expr.Col) bool { return !early.cols[c.ID] })
	// Without keys, an aggregate would make a row out of none.
	if len(early.keys) == 0 || slices.ContainsFunc(early.keys, hasEqualVariants) {
		return nil
	}
	return early
}

// computes reports whether an expression can move to the place, where it also meets rows that the joins would drop.
func (g *earlyGrouping) computes(e expr.Expr) bool { return g.cols.Covers(e) && expr.Total(e) }

// add moves call i of an aggregate down. Calls that differ only in a filter which stays above share one state.
func (g *earlyGrouping) add(calls []plan.AggregateCall, i int) {
	state := slices.IndexFunc(g.moving, func(other int) bool {
		return calls[other].Fn.Name == calls[i].Fn.Name && sameInput(g.moved(calls[other]), g.moved(calls[i]))
	})
	if state < 0 {
		state = len(g.moving)
		g.moving = append(g.moving, i)
	}
	g.states = append(g.states, state)
}

// rowCost is the work of the early aggregate for one row, if it makes so many groups per row.
func (g *earlyGrouping) rowCost(groupsPerRow float64) float64 {
	cost := newGroupCost*groupsPerRow + callCost*float64(len(g.moving))
	for _, key := range g.keys {
		cost += keyCost(key)
	}
	return cost
}

// moved returns a call without its filter, if that has to stay above the joins.
func (g *earlyGrouping) moved(c plan.AggregateCall) plan.AggregateCall {
	if c.Filter != nil && !g.computes(c.Filter) {
		c.Filter = nil
	}
	return c
}

// hasEqualVariants reports whether values of a column may share a group although an expression can tell them apart,
// as 0.0 and -0.0 do, or a month and 30 days.
func hasEqualVariants(c *expr.Col) bool {
	return c.T.IsFloat() || c.T.Kind == column.Interval || c.T.IsNested() || c.T.IsAnnotated() && !c.T.IsUUID()
}

func keyCost(key *expr.Col) float64 {
	if key.T.IsBytes() {
		return textKeyCost
	}
	return 1
}

// joinsOnIntegers reports whether a join's condition is one that runtime filters can test.
func joinsOnIntegers(j *plan.Join) bool {
	sides := plan.Operands(j.Cond, "=")
	isOther := func(e expr.Expr) bool {
		c, isCol := e.(*expr.Col)
		return !isCol || !c.T.IsInteger() && c.T.Kind != column.Date
	}
	return j.Kind != plan.Anti && sides != nil && !slices.ContainsFunc(sides, isOther)
}

// groupsPerRow estimates how many groups the rows fall into, as a fraction of the rows.
func (s estimates) groupsPerRow(keys []*expr.Col, rows float64) float64 {
	combinations := 1.0
	for _, key := range keys {
		values := s.valuesLeft(key)
		if 2*values > rows { // the key may well be unique
			return 1
		}
		combinations = min(combinations*values, maxRows)
	}
	// Rows that take combinations at random leave the share exp(-rows/combinations) of them unused.
	return -math.Expm1(-rows/combinations) * combinations / rows
}

// splitAggregate puts the partial stage of each call at the early place, and leaves the merging to the aggregate.
func (o *optimizer) splitAggregate(agg *plan.Aggregate, stages []*function.Stages, early *earlyGrouping) plan.Node {
	partial := &plan.Aggregate{Input: *early.place, Keys: plan.Keep(early.keys)}
	*early.place = partial
	for _, i := range early.moving {
		c := early.moved(agg.Calls[i])
		partial.Calls = append(partial.Calls, o.stageCall(stages[i].Partial, c.Filter, c.Args...))
	}
	merge := &plan.Aggregate{Input: agg.Input, Keys: agg.Keys}
	results := &plan.Project{Input: merge, Items: plan.Keep(agg.Columns())}
	for i, c := range agg.Calls {
		state := partial.Calls[early.states[i]]
		if state.Filter != nil {
			c.Filter = nil
		}
		merged := o.stageCall(stages[i].Merge, c.Filter, state.Col)
		merge.Calls = append(merge.Calls, merged)
		results.Items[len(agg.Keys)+i].Expr = finished(stages[i], merged.Col)
	}
	return results
}
