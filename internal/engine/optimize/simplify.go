package optimize

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// simplify folds constants and drops the operands that they settle. It never evaluates an operand earlier
// than the written expression would have, unless that operand cannot fail.
func (o *optimizer) simplify(e expr.Expr) expr.Expr {
	if !o.applies(shortcut.Simplification) {
		return e
	}
	return expr.Rewrite(e, o.simplifyNode)
}

func (o *optimizer) simplifyNode(node expr.Expr) expr.Expr {
	switch e := node.(type) {
	case *expr.Call:
		switch {
		case e.Fn.Strict && !e.Fn.Volatile && slices.ContainsFunc(e.Args, isNull):
			return plan.Null(e.Type())
		case e.Fn.Name == "not":
			return plan.Fold(negate(e))
		case e.Fn.Name == "in" && len(e.Args) == 2:
			return plan.Fold(call("=", e.Args...))
		}
	case *expr.Lazy:
		switch e.Form {
		case expr.And:
			return plan.Fold(settle(plan.Conjuncts(e), plan.True, plan.False, plan.And))
		case expr.Or:
			or := settle(plan.Disjuncts(e), plan.False, plan.True, plan.Or)
			if o.applies(shortcut.Factoring) {
				or = factor(or)
			}
			return plan.Fold(or)
		case expr.Coalesce:
			return simplifyCoalesce(e)
		case expr.Case:
			return simplifyCase(e)
		}
	}
	return plan.Fold(node)
}

func isNull(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && c.Value.IsNull(0)
}

// is reports whether e is the Boolean constant.
func is(e expr.Expr, value *expr.Const) bool {
	c, ok := e.(*expr.Const)
	return ok && !c.Value.IsNull(0) && c.Value.Bool(0) == value.Value.Bool(0)
}

// settle rebuilds an AND or an OR without its neutral operands.
func settle(operands []expr.Expr, neutral, decisive *expr.Const, join func(...expr.Expr) expr.Expr) expr.Expr {
	if slices.ContainsFunc(operands, func(e expr.Expr) bool { return is(e, decisive) }) {
		return decisive
	}
	operands = slices.DeleteFunc(operands, func(e expr.Expr) bool { return is(e, neutral) })
	if len(operands) == 0 {
		return neutral
	}
	return join(operands...)
}

// opposites holds for floats too, because NaN is ordered like any other value.
var opposites = map[string]string{
	"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "is null": "is not null", "is not null": "is null",
	"is distinct from": "is not distinct from", "is not distinct from": "is distinct from",
}

func negate(not *expr.Call) expr.Expr {
	if e, ok := not.Args[0].(*expr.Call); ok {
		if e.Fn.Name == "not" {
			return e.Args[0]
		}
		if opposite, ok := opposites[e.Fn.Name]; ok {
			return call(opposite, e.Args...)
		}
	}
	return not
}

func simplifyCoalesce(e *expr.Lazy) expr.Expr {
	args := slices.DeleteFunc(slices.Clone(e.Args), isNull)
	if i := slices.IndexFunc(args, plan.IsConst); i >= 0 {
		args = args[:i+1]
	}
	switch len(args) {
	case 0:
		return e.Args[0]
	case 1:
		return args[0]
	}
	return e.With(args)
}

func simplifyCase(e *expr.Lazy) expr.Expr {
	var args []expr.Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		if is(e.Args[i], plan.True) {
			otherwise = e.Args[i+1]
			break
		}
		if !plan.IsConst(e.Args[i]) {
			args = append(args, e.Args[i:i+2]...)
		}
	}
	if args == nil {
		return otherwise
	}
	return e.With(append(args, otherwise))
}
