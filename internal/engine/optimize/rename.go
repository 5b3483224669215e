package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// dropRenames gives a column one identity all the way up from where it is made, and removes the projections
// that compute nothing. The result is a projection of n's columns, for a reader that takes them by position.
// Below it, the other rules are free to reorder and add columns.
func dropRenames(n plan.Node, renamed plan.Mapping) *plan.Project {
	top := &plan.Project{Items: plan.Keep(n.Columns())}
	top.Input = withoutRenames(n, renamed)
	renamed.Update(top)
	volatile := func(b plan.Binding) bool { return expr.Volatile(b.Expr) }
	if below, ok := top.Input.(*plan.Project); ok && !slices.ContainsFunc(below.Items, volatile) {
		definitions(below.Items).Update(top)
		top.Input = below.Input
	}
	return top
}

// fixPositions does only what the other rules need of dropRenames: it puts a projection below every reader that takes
// columns by position.
func fixPositions(root plan.Node) plan.Node {
	fixed := func(n plan.Node) plan.Node { return &plan.Project{Input: n, Items: plan.Keep(n.Columns())} }
	plan.Walk(root, func(n plan.Node) {
		if readsByPosition(n) {
			for _, in := range n.Inputs() {
				*in = fixed(*in)
			}
		}
	})
	return fixed(root)
}

func withoutRenames(n plan.Node, renamed plan.Mapping) plan.Node {
	for _, in := range n.Inputs() {
		if readsByPosition(n) {
			*in = dropRenames(*in, renamed)
		} else {
			*in = withoutRenames(*in, renamed)
		}
	}
	renamed.Update(n)
	p, ok := n.(*plan.Project)
	if !ok {
		return n
	}
	items := p.Items[:0]
	passed := plan.ColSet{}
	computes := false
	for _, item := range p.Items {
		c, ok := item.Expr.(*expr.Col)
		if !ok {
			items = append(items, item)
			computes = true
			continue
		}
		if c.ID != item.Col.ID {
			renamed[item.Col.ID] = c
		}
		if !passed[c.ID] {
			items = append(items, plan.Binding{Col: c, Expr: c})
			passed[c.ID] = true
		}
	}
	p.Items = items
	if !computes {
		return p.Input
	}
	return p
}

// definitions maps columns to the expressions that give them.
func definitions(items []plan.Binding) plan.Mapping {
	m := make(plan.Mapping, len(items))
	for _, item := range items {
		m[item.Col.ID] = item.Expr
	}
	return m
}

func readsByPosition(n plan.Node) bool {
	switch n.(type) {
	case *plan.Union, *plan.Recursive:
		return true
	}
	return false
}
