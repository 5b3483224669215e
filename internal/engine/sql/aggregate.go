package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// signature packs a label and expressions, which may be nil, into one that an Index can compare.
func signature(label string, parts []expr.Expr, order []plan.Order) expr.Expr {
	args := []expr.Expr{nil}
	for _, o := range order {
		label = fmt.Sprint(label, o.Desc, o.NullsFirst)
		args = append(args, o.Expr)
	}
	for _, p := range parts {
		label += "."
		if p != nil {
			label += "x"
			args = append(args, p)
		}
	}
	args[0] = text(label)
	return &expr.Lazy{Form: expr.Coalesce, Args: args}
}

func callSignature(label string, c plan.AggregateCall, more ...expr.Expr) expr.Expr {
	return signature(fmt.Sprint(label, c.Distinct), slices.Concat(c.Args, more, []expr.Expr{c.Filter}), c.Order)
}

// aggregateCall binds what an aggregate and an aggregate over a window have in common.
func (sc *scope) aggregateCall(
	at ast.Node, name string, args []operand, distinct bool, filter ast.Expr, order []ast.OrderByNode,
) plan.AggregateCall {
	fn, err := function.BindAggregate(sc.Func, name, describeArgs(args))
	check(at, err)
	call := plan.AggregateCall{Fn: fn, Args: sc.castAll(at, args, fn.Args), Distinct: distinct}
	if filter != nil {
		call.Filter = sc.condition(filter)
	}
	keys := sc.sortKeys(order) // bound even where they make no difference, so that their errors are reported
	if fn.Ordered {
		call.Order = keys
	}
	return call
}

// builtin binds an aggregate that the binder itself needs.
func (b *binder) builtin(name string, args ...operand) plan.AggregateCall {
	call := b.scope(nil, nil, "").aggregateCall(nil, name, args, false, nil, nil)
	call.Col = b.ids.New(name, call.Fn.Result)
	return call
}

// aggregate binds a call of an aggregate, and returns the column of its result. Equal calls share one column.
func (sc *scope) aggregate(e *ast.FunctionExpression, name string) expr.Expr {
	inArgument := sc.in("the argument of an aggregate", 0)
	args := inArgument.arguments(e.Arguments)
	if withinGroup(e) {
		args = slices.Insert(args, 0, inArgument.bind(e.OrderBys[0].Expression))
	}
	isQuantile := name == "quantile" || name == "quantile_cont" || name == "quantile_disc"
	descending := len(e.OrderBys) == 1 && e.OrderBys[0].Type == ast.OrderDescending
	if isQuantile && len(args) == 2 && descending {
		args[1] = inArgument.fromTheTop(e, args[1].Expr)
	}
	call := inArgument.aggregateCall(e, name, args, e.Distinct, e.Filter, e.OrderBys)
	key := callSignature(name, call)
	if owner := sc.owner(key); owner != nil {
		return owner.param(owner.scope.aggregate(e, name))
	}
	if sc.allow&aggregates == 0 {
		fail(e, errs.Invalid, "an aggregate is not allowed in %s", sc.clause)
	}
	s := sc.sel
	i, added := s.callIndex.Add(key)
	if added {
		call.Col = sc.ids.New(name, call.Fn.Result)
		s.calls = append(s.calls, call)
	}
	return s.calls[i].Col
}

// withinGroup reports whether a call was written as f(fraction) WITHIN GROUP (ORDER BY value).
func withinGroup(e *ast.FunctionExpression) bool {
	if len(e.OrderBys) != 1 {
		return false
	}
	switch e.FunctionName {
	case "quantile_cont", "quantile_disc":
		return len(e.Arguments) == 1
	case "mode":
		return len(e.Arguments) == 0
	}
	return false
}

// fromTheTop turns the fraction of a quantile, or a list of them, into one that counts from the greatest value.
func (sc *scope) fromTheTop(at ast.Node, fraction expr.Expr) operand {
	if c, ok := fraction.(*expr.Const); ok && c.Type().Kind == column.List && !c.Value.IsNull(0) {
		var items []operand
		fractions, first, end := c.Value.Span(0)
		for i := first; i < end; i++ {
			items = append(items, sc.fromTheTop(at, &expr.Const{Value: fractions.Slice(i, i+1)}))
		}
		return plain(sc.call(at, "list_value", items...))
	}
	if isZero(fraction) { // it has no negative
		return plain(integer(1))
	}
	return plain(sc.call(at, "-", plain(fraction)))
}

// owner returns the outer query that an aggregate belongs to, as it does when it uses none but outer columns.
func (sc *scope) owner(call expr.Expr) *capture {
	if sc.env.outer == nil {
		return nil
	}
	var nearest *capture
	outer := plan.ColSet{}
	for c := sc.env.outer; c != nil; c = c.scope.env.outer {
		for _, p := range c.params {
			outer[p.ID] = true
		}
		if nearest == nil && outer.Touches(call) {
			nearest = c
		}
	}
	if !outer.Covers(call) {
		return nil
	}
	return nearest
}

func isZero(e expr.Expr) bool {
	c, ok := e.(*expr.Const)
	return ok && strings.Trim(c.Value.Format(0), "0.") == ""
}
