package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// A subplan with several readers is repeated only if it has at most so many operators, and rows in a VALUES.
const (
	maxRepeatedOperators = 16
	maxRepeatedRows      = 64
)

// inline puts a shared subplan in the place of its reader, where the other rules can see through it, if it
// has only one reader or is cheaper to repeat than to keep.
func (o *optimizer) inline(root plan.Node) plan.Node {
	subplans := plan.Subplans(root)
	if subplans == nil {
		return root
	}
	readers := map[*plan.Shared]int{}
	count := func(n plan.Node) {
		if r, ok := n.(*plan.Reuse); ok {
			readers[r.Of]++
		}
	}
	plan.Walk(root, count)
	for _, s := range subplans {
		plan.Walk(s.Root, count)
	}
	var expand func(plan.Node) plan.Node
	expand = func(n plan.Node) plan.Node {
		for _, in := range n.Inputs() {
			*in = expand(*in)
		}
		r, ok := n.(*plan.Reuse)
		if !ok || r.Of.Keep {
			return n
		}
		body := r.Of.Root
		if !o.applies(shortcut.Inlining) && !mayBeEndless(body) {
			return n
		}
		if readers[r.Of] > 1 {
			budget := maxRepeatedOperators
			if !repeatable(body, &budget) {
				return n
			}
			body = o.copyOf(body, plan.Mapping{})
		}
		return plan.Rename(body, body.Columns(), r.Cols)
	}
	for _, s := range subplans {
		s.Root = expand(s.Root)
	}
	return expand(root)
}

// mayBeEndless reports whether a plan has a recursion. To inline that is no mere shortcut: a shared subplan runs to its
// end, where an inlined one is stopped by a LIMIT above it.
func mayBeEndless(root plan.Node) (found bool) {
	plan.Walk(root, func(n plan.Node) {
		_, recursive := n.(*plan.Recursive)
		found = found || recursive
	})
	return found
}

// repeatable reports whether a plan is a few steps over scans, and gives the same rows every time. Each operator takes
// one from the budget.
func repeatable(node plan.Node, budget *int) bool {
	*budget--
	if *budget < 0 {
		return false
	}
	ok := true
	switch n := node.(type) {
	case *plan.Scan:
		ok = n.Source.Stats().Rows >= 0 // a source of unknown size is a text or a stream, and slow to read again
	case *plan.Values:
		ok = len(n.Rows) <= maxRepeatedRows
	case *plan.Filter, *plan.Project, *plan.Union:
	default:
		return false
	}
	plan.Exprs(node, func(e *expr.Expr) { ok = ok && !expr.Volatile(*e) })
	for _, in := range node.Inputs() {
		ok = ok && repeatable(*in, budget)
	}
	return ok
}

// copyOf copies a plan, with new identities for its columns.
func (o *optimizer) copyOf(n plan.Node, renamed plan.Mapping) plan.Node {
	n = plan.Clone(n)
	for _, in := range n.Inputs() {
		*in = o.copyOf(*in, renamed)
	}
	plan.Defines(n, func(c **expr.Col) {
		if renamed[(*c).ID] == nil {
			renamed[(*c).ID] = o.ids.New((*c).Name, (*c).T)
		}
		*c = renamed[(*c).ID].(*expr.Col)
	})
	renamed.Update(n)
	return n
}
