package plan

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// appendBound returns cols, which it leaves unchanged, followed by the columns of the bindings.
func appendBound(cols []*expr.Col, items []Binding) []*expr.Col {
	cols = slices.Clip(cols)
	for _, b := range items {
		cols = append(cols, b.Col)
	}
	return cols
}

func (n *Scan) Columns() []*expr.Col    { return n.Cols[:n.Output] }
func (n *Values) Columns() []*expr.Col  { return n.Cols }
func (n *Filter) Columns() []*expr.Col  { return n.Input.Columns() }
func (n *Project) Columns() []*expr.Col { return appendBound(nil, n.Items) }
func (n *Sort) Columns() []*expr.Col    { return n.Input.Columns() }
func (n *Limit) Columns() []*expr.Col   { return n.Input.Columns() }
func (n *Union) Columns() []*expr.Col   { return n.Cols }
func (n *Unnest) Columns() []*expr.Col  { return appendBound(n.Input.Columns(), n.Lists) }
func (n *Reuse) Columns() []*expr.Col   { return n.Cols }

func (n *Recursive) Columns() []*expr.Col { return n.Cols }
func (n *Previous) Columns() []*expr.Col  { return n.Cols }
func (n *Recursive) Inputs() []*Node      { return []*Node{&n.Seed, &n.Step} }
func (n *Previous) Inputs() []*Node       { return nil }

func (n *Aggregate) Columns() []*expr.Col {
	cols := appendBound(nil, n.Keys)
	for _, c := range n.Calls {
		cols = append(cols, c.Col)
	}
	return cols
}

func (n *Window) Columns() []*expr.Col {
	cols := slices.Clip(n.Input.Columns())
	for _, c := range n.Calls {
		cols = append(cols, c.Col)
	}
	return cols
}

func (n *Join) Columns() []*expr.Col { return appendColumns(nil, n) }

// appendColumns keeps a deep tree of joins from copying its columns at every level.
func appendColumns(cols []*expr.Col, node Node) []*expr.Col {
	if f, ok := node.(*Filter); ok {
		return appendColumns(cols, f.Input)
	}
	n, ok := node.(*Join)
	if !ok {
		return append(cols, node.Columns()...)
	}
	switch n.Kind {
	case Semi, Anti:
		return appendColumns(cols, n.Left)
	case RightSemi, RightAnti:
		return appendColumns(cols, n.Right)
	case Mark:
		return append(appendColumns(cols, n.Left), n.Mark)
	}
	return appendColumns(appendColumns(cols, n.Left), n.Right)
}

func (n *Scan) Inputs() []*Node      { return nil }
func (n *Values) Inputs() []*Node    { return nil }
func (n *Reuse) Inputs() []*Node     { return nil }
func (n *Filter) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Project) Inputs() []*Node   { return []*Node{&n.Input} }
func (n *Aggregate) Inputs() []*Node { return []*Node{&n.Input} }
func (n *Sort) Inputs() []*Node      { return []*Node{&n.Input} }
func (n *Limit) Inputs() []*Node     { return []*Node{&n.Input} }
func (n *Window) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Unnest) Inputs() []*Node    { return []*Node{&n.Input} }
func (n *Join) Inputs() []*Node      { return []*Node{&n.Left, &n.Right} }

func (n *Union) Inputs() []*Node {
	places := make([]*Node, len(n.All))
	for i := range places {
		places[i] = &n.All[i]
	}
	return places
}
