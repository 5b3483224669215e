package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// prune removes the columns that nothing reads, and the work that made them.
func prune(root plan.Node) plan.Node {
	subplans := plan.Subplans(root)
	p := &pruner{
		need:    plan.SetOf(root.Columns()),
		readers: map[*plan.Shared][]*plan.Reuse{},
		wanted:  map[*plan.Shared][]bool{},
	}
	root = p.prune(root)
	for _, s := range slices.Backward(subplans) { // all of a subplan's readers come before it
		wanted := p.wanted[s]
		if p.readers[s] == nil {
			continue
		}
		for _, r := range p.readers[s] {
			r.Cols = pick(r.Cols, wanted)
		}
		p.need = plan.SetOf(pick(s.Root.Columns(), wanted))
		s.Root = p.prune(s.Root)
	}
	return root
}

type pruner struct {
	need    plan.ColSet // by the operators visited so far, which include all those above
	readers map[*plan.Shared][]*plan.Reuse
	wanted  map[*plan.Shared][]bool
}

func pick[T any](list []T, wanted []bool) (out []T) {
	for i, x := range list {
		if wanted[i] {
			out = append(out, x)
		}
	}
	return out
}

func (p *pruner) needed(cols []*expr.Col) []bool {
	wanted := make([]bool, len(cols))
	for i, c := range cols {
		wanted[i] = p.need[c.ID]
	}
	return wanted
}

func (p *pruner) prune(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Scan:
		return narrowScan(n, p.need)
	case *plan.Values:
		if wanted := p.needed(n.Cols); slices.Contains(wanted, false) {
			rows := make([][]expr.Expr, len(n.Rows))
			for i, row := range n.Rows {
				rows[i] = pick(row, wanted)
			}
			return &plan.Values{Cols: pick(n.Cols, wanted), Rows: rows}
		}
	case *plan.Reuse:
		wanted := p.needed(n.Cols)
		for i, other := range p.wanted[n.Of] {
			wanted[i] = wanted[i] || other
		}
		p.wanted[n.Of] = wanted
		p.readers[n.Of] = append(p.readers[n.Of], n)
	case *plan.Union:
		wanted := p.needed(n.Cols)
		n.Cols = pick(n.Cols, wanted)
		for _, in := range n.All {
			for _, c := range pick(in.Columns(), wanted) {
				p.need[c.ID] = true
			}
		}
	case *plan.Recursive:
		for _, c := range slices.Concat(n.Seed.Columns(), n.Step.Columns()) {
			p.need[c.ID] = true
		}
	case *plan.Project:
		n.Items = slices.DeleteFunc(n.Items, func(b plan.Binding) bool { return !p.need[b.Col.ID] })
	case *plan.Aggregate:
		n.Calls = slices.DeleteFunc(n.Calls, func(c plan.AggregateCall) bool { return !p.need[c.Col.ID] })
		if len(n.Calls)+len(n.Keys) == 0 {
			return &plan.Values{Rows: [][]expr.Expr{{}}}
		}
	case *plan.Window:
		n.Calls = slices.DeleteFunc(n.Calls, func(c plan.WindowCall) bool { return !p.need[c.Col.ID] })
		if len(n.Calls) == 0 {
			return p.prune(n.Input)
		}
	case *plan.Join:
		if n.Kind == plan.Mark && !p.need[n.Mark.ID] {
			return p.prune(n.Left)
		}
	}
	plan.Exprs(node, func(e *expr.Expr) { p.need.Add(*e) })
	for _, in := range node.Inputs() {
		*in = p.prune(*in)
	}
	if n, ok := node.(*plan.Project); ok && changesNothing(n) {
		return n.Input
	}
	return node
}

func changesNothing(p *plan.Project) bool {
	return slices.EqualFunc(p.Items, p.Input.Columns(), func(b plan.Binding, in *expr.Col) bool {
		c, ok := b.Expr.(*expr.Col)
		return ok && c.ID == in.ID && b.Col.ID == in.ID
	})
}
