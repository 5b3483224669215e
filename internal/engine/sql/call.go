package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// describeArgs gives values the form in which overloads are resolved.
func describeArgs(values []operand) []function.Arg {
	args := make([]function.Arg, len(values))
	for i, v := range values {
		args[i] = function.Arg{Type: v.Type(), Literal: v.literal, Name: v.name}
		if c, ok := v.Expr.(*expr.Const); ok {
			args[i].Const = c.Value
		}
	}
	return args
}

// call binds an operator or a scalar function.
func (b *binder) call(at ast.Node, name string, values ...operand) expr.Expr {
	values = b.adaptTextArguments(name, b.adaptCompared(at, name, values))
	fn, err := function.BindScalar(b.Func, name, describeArgs(values))
	check(at, err)
	return b.fold(&expr.Call{Fn: fn, Args: b.castAll(at, values, fn.Args)})
}

// spellings maps the parser's names for operators to those of the function table.
var spellings = map[string]string{
	"~~": "like", "like_escape": "like", "~~*": "ilike", "ilike_escape": "ilike", "~~~": "glob",
	"count_star": "count", "==": "=", "!=": "<>",
}

// function binds a call that has no OVER clause. The parser also turns most operators into such calls.
func (sc *scope) function(e *ast.FunctionExpression) expr.Expr {
	refuseIf(e.ExportState, e, "EXPORT_STATE")
	if e.Schema != "" {
		e = sc.method(e)
	}
	name := e.FunctionName
	negated := strings.HasPrefix(name, "!~~") // NOT LIKE and NOT ILIKE
	if negated {
		name = name[1:]
	}
	if spelled, ok := spellings[name]; ok {
		name = spelled
	}
	if function.IsAggregate(name) {
		return sc.aggregate(e, name)
	}
	if _, ok := windowFunctions[name]; ok {
		fail(e, errs.Invalid, "%s needs an OVER clause", name)
	}
	value := sc.scalar(e, name)
	if e.Distinct || e.Filter != nil || e.OrderBys != nil {
		fail(e, errs.Invalid, "%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY", name)
	}
	if negated {
		return sc.not(value)
	}
	return value
}

// method turns x.f(y) into f(x, y), unless x is a schema of the built-in functions.
func (sc *scope) method(e *ast.FunctionExpression) *ast.FunctionExpression {
	call := *e
	call.Catalog, call.Schema = "", ""
	if s := fold(e.Schema); s == "main" || s == "pg_catalog" {
		return &call
	}
	receiver := &ast.ColumnRefExpression{ColumnNames: e.Qualification}
	if e.Qualification == nil {
		receiver.ColumnNames = []string{e.Catalog, e.Schema}
		if e.Catalog == "" {
			receiver.ColumnNames = receiver.ColumnNames[1:]
		}
	}
	receiver.SetSpan(e.Span)
	call.Arguments = append([]ast.FunctionArgument{{Expr: receiver}}, e.Arguments...)
	return &call
}

// scalar binds a call that is not an aggregate. The functions that need more than their arguments' values are bound
// here, and the rest come from the function table.
func (sc *scope) scalar(e *ast.FunctionExpression, name string) expr.Expr {
	if isUnnest(name) {
		return sc.unnest(e)
	}
	if len(e.Arguments) == 2 {
		if name == "contains" && isEmptyRow(e.Arguments[0].Expr) { // the parser's form of x IN ()
			sc.bind(e.Arguments[1].Expr)
			return plan.False
		}
		if lambda := lambdaArgument(e); lambda != nil {
			return sc.lambda(e, lambda)
		}
	}
	args := sc.arguments(e.Arguments)
	arity := func(n int) {
		if len(args) != n {
			fail(e, errs.Invalid, "%s takes %d arguments, not %d", name, n, len(args))
		}
		for _, a := range args {
			refuseIf(a.name != "", e, "a named argument of "+name)
		}
	}
	switch name {
	case "if":
		arity(3)
		return sc.choose(e, []expr.Expr{sc.cast(e, args[0].Expr, boolType, false)}, args[1], args[2])
	case "coalesce", "ifnull":
		arity(len(args))
		return sc.coalesce(e, args...)
	case "current_schema", "current_catalog", "current_database":
		arity(0)
		return sc.keyword(e, name)
	case "regexp_split_to_table":
		return sc.unnestOnce(e, plain(sc.call(e, "string_split_regex", args...)))
	case "generate_subscripts":
		arity(2)
		length := sc.call(e, "array_length", args...)
		subscripts := sc.call(e, "generate_series", plain(bigint(1)), plain(length))
		return sc.unnestOnce(e, plain(subscripts))
	case "struct_pack":
		for i, a := range e.Arguments {
			if ref, ok := a.Expr.(*ast.ColumnRefExpression); ok && a.Name == "" {
				args[i].name = ref.ColumnNames[len(ref.ColumnNames)-1]
			}
		}
	}
	return sc.call(e, name, args...)
}

func isEmptyRow(e ast.Expr) bool {
	call, ok := e.(*ast.FunctionExpression)
	return ok && call.FunctionName == "row" && call.Arguments == nil
}

func (sc *scope) arguments(list []ast.FunctionArgument) []operand {
	args := make([]operand, len(list))
	for i, a := range list {
		args[i] = sc.bind(a.Expr)
		args[i].name = a.Name
	}
	return args
}
