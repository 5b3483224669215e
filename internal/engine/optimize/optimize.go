// Package optimize rewrites a plan into a cheaper one with the same result. Each rule has a file.
package optimize

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

type optimizer struct {
	ids plan.IDs
	estimates
}

// Plan optimises a plan, which it may change in place. It keeps the root's columns and their order.
func Plan(root plan.Node) (_ plan.Node, err error) {
	defer errs.Recover(&err)
	if constantRows(root) {
		return root, nil
	}
	o := &optimizer{ids: plan.IDsAfter(root), estimates: newEstimates()}
	root = o.inline(root)
	for _, s := range plan.Subplans(root) {
		s.Root = o.rewrite(s.Root)
	}
	root = prune(o.rewrite(root))
	for _, s := range plan.Subplans(root) {
		pushLimits(s.Root, -1)
	}
	pushLimits(root, -1)
	return root, nil
}

// rewrite applies the rules that work within one tree. Its root stays a projection of the same columns.
func (o *optimizer) rewrite(root plan.Node) plan.Node {
	root = dropRenames(root, plan.Mapping{})
	plan.Walk(root, func(n plan.Node) {
		dissolveKeys(n)
		dropSort(n)
		plan.Exprs(n, func(e *expr.Expr) { *e = simplify(*e) })
	})
	o.pushFields(root)
	root = pushFilters(root, nil)
	for range 3 { // each round carries a predicate across one more join that lies below another
		if !imply(root, facts{}) {
			break
		}
		root = pushFilters(root, nil)
	}
	root = o.orderJoins(root)
	plan.Walk(root, extractKeys)
	return root
}

// constantRows reports whether a plan reads nothing, so that no rule has anything to gain.
func constantRows(n plan.Node) bool {
	if p, ok := n.(*plan.Project); ok {
		n = p.Input
	}
	_, ok := n.(*plan.Values)
	return ok
}

// call applies an operator to arguments that already have the types it takes.
func call(name string, args ...expr.Expr) expr.Expr {
	described := make([]function.Arg, len(args))
	for i, a := range args {
		if described[i].Type = a.Type(); plan.IsConst(a) {
			described[i].Const = a.(*expr.Const).Value
		}
	}
	fn, err := function.BindScalar(&function.Env{}, name, described)
	if err != nil {
		panic(err)
	}
	return &expr.Call{Fn: fn, Args: args}
}
