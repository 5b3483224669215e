package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// factor takes out of an OR what all its branches require, which may be a join key. It also turns
// alternatives for one column into an IN.
func factor(or expr.Expr) expr.Expr {
	branches := plan.Disjuncts(or)
	if len(branches) < 2 {
		return or
	}
	if in := asIn(branches); in != nil {
		return in
	}
	shared := sharedConjuncts(branches)
	if len(shared.List) == 0 {
		return or
	}
	for i, branch := range branches {
		rest := slices.DeleteFunc(plan.Conjuncts(branch), func(c expr.Expr) bool {
			return shared.Find(c) >= 0 || shared.Find(mirrored(c)) >= 0
		})
		if len(rest) == 0 {
			return plan.And(shared.List...)
		}
		branches[i] = plan.And(rest...)
	}
	return plan.And(append(shared.List, plan.Or(branches...))...)
}

// sharedConjuncts returns the conditions that every branch has, and that are safe to test first.
func sharedConjuncts(branches []expr.Expr) plan.Index {
	var shared plan.Index
	for _, c := range plan.Conjuncts(branches[0]) {
		if expr.Total(c) && !expr.Volatile(c) {
			shared.Add(c)
		}
	}
	for _, branch := range branches[1:] {
		var still plan.Index
		for _, c := range plan.Conjuncts(branch) {
			if shared.Find(c) >= 0 || shared.Find(mirrored(c)) >= 0 && !plan.IsConst(c) {
				still.Add(c)
			}
		}
		shared = still
		if len(shared.List) == 0 {
			break
		}
	}
	return shared
}

// mirrored returns b = a for a = b, and anything else as it is.
func mirrored(e expr.Expr) expr.Expr {
	if sides := plan.Operands(e, "="); sides != nil {
		return e.With([]expr.Expr{sides[1], sides[0]})
	}
	return e
}

// asIn returns the IN that alternatives amount to, or nil.
func asIn(branches []expr.Expr) expr.Expr {
	var args []expr.Expr
	for _, branch := range branches {
		t, ok := testOf(branch)
		if !ok || t.op != "=" && t.op != "in" {
			return nil
		}
		if args == nil {
			args = append(args, t.col)
		} else if args[0].(*expr.Col).ID != t.col.ID {
			return nil
		}
		args = append(args, t.values...)
	}
	return call("in", args...)
}

// test is a predicate that compares a column with constants, written with the column first.
type test struct {
	col    *expr.Col
	op     string
	values []expr.Expr
}

// flipped gives the comparison that holds when the operands change places.
var flipped = map[string]string{"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// testOf returns the test that e is, if it is one.
func testOf(e expr.Expr) (t test, ok bool) {
	c, ok := e.(*expr.Call)
	if !ok || len(c.Args) == 0 {
		return t, false
	}
	subject := c.Args[0]
	t = test{op: c.Fn.Name, values: c.Args[1:]}
	if flipped[t.op] != "" && plan.IsConst(subject) {
		subject = c.Args[1]
		t = test{op: flipped[t.op], values: c.Args[:1]}
	}
	t.col, ok = subject.(*expr.Col)
	return t, ok && !slices.ContainsFunc(t.values, func(v expr.Expr) bool { return !plan.IsConst(v) })
}

// weakened returns a condition over one side alone that an OR implies, or nil. From (a AND x) OR (b AND y)
// follows a OR b.
func weakened(or expr.Expr, side plan.Side) expr.Expr {
	if l, ok := or.(*expr.Lazy); !ok || l.Form != expr.Or {
		return nil
	}
	branches := plan.Disjuncts(or)
	for i, branch := range branches {
		own := slices.DeleteFunc(plan.Conjuncts(branch), func(c expr.Expr) bool {
			return !side.Covers(c) || !expr.Total(c)
		})
		if len(own) == 0 {
			return nil
		}
		branches[i] = plan.And(own...)
	}
	return factor(plan.Or(branches...))
}
