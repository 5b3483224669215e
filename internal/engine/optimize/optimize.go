// Package optimize rewrites a plan into a cheaper one with the same result. Each rule has a name in package shortcut,
// by which it is turned off. optimize.go applies them in this order:
//
//  1. rollup.go computes grouping sets from finer ones, in the stages of stages.go.
//  2. inline.go puts shared subplans in the place of their readers.
//  3. rename.go removes projections that compute nothing, and sort.go sorts that have no effect.
//  4. simplify.go folds constants, factor.go takes out what the branches of an OR share, and conditional.go turns a
//     CASE inside an aggregate into its filter.
//  5. fields.go has scans read single fields of structs.
//  6. filter.go moves conditions down. On the way subquery.go takes scalar subqueries along, outer.go narrows outer
//     joins, imply.go adds what keys imply, and shared.go carries conditions into shared subplans.
//  7. order.go orders joins, from the graph of order_graph.go and the sizes of estimate.go and estimate_values.go.
//  8. eager.go groups rows before they are joined.
//  9. keys.go turns equalities into join keys, and scan.go hands filters to scans.
//  10. prune.go removes unused columns.
//  11. scan.go and limit.go tell scans and sorts what they may skip. scan_keys.go finds the keys for an index.
package optimize

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

type optimizer struct {
	ctx      context.Context
	ids      plan.IDs
	disabled shortcut.Set
	estimates
}

// applies is asked before each step, so it also gives up a cancelled statement. errs.Recover catches its panic.
func (o *optimizer) applies(rule shortcut.Set) bool {
	if err := o.ctx.Err(); err != nil {
		panic(errs.New(errs.Cancelled, "%w", err))
	}
	return !o.disabled.Has(rule)
}

// Plan optimises a plan, which it may change in place. It keeps the root's columns and their order.
func Plan(root plan.Node) (plan.Node, error) { return PlanWithout(root, 0) }

// PlanWithout is Plan with some rules turned off. No rule needs another to give the right result.
func PlanWithout(root plan.Node, disabled shortcut.Set) (plan.Node, error) {
	return PlanUntil(context.Background(), root, disabled)
}

// PlanUntil is PlanWithout, but gives up once ctx ends.
func PlanUntil(ctx context.Context, root plan.Node, disabled shortcut.Set) (_ plan.Node, err error) {
	defer errs.Recover(&err)
	if constantRows(root) {
		return root, nil
	}
	o := &optimizer{ctx: ctx, ids: plan.IDsAfter(root), disabled: disabled, estimates: newEstimates()}
	if o.applies(shortcut.Rollup) {
		for _, s := range plan.Subplans(root) {
			plan.Walk(s.Root, o.rollUp)
		}
		plan.Walk(root, o.rollUp)
	}
	root = o.inline(root)
	root = o.normalizeAll(root)
	for _, s := range plan.Subplans(root) {
		s.Root = o.arrange(s.Root)
	}
	root = o.arrange(root)
	if o.applies(shortcut.UnusedColumns) {
		root = prune(root)
	}
	for _, s := range plan.Subplans(root) {
		o.addHints(s.Root)
	}
	o.addHints(root)
	return root, nil
}

// normalizeAll normalizes a plan and its subplans. It takes the readers of a subplan first, to learn their filters.
func (o *optimizer) normalizeAll(root plan.Node) plan.Node {
	subplans := plan.Subplans(root)
	root = o.normalize(root)
	filters := readerFilters{}
	filters.note(root)
	for _, s := range slices.Backward(subplans) {
		if filters[s] == nil { // a false condition has removed its readers
			continue
		}
		if o.applies(shortcut.SharedFilters) {
			s.Root = wantedRows(s, filters[s])
		}
		s.Root = o.normalize(s.Root)
		filters.note(s.Root)
	}
	return root
}

// normalize applies the rules that need no estimates to one tree. Its root stays a projection of the same columns.
func (o *optimizer) normalize(root plan.Node) plan.Node {
	if o.applies(shortcut.Renames) {
		root = dropRenames(root, plan.Mapping{})
	} else {
		root = fixPositions(root)
	}
	plan.Walk(root, func(n plan.Node) {
		dissolveKeys(n)
		if o.applies(shortcut.SortRemoval) {
			dropSort(n)
		}
		plan.Exprs(n, func(e *expr.Expr) { *e = o.simplify(*e) })
		if o.applies(shortcut.AggregateFilters) {
			casesToFilters(n)
		}
	})
	if o.applies(shortcut.FieldPushdown) {
		o.pushFields(root)
	}
	return o.placeFilters(root)
}

// arrange decides how one normalized tree is run. It keeps the root's columns.
func (o *optimizer) arrange(root plan.Node) plan.Node {
	if o.applies(shortcut.JoinOrder) {
		root = o.orderJoins(root)
	}
	if o.applies(shortcut.EagerAggregation) {
		root = o.aggregateEagerly(root)
	}
	if o.applies(shortcut.JoinKeys) {
		plan.Walk(root, extractKeys)
	}
	if o.applies(shortcut.ScanFilters) {
		root = filterScans(root)
	}
	return root
}

// placeFilters pushes down the conditions that were written, and then those that they imply.
func (o *optimizer) placeFilters(root plan.Node) plan.Node {
	const rounds = 3 // each carries a condition across one more join that lies below another
	root = o.pushFilters(root, nil)
	if o.applies(shortcut.JoinNarrowing) && narrowByKeys(root, plan.ColSet{}) {
		root = o.pushFilters(root, nil)
	}
	for range rounds {
		if !o.applies(shortcut.ImpliedFilters) || !imply(root, facts{}) {
			break
		}
		root = o.pushFilters(root, nil)
	}
	return root
}

// addHints tells the scans and sorts of one tree what they may skip.
func (o *optimizer) addHints(root plan.Node) {
	if o.applies(shortcut.Pruning) {
		plan.Walk(root, addBounds)
	}
	if o.applies(shortcut.LimitPushdown) {
		pushLimits(root, -1)
	}
}

// constantRows reports whether a plan reads nothing, so that no rule has anything to gain.
func constantRows(n plan.Node) bool {
	if p, ok := n.(*plan.Project); ok {
		n = p.Input
	}
	_, ok := n.(*plan.Values)
	return ok
}

// call applies an operator to arguments that already have the types it takes.
func call(name string, args ...expr.Expr) expr.Expr {
	described := make([]function.Arg, len(args))
	for i, a := range args {
		described[i].Type = a.Type()
		if c, ok := a.(*expr.Const); ok {
			described[i].Const = c.Value
		}
	}
	fn, err := function.BindScalar(&function.Env{}, name, described)
	if err != nil {
		panic(err)
	}
	return &expr.Call{Fn: fn, Args: args}
}
