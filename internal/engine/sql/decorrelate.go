package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// decorrelator turns a join whose right side uses values of its left side into an ordinary join. The right side sees
// those values as columns of its own, which are called its parameters here (see capture). There are three ways, and
// the first that applies is taken:
//
//  1. A right side without FROM is computed directly over the left side (graft).
//  2. The conditions that use parameters move up, to become the join's condition (pull).
//  3. The right side runs once for all the distinct values of the parameters (overDomain, in domain.go).
//
// The right side is never changed in place, so an attempt can be given up.
type decorrelator struct {
	*binder
	params []*expr.Col
	args   []expr.Expr        // their values, over the left side
	set    plan.ColSet        // of params
	known  map[plan.Node]bool // whether each subplan uses a parameter

	domain *plan.Shared                  // the distinct values of the parameters
	pushed map[*plan.Shared]*plan.Shared // each shared subplan as push has rewritten it
}

func (b *binder) decorrelator(params []*expr.Col, args []expr.Expr) *decorrelator {
	return &decorrelator{
		binder: b,
		params: params,
		args:   args[:len(params)],
		set:    plan.SetOf(params),
		known:  map[plan.Node]bool{},
	}
}

// usesParamsDirectly reports whether an operator's own expressions use a parameter.
func (d *decorrelator) usesParamsDirectly(n plan.Node) (found bool) {
	plan.Exprs(n, func(e *expr.Expr) { found = found || d.set.Touches(*e) })
	return found
}

// correlated reports whether an operator, or any below it, uses a parameter.
func (d *decorrelator) correlated(n plan.Node) bool {
	found, ok := d.known[n]
	if ok || len(d.params) == 0 {
		return found
	}
	if r, ok := n.(*plan.Reuse); ok {
		found = d.correlated(r.Of.Root)
	} else {
		inputIsCorrelated := func(in *plan.Node) bool { return d.correlated(*in) }
		found = d.usesParamsDirectly(n) || slices.ContainsFunc(n.Inputs(), inputIsCorrelated)
	}
	d.known[n] = found
	return found
}

// outside replaces the parameters in an expression by their values over the left side.
func (d *decorrelator) outside(e expr.Expr) expr.Expr { return plan.Map(d.params, d.args).Apply(e) }

// join returns a plan with the meaning of j, which is not a right or a full join.
func (d *decorrelator) join(j *plan.Join) plan.Node {
	if !d.correlated(j.Right) {
		return j
	}
	if j.Kind == plan.Inner {
		if node := d.graft(j.Left, j.Right, true); node != nil {
			return plan.Where(node, plan.Conjuncts(j.Cond)...)
		}
	}
	if right, conds, ok := d.pull(j.Right); ok {
		j.Right = right
		j.Cond = plan.And(d.outside(plan.And(conds...)), j.Cond)
		return j
	}
	return d.overDomain(j)
}

// graft puts left in the place of the single row that a query without FROM starts from. It returns nil for
// any other query, and for one that may not give exactly one row unless anyRows is set.
func (d *decorrelator) graft(left, node plan.Node, anyRows bool) plan.Node {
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
func (d *decorrelator) scalar(input *plan.Node, root plan.Node) expr.Expr {
	value := root.Columns()[0]
	// Grafted, (SELECT random()) would have a value for each row, where it has one for all.
	if d.correlated(root) || !volatile(root) {
		if node := d.graft(*input, root, false); node != nil {
			*input = node
			return value
		}
	}
	if node, total := d.joinTotal(*input, root); node != nil {
		*input = node
		return total
	}
	join := &plan.Join{Kind: plan.Single, Left: *input, Right: root}
	if atMostOneRow(root) {
		join.Kind = plan.Left
	}
	*input = d.join(join)
	return value
}

// joinTotal joins the input to a query that computes its value from an aggregate without keys, such as
// SELECT count(*) + 1. That gives a row even for no input, so the value is computed above the join.
// It returns nil for any other query, and where the conditions cannot be pulled through the aggregate.
func (d *decorrelator) joinTotal(input, root plan.Node) (plan.Node, expr.Expr) {
	project, ok := root.(*plan.Project)
	if !ok {
		return nil, nil
	}
	agg, ok := project.Input.(*plan.Aggregate)
	if !ok || len(agg.Keys) > 0 {
		return nil, nil
	}
	value := project.Items[0].Expr
	join := &plan.Join{Kind: plan.Inner, Left: input, Right: agg}
	if d.correlated(agg) {
		grouped, conds, ok := d.pullGroups(agg)
		if !ok {
			return nil, nil
		}
		join = &plan.Join{Kind: plan.Left, Left: input, Right: grouped, Cond: d.outside(plan.And(conds...))}
		value = emptyResults(agg).Apply(value)
	}
	if expr.Volatile(value) {
		return nil, nil
	}
	return join, d.outside(value)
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
		check(nil, err)
		if !v.IsNull(0) {
			m[c.Col.ID] = &expr.Lazy{Form: expr.Coalesce, Args: []expr.Expr{c.Col, &expr.Const{Value: v}}}
		}
	}
	return m
}

// pull splits a plan into one without parameters, and conditions over its columns and the parameters.
func (d *decorrelator) pull(node plan.Node) (plan.Node, []expr.Expr, bool) {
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
		if !ok || d.usesParamsDirectly(n) {
			break
		}
		// The conditions move above the projection, so it must pass on the columns that they use.
		items := slices.Clone(n.Items)
		have := plan.SetOf(n.Columns())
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

// split separates the conjuncts that use no parameter from those that do.
func (d *decorrelator) split(cond expr.Expr) (own, pulled []expr.Expr) {
	for _, c := range plan.Conjuncts(cond) {
		if d.set.Touches(c) {
			pulled = append(pulled, c)
		} else {
			own = append(own, c)
		}
	}
	return own, pulled
}

// pullJoin pulls conditions from the sides of a join that can be filtered above it just as well as below.
func (d *decorrelator) pullJoin(n *plan.Join) (plan.Node, []expr.Expr, bool) {
	j := plan.Clone(n).(*plan.Join)
	var conds []expr.Expr
	pull := func(side *plan.Node) bool {
		node, more, ok := d.pull(*side)
		*side = node
		conds = append(conds, more...)
		return ok
	}
	ok := false
	switch {
	case j.Kind == plan.Inner && j.AsOf == nil:
		ok = pull(&j.Left) && pull(&j.Right)
		own, pulled := d.split(j.Cond)
		j.Cond = plan.And(own...)
		conds = append(conds, pulled...)
	case j.Kind == plan.Right:
		ok = !d.correlated(j.Left) && pull(&j.Right)
	case j.Kind != plan.Full && j.Kind != plan.Single: // Single would fail for rows that no outer row wants
		ok = !d.correlated(j.Right) && pull(&j.Left)
	}
	return j, conds, ok && !d.usesParamsDirectly(j)
}

// pullGroups pulls equalities through an aggregate, by grouping on their inner sides as well.
func (d *decorrelator) pullGroups(n *plan.Aggregate) (plan.Node, []expr.Expr, bool) {
	ordered := slices.ContainsFunc(n.Calls, func(c plan.AggregateCall) bool { return c.Fn.Ordered })
	input, conds, ok := d.pull(n.Input)
	if !ok || d.usesParamsDirectly(n) || ordered && hasSort(n.Input) {
		return nil, nil, false
	}
	agg := &plan.Aggregate{Input: input, Keys: slices.Clone(n.Keys), Calls: n.Calls}
	own := plan.SetOf(input.Columns())
	for i, c := range conds {
		if !own.Touches(c) {
			continue
		}
		sides, inner := d.equality(c, own)
		if sides == nil {
			return nil, nil, false
		}
		key := plan.Binding{Col: d.column(sides[inner]), Expr: sides[inner]}
		agg.Keys = append(agg.Keys, key)
		sides[inner] = key.Col
		conds[i] = c.With(sides)
	}
	return agg, conds, true
}

// equality returns a copy of the operands of a condition that equates the columns own with parameters, and says which
// of the two is over those columns. It returns nil for any other condition.
func (d *decorrelator) equality(cond expr.Expr, own plan.ColSet) (sides []expr.Expr, inner int) {
	sides = plan.Operands(cond, "=")
	if sides == nil {
		sides = plan.Operands(cond, "is not distinct from")
	}
	inner = slices.IndexFunc(sides, func(e expr.Expr) bool { return !d.set.Touches(e) })
	if inner < 0 || own.Touches(sides[1-inner]) {
		return nil, 0
	}
	return slices.Clone(sides), inner
}

// hasSort reports whether a plan has a sort, which pull may drop.
func hasSort(root plan.Node) (found bool) {
	plan.Walk(root, func(n plan.Node) {
		_, ok := n.(*plan.Sort)
		found = found || ok
	})
	return found
}
