package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// maxGrowth is how many nodes a predicate may have once a projection's expressions are written into it.
// Without a limit, a chain of projections could double it at every step.
const maxGrowth = 200

// pushFilters returns node filtered by conds, with every condition as far down as it can go. Conditions keep
// their order, the innermost first, so that one still guards those after it.
func (o *optimizer) pushFilters(node plan.Node, conds []expr.Expr) plan.Node {
	if !o.applies(shortcut.FilterPushdown) {
		return plan.Where(node, conds...)
	}
	conds = slices.DeleteFunc(conds, func(c expr.Expr) bool { return is(c, plan.True) })
	if slices.ContainsFunc(conds, plan.IsConst) { // a constant that is left is false or null
		return &plan.Values{Cols: slices.Clone(node.Columns())}
	}
	var down []expr.Expr
	switch n := node.(type) {
	case *plan.Filter:
		conds = slices.Insert(conds, 0, plan.Conjuncts(n.Cond)...)
		down, conds = splitBy(conds, func(c expr.Expr) bool { return !expr.Volatile(c) })
		return plan.Where(o.pushFilters(n.Input, down), conds...)
	case *plan.Join:
		return o.pushIntoJoin(n, conds)
	case *plan.Union:
		for i, in := range n.All {
			down, _ = o.through(conds, plan.Map(n.Cols, in.Columns()))
			n.All[i] = o.pushIntoProjection(in.(*plan.Project), down)
		}
		return n
	case *plan.Project:
		down, conds = o.through(conds, definitions(n.Items))
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			down, conds = o.through(conds, definitions(n.Keys))
		}
	case *plan.Sort:
		if n.Limit < 0 {
			down, conds = conds, nil
		}
	case *plan.Unnest:
		if len(conds) > 0 {
			down, conds = splitBy(conds, plan.SetOf(n.Input.Columns()).Covers)
		}
	case *plan.Window:
		keys := plan.Mapping{}
		for _, p := range n.Partition {
			if c, ok := p.(*expr.Col); ok {
				keys[c.ID] = c
			}
		}
		down, conds = o.through(conds, keys)
	}
	for _, in := range node.Inputs() {
		*in = o.pushFilters(*in, down)
	}
	return plan.Where(node, distinct(conds)...)
}

// pushIntoProjection is pushFilters for a projection that must stay on top.
func (o *optimizer) pushIntoProjection(p *plan.Project, conds []expr.Expr) *plan.Project {
	cols := p.Columns()
	node := o.pushFilters(p, conds)
	if node == p {
		return p
	}
	return &plan.Project{Input: node, Items: plan.Keep(cols)}
}

// splitBy divides conditions into those that pass a test, for which it reuses conds, and the others.
func splitBy(conds []expr.Expr, test func(expr.Expr) bool) (yes, no []expr.Expr) {
	yes = conds[:0]
	for _, c := range conds {
		if test(c) {
			yes = append(yes, c)
		} else {
			no = append(no, c)
		}
	}
	return yes, no
}

func distinct(conds []expr.Expr) []expr.Expr {
	if len(conds) < 2 {
		return conds
	}
	var index plan.Index
	for _, c := range conds {
		index.Add(c)
	}
	return index.List
}

// through rewrites the conditions that can be stated over an operator's input, given what its columns are.
func (o *optimizer) through(conds []expr.Expr, defs plan.Mapping) (down, stay []expr.Expr) {
	for _, c := range conds {
		if substitutable(c, defs) {
			// What may fail must not overtake a condition that could be its guard.
			below := defs.Apply(c)
			if stay == nil || expr.Total(below) {
				down = append(down, plan.Conjuncts(o.simplify(below))...)
				continue
			}
		}
		stay = append(stay, c)
	}
	return down, stay
}

// substitutable reports whether defs may be written into a condition: they define all its columns, none of them is
// volatile, and the result is not too large.
func substitutable(cond expr.Expr, defs plan.Mapping) bool {
	ok := true
	grown := 0
	expr.Walk(cond, func(e expr.Expr) bool {
		if col, isCol := e.(*expr.Col); isCol && ok {
			if def := defs[col.ID]; def == nil || expr.Volatile(def) {
				ok = false
			} else {
				grown += plan.Size(def) - 1
			}
		}
		return ok
	})
	return ok && (grown == 0 || grown+plan.Size(cond) <= maxGrowth)
}

// pushIntoJoin moves the join's own conditions, and those above it, to the inputs where its kind allows that.
func (o *optimizer) pushIntoJoin(j *plan.Join, above []expr.Expr) plan.Node {
	left, right := j.Sides()
	if o.applies(shortcut.JoinNarrowing) {
		narrowJoin(j, above, left, right)
	}
	on := plan.Conjuncts(j.Cond)
	var toLeft, toRight []expr.Expr
	// move takes from conds those that one side can test, and adds what an OR among the rest implies for it.
	move := func(conds *[]expr.Expr, side plan.Side, to *[]expr.Expr) {
		own, rest := splitBy(*conds, func(c expr.Expr) bool { return side.Covers(c) && !expr.Volatile(c) })
		*conds = rest
		if *to != nil {
			own = append(*to, own...)
		}
		for _, c := range rest {
			if o.applies(shortcut.Factoring) && !expr.Volatile(c) {
				own = append(own, plan.Conjuncts(weakened(c, side))...)
			}
		}
		*to = own
	}
	switch {
	case j.Kind == plan.Inner && j.AsOf == nil:
		on = slices.Insert(above, 0, on...)
		above = nil
		move(&on, left, &toLeft)
		move(&on, right, &toRight)
	case j.Kind == plan.Right:
		move(&on, left, &toLeft)
		move(&above, right, &toRight)
	case j.Kind != plan.Full && j.Kind != plan.RightSemi && j.Kind != plan.RightAnti:
		if j.Kind == plan.Semi {
			move(&on, left, &toLeft)
		}
		move(&on, right, &toRight)
		move(&above, left, &toLeft)
	}
	j.Left = o.pushFilters(j.Left, toLeft)
	j.Right = o.pushFilters(j.Right, toRight)
	j.Cond = plan.And(on...)
	if o.applies(shortcut.SubqueryPushdown) {
		if joins := sinkSubquery(j, above, left); joins != nil {
			return o.pushFilters(joins, above)
		}
	}
	return plan.Where(j, above...)
}
