package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

const (
	// maxNesting bounds the depth of expressions, joins, set operations, CTEs and views, taken together.
	maxNesting = 4000
	// maxJoins bounds the joins, subqueries and windows that one row passes through.
	maxJoins = 1000
	// extraWork is how many expressions a statement may gain by repeating aliases and operands.
	extraWork = 1 << 20
	// cancelCheckInterval is how much work is done between two looks at the context.
	cancelCheckInterval = 1024

	// Listing a column costs less than binding an expression. These say how many columns count as one expression.
	listedColumnsPerWork = 8
	joinedColumnsPerWork = 64
)

// enter counts a level of recursion, until leave.
func (b *binder) enter(at ast.Node) {
	b.nesting++
	if b.nesting > maxNesting {
		fail(at, errs.Invalid, "the statement nests deeper than the limit of %d", maxNesting)
	}
	b.charge(at, 1)
}

func (b *binder) leave() { b.nesting-- }

// charge counts work, so that a short text cannot grow without bound.
func (b *binder) charge(at ast.Node, work int) {
	b.work -= work
	if b.work < 0 {
		fail(at, errs.Invalid, "the statement is too large once its aliases and repeated operands are written out")
	}
	b.pollAt(b.work)
}

// pollAt gives up a cancelled statement, at some of the steps of a long loop.
func (b *binder) pollAt(step int) {
	if step%cancelCheckInterval == 0 {
		check(nil, b.ctx.Err())
	}
}

// checkJoins fails if one more join or window on top of a plan would pass maxJoins.
func (b *binder) checkJoins(at ast.Node, top plan.Node) {
	joins := 0
	for node := top; node != nil; {
		if below, ok := b.joins[node]; ok {
			joins += below
			break
		}
		switch n := node.(type) {
		case *plan.Reuse:
			node = n.Of.Root
			continue
		case *plan.Join, *plan.Window:
			joins++
		}
		inputs := node.Inputs()
		if len(inputs) == 0 {
			break
		}
		node = *inputs[0]
	}
	if joins >= maxJoins {
		fail(at, errs.Invalid,
			"the query has more than the limit of %d joins, subqueries and windows on top of one another", maxJoins)
	}
	if b.joins == nil {
		b.joins = map[plan.Node]int{}
	}
	b.joins[top] = joins
}
