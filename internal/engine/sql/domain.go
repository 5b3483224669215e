package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// overDomain decorrelates any join, after Neumann and Kemper's "Unnesting Arbitrary Queries". The right side
// is rewritten to run once over the distinct values of its parameters, and to give those values with each row.
// Those values are called the domain.
func (d *decorrelator) overDomain(j *plan.Join) plan.Node {
	outer := d.sharedBelow(j.Left)
	if outer == nil {
		cols := j.Left.Columns()
		d.charge(nil, len(cols))
		outer = &plan.Reuse{Of: &plan.Shared{Name: "outer", Root: j.Left}, Cols: slices.Clone(cols)}
		j.Left = outer
	}
	reader := d.ids.Reuse(outer.Of)
	values := d.project(reader, d.args...)
	plan.Map(outer.Cols, reader.Cols).Update(values)
	d.domain = &plan.Shared{Name: "domain", Root: d.distinct(values)}
	d.pushed = map[*plan.Shared]*plan.Shared{}

	right, params := d.push(j.Right)
	j.Right = right
	j.Keys = append(j.Keys, sameValues(d.args, params)...)
	return j
}

// sharedBelow looks below the joins of earlier subqueries, which keep every row, for shared rows that give all the
// parameters. It returns their reader, or nil. So the subqueries of a select list do not each keep a copy.
func (d *decorrelator) sharedBelow(node plan.Node) *plan.Reuse {
	for {
		j, ok := node.(*plan.Join)
		if !ok || j.Kind != plan.Left && j.Kind != plan.Single && j.Kind != plan.Mark {
			break
		}
		node = j.Left
	}
	reader, ok := node.(*plan.Reuse)
	if !ok {
		return nil
	}
	given := plan.SetOf(reader.Cols)
	if slices.ContainsFunc(d.args, func(arg expr.Expr) bool { return !given.Covers(arg) }) {
		return nil
	}
	return reader
}

// push returns a plan that gives node's rows for every row of the domain, and the columns that say for which.
func (d *decorrelator) push(node plan.Node) (plan.Node, []*expr.Col) {
	d.charge(nil, len(d.params))
	if !d.correlated(node) {
		domain := d.ids.Reuse(d.domain)
		return &plan.Join{Kind: plan.Inner, Left: node, Right: domain}, domain.Cols
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Recursive:
		panic(unsupported(nil, "a recursive CTE that uses a column of an outer query"))
	case *plan.Limit:
		if top, params := d.pushTop(n); top != nil {
			return top, params
		}
		return d.pushLimit(n)
	case *plan.Aggregate:
		if totals, params := d.pushRunning(n); totals != nil {
			return totals, params
		}
	case *plan.Union:
		params := d.ids.Like(d.params)
		union := &plan.Union{Cols: slices.Concat(n.Cols, params)}
		for _, in := range n.All {
			union.All = append(union.All, d.pushInOrder(in))
		}
		return union, params
	case *plan.Reuse:
		if d.pushed[n.Of] == nil {
			d.pushed[n.Of] = &plan.Shared{Name: n.Of.Name, Root: d.pushInOrder(n.Of.Root), Keep: n.Of.Keep}
		}
		params := d.ids.Like(d.params)
		return &plan.Reuse{Of: d.pushed[n.Of], Cols: slices.Concat(n.Cols, params)}, params
	}
	input, params := d.push(*node.Inputs()[0])
	return d.pushOnto(node, input, params)
}

// pushOnto is push for an operator with one input, which has been pushed already.
func (d *decorrelator) pushOnto(node, input plan.Node, params []*expr.Col) (plan.Node, []*expr.Col) {
	node = plan.Clone(node)
	*node.Inputs()[0] = input
	plan.Map(d.params, params).Update(node)
	switch n := node.(type) {
	case *plan.Project:
		n.Items = append(n.Items, plan.Keep(params)...)
	case *plan.Window:
		n.Partition = append(exprsOf(params), n.Partition...)
	case *plan.Aggregate:
		return d.pushGroups(n, params)
	}
	return node, params
}

// pushInOrder is push for a reader that takes columns by position: node's own, then the parameters.
func (d *decorrelator) pushInOrder(node plan.Node) plan.Node {
	out, params := d.push(node)
	return &plan.Project{Input: out, Items: plan.Keep(slices.Concat(node.Columns(), params))}
}

// pushGroups makes an aggregate group by the parameters as well.
func (d *decorrelator) pushGroups(agg *plan.Aggregate, params []*expr.Col) (plan.Node, []*expr.Col) {
	hadKeys := len(agg.Keys) > 0
	keys := d.ids.Like(params)
	agg.Keys = append(agg.Keys, plan.Rename(nil, params, keys).Items...)
	if hadKeys {
		return agg, keys
	}
	// An aggregate without keys gives a row even for no input, so every row of the domain must get one.
	domain := d.ids.Reuse(d.domain)
	join := &plan.Join{Kind: plan.Left, Left: domain, Right: agg, Keys: sameValues(exprsOf(domain.Cols), keys)}
	project := &plan.Project{Input: join, Items: plan.Keep(domain.Cols)}
	for i := range agg.Calls {
		c := &agg.Calls[i]
		project.Items = append(project.Items, plan.Binding{Col: c.Col})
		c.Col = d.column(c.Col)
	}
	empty := emptyResults(agg)
	for i, c := range agg.Calls {
		project.Items[len(keys)+i].Expr = empty.Apply(c.Col)
	}
	return project, domain.Cols
}

// pushLimit numbers the rows of each row of the domain, in the order of the sort below, if there is one.
func (d *decorrelator) pushLimit(n *plan.Limit) (plan.Node, []*expr.Col) {
	node, params := d.push(n.Input)
	var order []plan.Order
	if sort, ok := node.(*plan.Sort); ok {
		node, order = sort.Input, sort.Keys
	}
	node, number := d.numbered(node, exprsOf(params), order)
	conds := []expr.Expr{d.call(nil, ">", plain(number), plain(bigint(n.Offset)))}
	if n.Count >= 0 {
		conds = append(conds, d.call(nil, "<=", plain(number), plain(bigint(n.Offset+n.Count))))
	}
	return plan.Where(node, conds...), params
}

// pushJoin pushes the domain into the sides of a join that need it. If both do, they also join on it.
func (d *decorrelator) pushJoin(n *plan.Join) (plan.Node, []*expr.Col) {
	j := plan.Clone(n).(*plan.Join)
	// A side whose rows survive without a match must know its row of the domain.
	pushLeft, pushRight := d.correlated(j.Left), d.correlated(j.Right)
	switch {
	case j.Kind == plan.Full:
		pushLeft, pushRight = true, true
	case j.Kind == plan.Right:
		pushRight = true
	case j.Kind != plan.Inner || j.AsOf != nil || !pushRight:
		pushLeft = true
	}
	var left, right []*expr.Col
	if pushLeft {
		j.Left, left = d.push(j.Left)
	}
	if pushRight {
		j.Right, right = d.push(j.Right)
	}
	params := left
	if !pushLeft || j.Kind == plan.Right {
		params = right
	}
	// Parameters become columns of one side, so a key over the other side that uses them is a key no more.
	j.Keys = slices.DeleteFunc(j.Keys, func(k plan.JoinKey) bool {
		if !d.set.Touches(k.Left) && !d.set.Touches(k.Right) {
			return false
		}
		j.Cond = plan.And(d.call(nil, "is not distinct from", plain(k.Left), plain(k.Right)), j.Cond)
		return true
	})
	plan.Map(d.params, params).Update(j)
	if pushLeft && pushRight {
		j.Keys = append(j.Keys, sameValues(exprsOf(left), right)...)
	}
	if j.Kind != plan.Full {
		return j, params
	}
	// A row of a full join may lack either side, so its parameters come from the side that it has.
	project := &plan.Project{Input: j, Items: plan.Keep(n.Columns())}
	params = d.ids.Like(params)
	for i, p := range params {
		either := &expr.Lazy{Form: expr.Coalesce, Args: []expr.Expr{left[i], right[i]}}
		project.Items = append(project.Items, plan.Binding{Col: p, Expr: either})
	}
	return project, params
}
