package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// belongsToQuery reports whether an expression in a lambda's body has its meaning in the query around the lambda.
func belongsToQuery(node ast.Expr) bool {
	switch e := node.(type) {
	case *ast.PositionalReferenceExpression, *ast.StarExpression, *ast.WindowExpression:
		return true
	case *ast.OperatorExpression:
		return e.Type == ast.GroupingFunction
	case *ast.FunctionExpression:
		return e.FunctionName == "count_star" || function.IsAggregate(e.FunctionName)
	}
	return false
}

// outsideLambda binds an expression of a lambda's body in the clause that the lambda stands in.
func (sc *scope) outsideLambda(e ast.Expr) expr.Expr {
	var checkNames func(n ast.Node)
	checkNames = func(n ast.Node) {
		if ref, ok := n.(*ast.ColumnRefExpression); ok && sc.input.matches(ref.ColumnNames[0]) != nil {
			fail(ref, errs.Invalid, "an aggregate or a window function cannot use the parameter of a lambda")
		}
		for _, kid := range children(n) {
			checkNames(kid)
		}
	}
	if _, star := e.(*ast.StarExpression); !star {
		checkNames(e)
	}
	return sc.env.outer.param(sc.env.outer.scope.bind(e).Expr)
}

// The functions that take a lambda.
var (
	listFilters    = []string{"list_filter", "array_filter", "filter"}
	listTransforms = []string{"list_transform", "array_transform", "list_apply", "array_apply", "apply"}
)

// lambdaNames returns the parameters of a lambda as they were written.
func lambdaNames(e *ast.LambdaExpression) []ast.Expr {
	if names := rowItems(e.LHS); names != nil {
		return names
	}
	return []ast.Expr{e.LHS}
}

// lambda binds list_transform and list_filter, which list comprehensions become too.
func (sc *scope) lambda(call *ast.FunctionExpression, e *ast.LambdaExpression) expr.Expr {
	name := call.FunctionName
	filter := slices.Contains(listFilters, name)
	refuseIf(!filter && !slices.Contains(listTransforms, name), call, name+" with a lambda")
	list := sc.bind(call.Arguments[0].Expr).Expr
	t := list.Type()
	switch t.Kind {
	case column.Null:
		return list
	case column.List, column.Array:
		list = sc.cast(call, list, column.ListOf(t.Elem()), false)
	default:
		fail(call, errs.Invalid, "%s takes a list, not %s", name, t)
	}
	names := lambdaNames(e)
	own := []*expr.Col{sc.ids.New("", list.Type().Elem()), sc.ids.New("", bigintType)}
	for i, n := range names {
		ref, ok := n.(*ast.ColumnRefExpression)
		if !ok || len(ref.ColumnNames) != 1 || i >= len(own) {
			fail(e, errs.Invalid, "the lambda of %s takes an element and, optionally, its position", name)
		}
		own[i].Name = ref.ColumnNames[0]
	}
	env := sc.inner()
	inside := sc.scope(env, relationOf(&plan.Values{Cols: own[:len(names)]}), "a lambda")
	inside.inLambda = true
	body := inside.bind(e.Expr).Expr
	refuseIf(sc.hasSubquery(body), e, "a subquery in a lambda")
	result := column.ListOf(body.Type())
	if filter {
		body = sc.cast(e, body, boolType, false)
		result = list.Type()
	}

	// The body's other columns become further arguments of the call.
	ownSet := plan.SetOf(own)
	free := slices.DeleteFunc(expr.Columns(body), func(c *expr.Col) bool { return ownSet[c.ID] })
	args := []expr.Expr{list}
	outer := plan.Map(env.outer.params, env.outer.args.List)
	for _, c := range free {
		args = append(args, outer.Apply(c))
	}
	input := slices.Concat(own, free)
	name = sc.closureName(name, body, input)
	return sc.closure(name, result, body, args, lambdaEvaluator(body, input, result, filter))
}
