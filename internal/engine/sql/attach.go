package sql

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// attach joins the subqueries in an operator's expressions to its one input. It returns the operator.
func (b *binder) attach(n plan.Node) plan.Node {
	if b.subqueries != nil {
		input := n.Inputs()[0]
		done := map[*subquery]expr.Expr{}
		plan.Exprs(n, func(e *expr.Expr) { *e = b.resolve(input, *e, done) })
	}
	return n
}

// resolve replaces the subqueries of e by values of the input, to which it joins them.
func (b *binder) resolve(input *plan.Node, e expr.Expr, done map[*subquery]expr.Expr) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		s := b.subqueryOf(e)
		if s == nil {
			return e
		}
		if done[s] == nil {
			b.checkJoins(nil, *input)
			done[s] = b.apply(input, s, e.Inputs())
		}
		return done[s]
	})
}

// apply joins one subquery to the input, and returns its value.
func (b *binder) apply(input *plan.Node, s *subquery, args []expr.Expr) expr.Expr {
	if s.kind == evaluatedOnce {
		item := plan.Binding{Col: b.column(args[0]), Expr: args[0]}
		*input = &plan.Project{Input: *input, Items: append(plan.Keep((*input).Columns()), item)}
		return item.Col
	}
	d := b.decorrelator(s.params, args)
	if s.kind == scalar {
		return d.scalar(input, s.root)
	}
	join := &plan.Join{Kind: plan.Mark, Left: *input, Right: s.root, Mark: b.ids.New("mark", boolType)}
	if s.kind == member {
		join.In = &plan.JoinKey{Left: args[len(args)-1], Right: s.root.Columns()[0]}
	}
	*input = d.join(join)
	return join.Mark
}

// filter keeps the rows for which cond, which may be nil, holds. Conditions without subqueries come first,
// so that fewer rows meet the joins. EXISTS and NOT EXISTS become semi and anti joins.
func (b *binder) filter(node plan.Node, cond expr.Expr) plan.Node {
	var simple, nested []expr.Expr
	for _, c := range plan.Conjuncts(cond) {
		if b.hasSubquery(c) {
			nested = append(nested, c)
		} else {
			simple = append(simple, c)
		}
	}
	node = plan.Where(node, simple...)
	done := map[*subquery]expr.Expr{}
	for _, c := range nested {
		kind, test := plan.Semi, c
		if negated := plan.Operands(c, "not"); negated != nil {
			kind, test = plan.Anti, negated[0]
		}
		s := b.subqueryOf(test)
		if s == nil || s.kind != exists || done[s] != nil {
			c = b.resolve(&node, c, done)
			node = plan.Where(node, c)
			continue
		}
		b.checkJoins(nil, node)
		args := slices.Clone(test.Inputs())
		for i, a := range args {
			args[i] = b.resolve(&node, a, done)
		}
		node = b.decorrelator(s.params, args).join(&plan.Join{Kind: kind, Left: node, Right: s.root})
	}
	return node
}
