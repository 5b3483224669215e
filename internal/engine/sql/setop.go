package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (b *binder) setOperation(n *ast.SetOperationNode, env *queryEnv) *relation {
	inputs := make([]*relation, len(n.Inputs))
	for i, in := range n.Inputs {
		inputs[i] = b.query(in, env)
	}
	return b.combine(n, inputs, env)
}

// combine plans a set operation over inputs that are already bound.
func (b *binder) combine(n *ast.SetOperationNode, inputs []*relation, env *queryEnv) *relation {
	cols, nodes := b.align(n, inputs)
	var node plan.Node = &plan.Union{Cols: cols, All: nodes}
	if n.SetOpType == ast.SetOpExcept || n.SetOpType == ast.SetOpIntersect {
		node = nodes[0]
		for _, right := range nodes[1:] {
			node = b.difference(n, node, right)
		}
	}
	if !n.SetOpAll {
		node = b.distinct(node)
	}
	out := relationOf(node)
	out.keepSharedNotes(inputs, n.SetOpType == ast.SetOpUnionByName)
	m := modifiersOf(n)
	refuseIf(m.distinct != nil, n, "DISTINCT on a set operation")
	if n.SetOpType == ast.SetOpUnionByName {
		inputs = []*relation{out}
	}
	return b.orderResult(out, inputs, m, env)
}

// orderResult applies ORDER BY and LIMIT to a finished query. ORDER BY sees its columns, and may also repeat an item
// of any of the inputs, whose columns match those by position.
func (b *binder) orderResult(out *relation, inputs []*relation, m modifiers, env *queryEnv) *relation {
	if m.order == nil {
		return out.over(b.limit(out.node, m.limit, env))
	}
	sc := b.scope(env, out, "ORDER BY")
	sort := &plan.Sort{Input: out.node, Limit: -1}
	for _, o := range m.order {
		for _, value := range sc.setOrder(o.Expression, inputs) {
			sort.Keys = append(sort.Keys, sortKey(o, value))
		}
	}
	limited := b.limit(b.attach(sort), m.limit, env)
	return out.over(&plan.Project{Input: limited, Items: plan.Keep(out.node.Columns())})
}

// setOrder binds one key of orderResult.
func (sc *scope) setOrder(e ast.Expr, inputs []*relation) []expr.Expr {
	cols := exprsOf(sc.input.node.Columns())
	if isAll(e) {
		return cols
	}
	if i := ordinal(e, len(cols), "ORDER BY"); i >= 0 {
		return cols[i : i+1]
	}
	name := sc.render(e)
	if ref, ok := e.(*ast.ColumnRefExpression); ok {
		name = ref.ColumnNames[len(ref.ColumnNames)-1]
	}
	for _, in := range inputs {
		if found := in.matches(name); found != nil {
			return cols[found[0] : found[0]+1]
		}
	}
	return []expr.Expr{sc.bind(e).Expr}
}

// align gives every input the same columns, of the same types.
func (b *binder) align(n *ast.SetOperationNode, inputs []*relation) ([]*expr.Col, []plan.Node) {
	var cols []*expr.Col
	byName := map[string]int{}
	positions := make([][]int, len(inputs)) // for each column of each input, its position in cols
	for k, in := range inputs {
		if n.SetOpType == ast.SetOpUnionByName {
			in.named(n, plan.Name{}, nil)
		} else if len(in.entries) != len(inputs[0].entries) {
			fail(n.Inputs[k], errs.Invalid, "the queries of %s have %d and %d columns",
				n.SetOpType, len(inputs[0].entries), len(in.entries))
		}
		for i, e := range in.entries {
			if n.SetOpType == ast.SetOpUnionByName {
				key := fold(e.Name)
				if _, seen := byName[key]; !seen {
					byName[key] = len(cols)
				}
				i = byName[key]
			}
			if i == len(cols) {
				cols = append(cols, b.ids.New(e.Name, e.Type))
			}
			cols[i].T = unionType(n.Inputs[k], cols[i].T, e.Type)
			positions[k] = append(positions[k], i)
		}
	}
	nodes := make([]plan.Node, len(inputs))
	for k, in := range inputs {
		items := make([]plan.Binding, len(cols))
		for i, at := range positions[k] {
			items[at].Expr = b.cast(n.Inputs[k], in.entries[i].value, cols[at].T, false)
		}
		for i, c := range b.ids.Like(cols) {
			items[i].Col = c
			if items[i].Expr == nil {
				items[i].Expr = plan.Null(c.T)
			}
		}
		nodes[k] = &plan.Project{Input: in.node, Items: items}
	}
	return cols, nodes
}

func unionType(at ast.Node, a, b *column.Type) *column.Type {
	if a.Equal(b) {
		return a
	}
	t, err := function.CommonOrText(function.Arg{Type: a}, function.Arg{Type: b})
	check(at, err)
	return t
}

// difference plans INTERSECT or EXCEPT. With ALL, the copies of a row are numbered on each side, and a copy matches
// only the one with its number.
func (b *binder) difference(n *ast.SetOperationNode, left, right plan.Node) plan.Node {
	cols := left.Columns()
	if n.SetOpAll {
		left, _ = b.numbered(left, exprsOf(cols), nil)
		right, _ = b.numbered(right, exprsOf(right.Columns()), nil)
	}
	join := &plan.Join{Kind: plan.Semi, Left: left, Right: right}
	if n.SetOpType == ast.SetOpExcept {
		join.Kind = plan.Anti
	}
	join.Keys = sameValues(exprsOf(left.Columns()), right.Columns())
	return &plan.Project{Input: join, Items: plan.Keep(cols)}
}
