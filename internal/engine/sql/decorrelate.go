package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// dependency turns a join whose right side has parameters into an ordinary one. It first tries to pull the
// conditions that use them up into the join. Failing that, it runs the right side once for all their
// distinct values (domain.go). The right side is never changed in place, so an attempt can be given up.
type dependency struct {
	*binder
	params []*expr.Col
	args   []expr.Expr // their values, over the left side
	set    plan.ColSet
	known  map[plan.Node]bool // whether each subplan uses a parameter

	domain *plan.Shared
	pushed map[*plan.Shared]*plan.Shared
}

func (b *binder) dependency(params []*expr.Col, args []expr.Expr) *dependency {
	return &dependency{binder: b, params: params, args: args[:len(params)], set: plan.SetOf(params), known: map[plan.Node]bool{}}
}

// usesItself reports whether an operator's own expressions use a parameter.
func (d *dependency) usesItself(n plan.Node) (found bool) {
	plan.Exprs(n, func(e *expr.Expr) { found = found || d.set.Touches(*e) })
	return found
}

func (d *dependency) correlated(n plan.Node) bool {
	found, ok := d.known[n]
	if ok || len(d.params) == 0 {
		return found
	}
	if r, ok := n.(*plan.Reuse); ok {
		found = d.correlated(r.Of.Root)
	} else {
		found = d.usesItself(n) || slices.ContainsFunc(n.Inputs(), func(in *plan.Node) bool { return d.correlated(*in) })
	}
	d.known[n] = found
	return found
}

func (d *dependency) outside(e expr.Expr) expr.Expr { return plan.Map(d.params, d.args).Apply(e) }

// join returns a plan with the meaning of j, which is not a right or a full join.
func (d *dependency) join(j *plan.Join) plan.Node {
	if !d.correlated(j.Right) {
		return j
	}
	if j.Kind == plan.Inner {
		if node := d.graft(j.Left, j.Right, true); node != nil {
			return plan.Where(node, plan.Conjuncts(j.Cond)...)
		}
	}
	if right, conds, ok := d.pull(j.Right); ok {
		j.Right, j.Cond = right, plan.And(d.outside(plan.And(conds...)), j.Cond)
		return j
	}
	return d.overDomain(j)
}

// graft puts left in the place of the single row that a query without FROM starts from. It returns nil for
// any other query, and for one that may not give exactly one row unless anyRows is set.
func (d *dependency) graft(left, node plan.Node, anyRows bool) plan.Node {
	switch n := node.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 && len(n.Cols) == 0 {
			return left
		}
		return nil
	case *plan.Project:
	case *plan.Filter, *plan.Unnest:
		if !anyRows {
			return nil
		}
	default:
		return nil
	}
	input := d.graft(left, *node.Inputs()[0], anyRows)
	if input == nil {
		return nil
	}
	node = plan.Clone(node)
	*node.Inputs()[0] = input
	plan.Map(d.params, d.args).Update(node)
	if p, ok := node.(*plan.Project); ok {
		p.Items = append(plan.Keep(left.Columns()), p.Items...)
	}
	return node
}

// scalar joins a query of one column to the input, and returns its value.
func (d *dependency) scalar(input *plan.Node, root plan.Node) expr.Expr {
	value := root.Columns()[0]
	// Grafted, (SELECT random()) would have a value for each row, where it has one for all.
	if d.correlated(root) || !volatile(root) {
		if node := d.graft(*input, root, false); node != nil {
			*input = node
			return value
		}
	}
	top, total := root, root
	if p, ok := root.(*plan.Project); ok {
		total = p.Input
	}
	// An aggregate without keys gives a row even for no input, so what is computed from it goes above the join.
	if agg, ok := total.(*plan.Aggregate); ok && len(agg.Keys) == 0 && top != total {
		item := top.(*plan.Project).Items[0].Expr
		join := &plan.Join{Kind: plan.Inner, Left: *input, Right: agg}
		if d.correlated(agg) {
			if grouped, conds, ok := d.pullGroups(agg); ok {
				join.Kind, join.Right, join.Cond = plan.Left, grouped, d.outside(plan.And(conds...))
				item = emptyResults(agg).Apply(item)
			} else {
				join = nil
			}
		}
		if join != nil && !expr.Volatile(item) {
			*input = join
			return d.outside(item)
		}
	}
	join := &plan.Join{Kind: plan.Single, Left: *input, Right: root}
	if atMostOneRow(root) {
		join.Kind = plan.Left
	}
	*input = d.join(join)
	return value
}

// volatile reports whether a chain of projections calls a volatile function.
func volatile(node plan.Node) bool {
	p, ok := node.(*plan.Project)
	if !ok {
		return false
	}
	differs := func(b plan.Binding) bool { return expr.Volatile(b.Expr) }
	return slices.ContainsFunc(p.Items, differs) || volatile(p.Input)
}

func atMostOneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) <= 1
	case *plan.Limit:
		return n.Count == 0 || n.Count == 1 || atMostOneRow(n.Input)
	case *plan.Project, *plan.Filter, *plan.Sort:
		return atMostOneRow(*n.Inputs()[0])
	}
	return false
}

// emptyResults maps the calls whose result over no rows is not null, such as count, to their values after
// an outer join.
func emptyResults(agg *plan.Aggregate) plan.Mapping {
	m := plan.Mapping{}
	for _, c := range agg.Calls {
		state := c.Fn.New()
		state.Grow(1)
		v, err := state.Result(0, 1)
		if check(nil, err); !v.IsNull(0) {
			m[c.Col.ID] = &expr.Lazy{Form: expr.Coalesce, Args: []expr.Expr{c.Col, &expr.Const{Value: v}}}
		}
	}
	return m
}

// pull splits a plan into one without parameters, and conditions over its columns and the parameters.
func (d *dependency) pull(node plan.Node) (plan.Node, []expr.Expr, bool) {
	if !d.correlated(node) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *plan.Filter:
		input, conds, ok := d.pull(n.Input)
		own, pulled := d.split(n.Cond)
		return plan.Where(input, own...), append(conds, pulled...), ok
	case *plan.Sort: // nothing above it that is pulled through keeps the order
		return d.pull(n.Input)
	case *plan.Project:
		input, conds, ok := d.pull(n.Input)
		if !ok || d.usesItself(n) {
			break
		}
		items, have := slices.Clone(n.Items), plan.SetOf(n.Columns())
		own := plan.SetOf(input.Columns())
		for _, c := range expr.Columns(conds...) {
			if own[c.ID] && !have[c.ID] {
				items = append(items, plan.Binding{Col: c, Expr: c})
			}
		}
		return &plan.Project{Input: input, Items: items}, conds, true
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return d.pullGroups(n)
		}
	case *plan.Join:
		return d.pullJoin(n)
	}
	return nil, nil, false
}

// split parts the conjuncts that use no parameter from those that do.
func (d *dependency) split(cond expr.Expr) (own, pulled []expr.Expr) {
	for _, c := range plan.Conjuncts(cond) {
		if d.set.Touches(c) {
			pulled = append(pulled, c)
		} else {
			own = append(own, c)
		}
	}
	return own, pulled
}

func (d *dependency) pullJoin(n *plan.Join) (plan.Node, []expr.Expr, bool) {
	j := plan.Clone(n).(*plan.Join)
	var conds []expr.Expr
	pull := func(side *plan.Node) bool {
		node, more, ok := d.pull(*side)
		*side, conds = node, append(conds, more...)
		return ok
	}
	ok := false
	switch {
	case j.Kind == plan.Inner && j.AsOf == nil:
		ok = pull(&j.Left) && pull(&j.Right)
		own, pulled := d.split(j.Cond)
		j.Cond, conds = plan.And(own...), append(conds, pulled...)
	case j.Kind == plan.Right:
		ok = !d.correlated(j.Left) && pull(&j.Right)
	case j.Kind != plan.Full && j.Kind != plan.Single: // Single would fail for rows that no outer row wants
		ok = !d.correlated(j.Right) && pull(&j.Left)
	}
	return j, conds, ok && !d.usesItself(j)
}

// pullGroups pulls equalities through an aggregate, by grouping on their inner sides as well.
func (d *dependency) pullGroups(n *plan.Aggregate) (plan.Node, []expr.Expr, bool) {
	ordered := slices.ContainsFunc(n.Calls, func(c plan.AggregateCall) bool { return c.Fn.Ordered })
	sorted := false
	plan.Walk(n.Input, func(n plan.Node) {
		_, ok := n.(*plan.Sort)
		sorted = sorted || ok
	})
	input, conds, ok := d.pull(n.Input)
	if !ok || d.usesItself(n) || ordered && sorted {
		return nil, nil, false
	}
	agg := &plan.Aggregate{Input: input, Keys: slices.Clone(n.Keys), Calls: n.Calls}
	own := plan.SetOf(input.Columns())
	for i, c := range conds {
		if !own.Touches(c) {
			continue
		}
		sides := slices.Clone(plan.Operands(c, "="))
		if sides == nil {
			sides = slices.Clone(plan.Operands(c, "is not distinct from"))
		}
		inner := slices.IndexFunc(sides, func(e expr.Expr) bool { return !d.set.Touches(e) })
		if inner < 0 || own.Touches(sides[1-inner]) {
			return nil, nil, false
		}
		key := plan.Binding{Col: d.column(sides[inner]), Expr: sides[inner]}
		agg.Keys, sides[inner] = append(agg.Keys, key), key.Col
		conds[i] = c.With(sides)
	}
	return agg, conds, true
}
