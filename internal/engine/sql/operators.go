package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// column makes a column to hold a value.
func (b *binder) column(value expr.Expr) *expr.Col {
	if c, ok := value.(*expr.Col); ok {
		return b.ids.New(c.Name, c.T)
	}
	return b.ids.New("expr", value.Type())
}

// project gives each value a new column.
func (b *binder) project(input plan.Node, values ...expr.Expr) *plan.Project {
	p := &plan.Project{Input: input, Items: make([]plan.Binding, len(values))}
	for i, v := range values {
		p.Items[i] = plan.Binding{Col: b.column(v), Expr: v}
	}
	return p
}

func exprsOf(cols []*expr.Col) []expr.Expr {
	list := make([]expr.Expr, len(cols))
	for i, c := range cols {
		list[i] = c
	}
	return list
}

// sameValues returns join keys under which nulls match each other.
func sameValues(left []expr.Expr, right []*expr.Col) []plan.JoinKey {
	keys := make([]plan.JoinKey, len(left))
	for i := range keys {
		keys[i] = plan.JoinKey{Left: left[i], Right: right[i], NullsEqual: true}
	}
	return keys
}

// distinct keeps one of each set of equal rows.
func (b *binder) distinct(node plan.Node) *plan.Aggregate {
	cols := node.Columns()
	return &plan.Aggregate{Input: node, Keys: plan.Rename(nil, cols, b.ids.Like(cols)).Items}
}

// numbered adds each row's number among the rows with the same keys, in an order. Both may be nil.
func (b *binder) numbered(node plan.Node, keys []expr.Expr, order []plan.Order) (plan.Node, *expr.Col) {
	call := plan.WindowCall{Name: "row_number", Unit: plan.Range, Start: plan.Edge{Unbounded: true, Preceding: true}}
	call.Col = b.ids.New("row_number", bigintType)
	window := &plan.Window{Input: node, Partition: keys, Order: slices.Clone(order), Calls: []plan.WindowCall{call}}
	return window, call.Col
}

// firstOfEach keeps the first of the rows with the same keys.
func (b *binder) firstOfEach(node plan.Node, keys []expr.Expr, order []plan.Order) plan.Node {
	node, number := b.numbered(node, keys, order)
	return plan.Where(node, b.call(nil, "=", plain(number), plain(bigint(1))))
}
