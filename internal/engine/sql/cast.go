package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// castAll casts each value to the type at its position.
func (b *binder) castAll(at ast.Node, values []operand, types []*column.Type) []expr.Expr {
	args := make([]expr.Expr, len(values))
	for i, v := range values {
		args[i] = b.cast(at, v.Expr, types[i], false)
	}
	return args
}

type castKey struct {
	from, to *column.Type
	try      bool
}

// cast converts a value to the type that its use needs. An annotation changes only where its type allows that.
func (b *binder) cast(at ast.Node, e expr.Expr, to *column.Type, try bool) expr.Expr {
	check(at, function.CheckAssignment(e.Type(), to))
	return b.explicitCast(at, e, to, try)
}

// explicitCast converts a value as CAST does. It is also where a parameter learns the type that its use implies.
func (b *binder) explicitCast(at ast.Node, e expr.Expr, to *column.Type, try bool) expr.Expr {
	e = b.localPart(e, to)
	from := e.Type()
	if from.Equal(to) {
		return e
	}
	if c, ok := e.(*expr.Const); ok && from.Kind == column.Null {
		if slot, ok := b.untyped[c]; ok && b.paramTypes[slot].Kind == column.Null {
			b.paramTypes[slot] = to
		}
		return plan.Null(to)
	}
	key := castKey{from, to, try}
	fn := b.casts[key]
	if fn == nil {
		var err error
		fn, err = function.BindCast(b.Func, from, to, try)
		check(at, err)
		if b.casts == nil {
			b.casts = map[castKey]*function.Scalar{}
		}
		b.casts[key] = fn
	}
	return plan.Fold(&expr.Call{Fn: fn, Args: []expr.Expr{e}})
}

// common returns the type that all the values can be cast to implicitly.
func (b *binder) common(at ast.Node, values ...operand) *column.Type {
	t, err := function.Common(describeArgs(values)...)
	check(at, err)
	return t
}

// unify casts values to their common type.
func (b *binder) unify(at ast.Node, values ...operand) []expr.Expr {
	values = b.adaptTextToOthers(b.adaptTimeParams(at, values))
	t := b.common(at, values...)
	out := make([]expr.Expr, len(values))
	for i, v := range values {
		b.pollAt(i + 1)
		out[i] = b.cast(at, v.Expr, t, false)
	}
	return out
}

// inferFrom gives a type to a parameter that is, by itself, column i of a query.
func (b *binder) inferFrom(query plan.Node, i int, t *column.Type) {
	if p, ok := query.(*plan.Project); ok && b.describing() && plan.IsConst(p.Items[i].Expr) {
		b.explicitCast(nil, p.Items[i].Expr, t, true)
	}
}
