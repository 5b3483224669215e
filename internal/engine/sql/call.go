package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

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
	values = b.adaptCompared(at, name, values)
	fn, err := function.BindScalar(b.Func, name, describeArgs(values))
	check(at, err)
	return plan.Fold(&expr.Call{Fn: fn, Args: b.castAll(at, values, fn.Args)})
}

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

// cast converts a value to a type. It is also where a parameter learns the type that its use implies.
func (b *binder) cast(at ast.Node, e expr.Expr, to *column.Type, try bool) expr.Expr {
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

func (b *binder) common(at ast.Node, values ...operand) *column.Type {
	t, err := function.Common(describeArgs(values)...)
	check(at, err)
	return t
}

// unify casts values to their common type.
func (b *binder) unify(at ast.Node, values ...operand) []expr.Expr {
	values = b.adaptTimeParams(at, values)
	t, out := b.common(at, values...), make([]expr.Expr, len(values))
	for i, v := range values {
		out[i] = b.cast(at, v.Expr, t, false)
	}
	return out
}

// column makes a column to hold a value.
func (b *binder) column(value expr.Expr) *expr.Col {
	if c, ok := value.(*expr.Col); ok {
		return b.ids.New(c.Name, c.T)
	}
	return b.ids.New("expr", value.Type())
}

// spellings maps the parser's names for operators to those of the function table.
var spellings = map[string]string{
	"~~": "like", "like_escape": "like", "~~*": "ilike", "ilike_escape": "ilike", "~~~": "glob",
	"count_star": "count", "==": "=", "!=": "<>",
}

func (f *frame) function(e *ast.FunctionExpression) expr.Expr {
	refuseIf(e.ExportState, e, "EXPORT_STATE")
	if e.Schema != "" {
		e = f.method(e)
	}
	name, negated := e.FunctionName, strings.HasPrefix(e.FunctionName, "!~~")
	if negated {
		name = name[1:]
	}
	if spelled, ok := spellings[name]; ok {
		name = spelled
	}
	if function.IsAggregate(name) {
		return f.aggregate(e, name)
	}
	if _, ok := windowFunctions[name]; ok {
		fail(e, errs.Invalid, "%s needs an OVER clause", name)
	}
	value := f.scalar(e, name)
	if e.Distinct || e.Filter != nil || e.OrderBys != nil {
		fail(e, errs.Invalid, "%s is not an aggregate, so it takes no DISTINCT, FILTER or ORDER BY", name)
	}
	if negated {
		return f.not(value)
	}
	return value
}

// method turns x.f(y) into f(x, y), unless x is a schema of the built-in functions.
func (f *frame) method(e *ast.FunctionExpression) *ast.FunctionExpression {
	call := *e
	call.Catalog, call.Schema = "", ""
	if s := fold(e.Schema); s == "main" || s == "pg_catalog" {
		return &call
	}
	receiver := &ast.ColumnRefExpression{ColumnNames: e.Qualification}
	if e.Qualification == nil {
		if receiver.ColumnNames = []string{e.Catalog, e.Schema}; e.Catalog == "" {
			receiver.ColumnNames = receiver.ColumnNames[1:]
		}
	}
	receiver.SetSpan(e.Span)
	call.Arguments = append([]ast.FunctionArgument{{Expr: receiver}}, e.Arguments...)
	return &call
}

func (f *frame) scalar(e *ast.FunctionExpression, name string) expr.Expr {
	if isUnnest(name) {
		return f.unnest(e)
	}
	if len(e.Arguments) == 2 {
		if list, ok := e.Arguments[0].Expr.(*ast.FunctionExpression); ok && name == "contains" && list.FunctionName == "row" && list.Arguments == nil {
			f.bind(e.Arguments[1].Expr)
			return plan.False // x IN ()
		}
		if lambda, ok := e.Arguments[1].Expr.(*ast.LambdaExpression); ok {
			return f.lambda(e, lambda)
		}
	}
	args := f.arguments(e.Arguments)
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
		return f.choose(e, []expr.Expr{f.cast(e, args[0].Expr, boolType, false)}, args[1], args[2])
	case "coalesce", "ifnull":
		arity(len(args))
		return f.coalesce(e, args...)
	case "current_schema", "current_catalog", "current_database":
		arity(0)
		return f.keyword(e, name)
	case "regexp_split_to_table":
		return f.unnestOnce(e, plain(f.call(e, "string_split_regex", args...)))
	case "generate_subscripts":
		arity(2)
		return f.unnestOnce(e, plain(f.call(e, "generate_series", plain(bigint(1)), plain(f.call(e, "array_length", args...)))))
	case "struct_pack":
		for i, a := range e.Arguments {
			if ref, ok := a.Expr.(*ast.ColumnRefExpression); ok && a.Name == "" {
				args[i].name = ref.ColumnNames[len(ref.ColumnNames)-1]
			}
		}
	}
	return f.call(e, name, args...)
}

func (f *frame) arguments(list []ast.FunctionArgument) []operand {
	args := make([]operand, len(list))
	for i, a := range list {
		args[i] = f.bind(a.Expr)
		args[i].name = a.Name
	}
	return args
}

// inferFrom gives a type to a parameter that is, by itself, column i of a query.
func (b *binder) inferFrom(query plan.Node, i int, t *column.Type) {
	if p, ok := query.(*plan.Project); ok && b.describing() && plan.IsConst(p.Items[i].Expr) {
		b.cast(nil, p.Items[i].Expr, t, true)
	}
}
