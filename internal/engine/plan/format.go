package plan

import (
	"fmt"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

var (
	joinNames = [...]string{"Inner", "Left", "Right", "Full", "Single", "Semi", "Anti", "RightSemi", "RightAnti", "Mark"}
	opNames   = [...]string{"in", "<", "<=", ">", ">=", "is null", "is not null"}
)

func (k JoinKind) String() string { return joinNames[k] }

// Format draws a plan as an indented tree. annotate, which may be nil, adds to an operator's line.
func Format(root Node, annotate func(Node) string) string {
	var out strings.Builder
	numbers := map[*Shared]int{}
	var draw func(n Node, depth int)
	draw = func(n Node, depth int) {
		line := describe(n)
		inputs := n.Inputs()
		if r, ok := n.(*Reuse); ok {
			if numbers[r.Of] == 0 { // a shared subplan is drawn below its first reader
				numbers[r.Of] = len(numbers) + 1
				inputs = []*Node{&r.Of.Root}
			}
			line = fmt.Sprintf("Shared #%d %s", numbers[r.Of], r.Of.Name)
		}
		if annotate != nil {
			line += "  " + annotate(n)
		}
		out.WriteString(strings.Repeat("  ", depth) + strings.TrimRight(line, " ") + "\n")
		for _, in := range inputs {
			draw(*in, depth+1)
		}
	}
	draw(root, 0)
	return out.String()
}

// list writes items after a label, or nothing if there are none.
func list[T any](label string, items []T, text func(T) string) string {
	if len(items) == 0 {
		return ""
	}
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return label + strings.Join(parts, ", ")
}

func clause(label string, e expr.Expr) string {
	if e == nil {
		return ""
	}
	return label + expr.String(e)
}

func count(label string, n int64) string {
	if n < 0 {
		return ""
	}
	return fmt.Sprint(label, n)
}

func (b Binding) String() string { return expr.String(b.Expr) }

func (o Order) String() string {
	s := expr.String(o.Expr)
	if o.Desc {
		s += " desc"
	}
	if o.NullsFirst {
		s += " nulls first"
	}
	return s
}

func (k JoinKey) String() string {
	op := " = "
	if k.NullsEqual {
		op = " is not distinct from "
	}
	return expr.String(k.Left) + op + expr.String(k.Right)
}

func (c AggregateCall) text(name string) string {
	if c.Fn != nil {
		name = c.Fn.Name
	}
	s := name + "("
	if c.Distinct {
		s += "distinct "
	}
	s += list("", c.Args, expr.String) + list(" order by ", c.Order, Order.String) + ")"
	return s + clause(" filter ", c.Filter)
}

func describe(node Node) string {
	switch n := node.(type) {
	case *Scan:
		s := "Scan " + n.Name + " [" + list("", n.Columns(), func(c *expr.Col) string { return c.Name }) + "]"
		s += clause(" where ", n.Filter)
		for i, b := range n.Bounds {
			if i == 0 {
				s += " bounds"
			}
			s += fmt.Sprintf(" (%s %s)", n.Cols[b.Column].Name, opNames[b.Op])
		}
		return s + count(" limit ", n.Limit)
	case *Values:
		return fmt.Sprintf("Values rows=%d", len(n.Rows))
	case *Filter:
		return clause("Filter ", n.Cond)
	case *Project:
		return "Project" + list(" ", n.Items, Binding.String)
	case *Unnest:
		return list("Unnest ", n.Lists, Binding.String)
	case *Sort:
		return list("Sort ", n.Keys, Order.String) + count(" top ", n.Limit)
	case *Limit:
		s := "Limit" + count(" ", n.Count)
		if n.Offset > 0 {
			s += count(" offset ", n.Offset)
		}
		return s
	case *Aggregate:
		return "Aggregate" + list(" ", n.Calls, func(c AggregateCall) string { return c.text("") }) +
			list(" by ", n.Keys, Binding.String)
	case *Window:
		return list("Window ", n.Calls, func(c WindowCall) string { return c.text(c.Name) }) +
			list(" partition by ", n.Partition, expr.String) + list(" order by ", n.Order, Order.String)
	case *Recursive:
		if n.Distinct {
			return "Recursive " + n.Loop.Name + " distinct"
		}
		return "Recursive " + n.Loop.Name
	case *Previous:
		return "Previous " + n.Of.Name
	case *Join:
		s := "Join " + n.Kind.String() + list(" on ", n.Keys, JoinKey.String)
		if n.In != nil {
			s += " in " + n.In.String()
		}
		if n.AsOf != nil {
			s += clause(" as of ", n.AsOf.Left) + clause(" "+opNames[n.AsOf.Op]+" ", n.AsOf.Right)
		}
		if n.HasTop() {
			top := n.AsOf.Top
			s += list(" order by ", top.Order, Order.String) + count(" top ", top.Count)
			if top.Offset > 0 {
				s += count(" offset ", top.Offset)
			}
		}
		return s + clause(" where ", n.Cond)
	}
	return "Union"
}
