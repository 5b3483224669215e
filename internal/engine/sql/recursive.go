package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// recursion is what a CTE's own name means inside the step that follows its UNION.
type recursion struct {
	loop *plan.Loop
	seed *relation
	used bool
}

// previous reads the rows that the round before gave.
func (r *recursion) previous(b *binder) *relation {
	r.used = true
	out := r.seed.over(&plan.Previous{Of: r.loop, Cols: b.ids.Like(r.seed.node.Columns())})
	for i := range out.entries {
		out.entries[i].NotNull = false
	}
	return out
}

func unionOf(n *ast.RecursiveCTENode) *ast.SetOperationNode {
	return &ast.SetOperationNode{
		SetOpType: ast.SetOpUnion,
		SetOpAll:  n.UnionAll,
		Inputs:    []ast.QueryNode{n.Left, n.Right},
	}
}

// recursive binds a union of WITH RECURSIVE. Its columns have the types of the first query.
func (b *binder) recursive(c *cte, n *ast.RecursiveCTENode) *relation {
	env := c.env.with(n.CTEs)
	seed := b.query(n.Left, env).named(c.CTE, plan.Name{Table: c.Name}, c.CTE.Aliases)
	r := &recursion{loop: &plan.Loop{Name: c.Name}, seed: seed}
	c.recursion = r
	b.recursions++
	step := b.query(n.Right, env)
	c.recursion = nil
	b.recursions--
	if !r.used {
		return b.combine(unionOf(n), []*relation{seed, step}, env)
	}
	if len(step.entries) != len(seed.entries) {
		fail(n.Right, errs.Invalid, "the queries of UNION have %d and %d columns", len(seed.entries), len(step.entries))
	}
	node := &plan.Recursive{Loop: r.loop, Seed: seed.node, Distinct: !n.UnionAll}
	var values []expr.Expr
	for i, e := range seed.entries {
		node.Cols = append(node.Cols, b.ids.New(e.Name, e.Type))
		values = append(values, b.cast(n.Right, step.entries[i].value, e.Type, false))
	}
	node.Step = b.project(step.node, values...)
	return relationOf(node)
}
