package plan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// Walk calls visit on n and everything below it, inputs last. It does not enter Shared subplans.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, in := range n.Inputs() {
		Walk(*in, visit)
	}
}

// Subplans lists the Shared subplans that root reads at any depth, each after those that it reads itself.
func Subplans(root Node) []*Shared {
	var list []*Shared
	var seen map[*Shared]bool
	var visit func(Node)
	visit = func(n Node) {
		if r, ok := n.(*Reuse); ok && !seen[r.Of] {
			if seen == nil {
				seen = map[*Shared]bool{}
			}
			seen[r.Of] = true
			Walk(r.Of.Root, visit)
			list = append(list, r.Of)
		}
	}
	Walk(root, visit)
	return list
}

// Exprs calls visit on each place in the operator that holds an expression.
func Exprs(node Node, visit func(*expr.Expr)) {
	place := func(places ...*expr.Expr) {
		for _, e := range places {
			if *e != nil {
				visit(e)
			}
		}
	}
	list := func(exprs []expr.Expr) {
		for i := range exprs {
			visit(&exprs[i])
		}
	}
	bindings := func(items []Binding) {
		for i := range items {
			visit(&items[i].Expr)
		}
	}
	orders := func(keys []Order) {
		for i := range keys {
			visit(&keys[i].Expr)
		}
	}
	call := func(c *AggregateCall) {
		list(c.Args)
		place(&c.Filter)
		orders(c.Order)
	}
	switch n := node.(type) {
	case *Scan:
		place(&n.Filter)
	case *Values:
		for _, row := range n.Rows {
			list(row)
		}
	case *Filter:
		visit(&n.Cond)
	case *Project:
		bindings(n.Items)
	case *Unnest:
		bindings(n.Lists)
	case *Sort:
		orders(n.Keys)
	case *Aggregate:
		bindings(n.Keys)
		for i := range n.Calls {
			call(&n.Calls[i])
		}
	case *Window:
		list(n.Partition)
		orders(n.Order)
		for i := range n.Calls {
			call(&n.Calls[i].AggregateCall)
			place(&n.Calls[i].Start.Value, &n.Calls[i].End.Value)
		}
	case *Join:
		for i := range n.Keys {
			place(&n.Keys[i].Left, &n.Keys[i].Right)
		}
		place(&n.Cond)
		if n.AsOf != nil {
			place(&n.AsOf.Left, &n.AsOf.Right)
		}
		if n.HasTop() {
			orders(n.AsOf.Top.Order)
		}
		if n.In != nil {
			place(&n.In.Left, &n.In.Right)
		}
	}
}

// Defines calls visit on each place in the operator that names a column of its own making.
func Defines(node Node, visit func(**expr.Col)) {
	list := func(cols []*expr.Col) {
		for i := range cols {
			visit(&cols[i])
		}
	}
	bindings := func(items []Binding) {
		for i := range items {
			visit(&items[i].Col)
		}
	}
	switch n := node.(type) {
	case *Scan:
		list(n.Cols)
	case *Values:
		list(n.Cols)
	case *Union:
		list(n.Cols)
	case *Reuse:
		list(n.Cols)
	case *Recursive:
		list(n.Cols)
	case *Previous:
		list(n.Cols)
	case *Project:
		bindings(n.Items)
	case *Unnest:
		bindings(n.Lists)
	case *Aggregate:
		bindings(n.Keys)
		for i := range n.Calls {
			visit(&n.Calls[i].Col)
		}
	case *Window:
		for i := range n.Calls {
			visit(&n.Calls[i].Col)
		}
	case *Join:
		if n.Mark != nil {
			visit(&n.Mark)
		}
	}
}

// Clone returns a copy of one operator whose places can be changed. Its inputs are shared.
func Clone(node Node) Node {
	call := func(c *AggregateCall) {
		c.Args = slices.Clone(c.Args)
		c.Order = slices.Clone(c.Order)
	}
	switch n := node.(type) {
	case *Scan:
		n = new(*n)
		n.Cols = slices.Clone(n.Cols)
		n.Paths = slices.Clone(n.Paths)
		n.Bounds = slices.Clone(n.Bounds)
		return n
	case *Values:
		n = &Values{slices.Clone(n.Cols), slices.Clone(n.Rows)}
		for i, row := range n.Rows {
			n.Rows[i] = slices.Clone(row)
		}
		return n
	case *Filter:
		return new(*n)
	case *Limit:
		return new(*n)
	case *Project:
		return &Project{n.Input, slices.Clone(n.Items)}
	case *Unnest:
		return &Unnest{n.Input, slices.Clone(n.Lists)}
	case *Sort:
		return &Sort{n.Input, slices.Clone(n.Keys), n.Limit}
	case *Union:
		return &Union{slices.Clone(n.Cols), slices.Clone(n.All)}
	case *Reuse:
		return &Reuse{n.Of, slices.Clone(n.Cols)}
	case *Recursive:
		return &Recursive{n.Loop, slices.Clone(n.Cols), n.Seed, n.Step, n.Distinct}
	case *Previous:
		return &Previous{n.Of, slices.Clone(n.Cols)}
	case *Aggregate:
		n = &Aggregate{n.Input, slices.Clone(n.Keys), slices.Clone(n.Calls)}
		for i := range n.Calls {
			call(&n.Calls[i])
		}
		return n
	case *Window:
		n = &Window{n.Input, slices.Clone(n.Partition), slices.Clone(n.Order), slices.Clone(n.Calls), n.Running}
		for i := range n.Calls {
			call(&n.Calls[i].AggregateCall)
		}
		return n
	}
	n := new(*node.(*Join))
	n.Keys = slices.Clone(n.Keys)
	if n.AsOf != nil {
		n.AsOf = new(*n.AsOf)
	}
	if n.HasTop() {
		n.AsOf.Top = new(*n.AsOf.Top)
		n.AsOf.Top.Order = slices.Clone(n.AsOf.Top.Order)
	}
	if n.In != nil {
		n.In = new(*n.In)
	}
	return n
}

// Where returns n filtered by the conditions, of which there may be none.
func Where(n Node, conds ...expr.Expr) Node {
	if len(conds) == 0 {
		return n
	}
	return &Filter{n, And(conds...)}
}

// Keep returns bindings that pass the columns through.
func Keep(cols []*expr.Col) []Binding {
	items := make([]Binding, len(cols))
	for i, c := range cols {
		items[i] = Binding{c, c}
	}
	return items
}

// Rename returns a projection that gives the columns in from the identities of those in to.
func Rename(n Node, from, to []*expr.Col) *Project {
	items := make([]Binding, len(to))
	for i, c := range to {
		items[i] = Binding{c, from[i]}
	}
	return &Project{n, items}
}
