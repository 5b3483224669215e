package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// facts holds, for a column, comparisons with constants that are true wherever it is not null.
type facts map[expr.ID][]expr.Expr

// maxFacts is the most that is remembered of one column.
const maxFacts = 4

// add reports whether it has kept the condition.
func (f facts) add(c *expr.Col, cond expr.Expr) bool {
	if len(f[c.ID]) == maxFacts || slices.ContainsFunc(f[c.ID], func(e expr.Expr) bool { return expr.Equal(e, cond) }) {
		return false
	}
	f[c.ID] = append(f[c.ID], cond)
	return true
}

// carry restates the facts of one column for another that equals it, and returns those that are new.
func (f facts) carry(from, to *expr.Col) (added []expr.Expr) {
	for _, cond := range f[from.ID] {
		cond = plan.Mapping{from.ID: to}.Apply(cond)
		if f.add(to, cond) {
			added = append(added, cond)
		}
	}
	return added
}

// imply filters one side of a join by what is known of the other side's key: from a = b and a < 5 follows
// b < 5. It reports whether it has added a filter.
func imply(node plan.Node, known facts) (changed bool) {
	for _, in := range node.Inputs() {
		changed = imply(*in, known) || changed
	}
	switch n := node.(type) {
	case *plan.Filter:
		for _, c := range plan.Conjuncts(n.Cond) {
			if t, ok := testOf(c); ok && (t.op == "in" || flipped[t.op] != "" && t.op != "<>") {
				known.add(t.col, c)
			}
		}
	case *plan.Aggregate:
		for _, key := range n.Keys {
			if c, ok := key.Expr.(*expr.Col); ok {
				known.carry(c, key.Col)
			}
		}
	case *plan.Join:
		changed = implyAcross(n, known) || changed
	}
	return changed
}

// implyAcross carries facts across the equalities of one join, to each side whose unmatched rows it drops.
func implyAcross(n *plan.Join, known facts) (changed bool) {
	if len(known) == 0 || n.Cond == nil || n.Kind == plan.Full || n.Kind == plan.RightSemi || n.Kind == plan.RightAnti {
		return false
	}
	left, _ := n.Sides()
	var toLeft, toRight []expr.Expr
	for _, c := range plan.Conjuncts(n.Cond) {
		sides := plan.Operands(c, "=")
		if sides == nil {
			continue
		}
		l, isCol := sides[0].(*expr.Col)
		r, bothCols := sides[1].(*expr.Col)
		if !isCol || !bothCols || left.Has(l) == left.Has(r) {
			continue
		}
		if left.Has(r) {
			l, r = r, l
		}
		if n.Kind != plan.Right {
			toRight = append(toRight, known.carry(l, r)...)
		}
		if n.Kind == plan.Inner || n.Kind == plan.Semi || n.Kind == plan.Right {
			toLeft = append(toLeft, known.carry(r, l)...)
		}
	}
	n.Left = plan.Where(n.Left, toLeft...)
	n.Right = plan.Where(n.Right, toRight...)
	return toLeft != nil || toRight != nil
}
