package sql

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// operand is a bound expression, with what overload resolution wants to know of how it was written.
type operand struct {
	expr.Expr
	literal bool
	name    string
}

func plain(e expr.Expr) operand { return operand{Expr: e} }

func text(s string) *expr.Const { return &expr.Const{Value: column.Strings(textType, s)} }

func bigint(n int64) *expr.Const { return &expr.Const{Value: column.Scalar(bigintType, n)} }

var comparisons = map[ast.ExpressionType]string{
	ast.CompareEqual: "=", ast.CompareNotEqual: "<>", ast.CompareLessThan: "<", ast.CompareLessThanOrEqual: "<=",
	ast.CompareGreaterThan: ">", ast.CompareGreaterThanOrEqual: ">=",
	ast.CompareDistinctFrom: "is distinct from", ast.CompareNotDistinctFrom: "is not distinct from",
}

func (f *frame) bind(e ast.Expr) operand {
	f.enter(e)
	value := f.dispatch(e)
	if _, named := e.(*ast.ColumnRefExpression); !named {
		value.Expr = f.outerKey(value.Expr)
	}
	f.leave()
	return value
}

func (f *frame) bindAll(list []ast.Expr) []operand {
	values := make([]operand, len(list))
	for i, e := range list {
		values[i] = f.bind(e)
	}
	return values
}

func (f *frame) condition(e ast.Expr) expr.Expr { return f.cast(e, f.bind(e).Expr, boolType, false) }

func (f *frame) dispatch(node ast.Expr) operand {
	if f.inLambda && belongsToQuery(node) {
		return plain(f.outsideLambda(node))
	}
	switch e := node.(type) {
	case *ast.ConstantExpression:
		return literal(e)
	case *ast.ParameterExpression:
		return f.parameter(e)
	case *ast.ColumnRefExpression:
		value, _ := f.reference(e)
		return value
	case *ast.PositionalReferenceExpression:
		return plain(f.positional(e).value)
	case *ast.ComparisonExpression:
		return plain(f.compare(e, comparisons[e.Type], e.Left, e.Right))
	case *ast.ConjunctionExpression:
		conds := make([]expr.Expr, len(e.Operands))
		for i, in := range e.Operands {
			conds[i] = f.condition(in)
		}
		if e.Type == ast.ConjunctionAnd {
			return plain(plan.Fold(plan.And(conds...)))
		}
		return plain(plan.Fold(plan.Or(conds...)))
	case *ast.BetweenExpression:
		return plain(f.between(e))
	case *ast.CaseExpression:
		return plain(f.caseOf(e))
	case *ast.CastExpression:
		value := f.bind(e.Child).Expr
		if e.CastType == nil {
			return plain(f.cast(e, value, f.namedType(e, e.ResolvedType), e.TryCast))
		}
		return plain(f.cast(e, value, f.typeOf(e.CastType, 0), e.TryCast))
	case *ast.OperatorExpression:
		return plain(f.operator(e))
	case *ast.FunctionExpression:
		return plain(f.function(e))
	case *ast.WindowExpression:
		return plain(f.window(e))
	case *ast.SubqueryExpression:
		return plain(f.subqueryOrKey(e))
	case *ast.StarExpression:
		refuseIf(e.Columns && f.star == nil, e, "COLUMNS in "+f.clause)
		refuseIf(!e.Columns && e.RelationName != "", e, e.RelationName+".* as a value")
		if !e.Columns {
			fail(e, errs.Invalid, "* cannot be used here")
		}
		return plain(f.star.value)
	case *ast.DefaultExpression:
		fail(e, errs.Invalid, "DEFAULT is allowed only as a whole value of INSERT or UPDATE")
	case *ast.LambdaExpression:
		panic(unsupported(e, "a lambda or the -> operator in this place"))
	}
	panic(unsupported(node, nodeName(node, "Expression")))
}

func literal(e *ast.ConstantExpression) operand {
	switch l := e.Literal; l.Kind {
	case ast.LiteralNull:
		return plain(plan.Null(nullType))
	case ast.LiteralBoolean:
		return plain(&expr.Const{Value: column.BoolScalar(l.Text == "true")})
	case ast.LiteralString:
		return operand{Expr: text(l.Text), literal: true}
	case ast.LiteralInteger, ast.LiteralNumeric:
		v := numberValue(e, l.Text)
		return operand{Expr: &expr.Const{Value: v}, literal: v.Type.IsInteger()}
	case ast.LiteralHex:
		blob, _ := hex.DecodeString(l.Text) // the parser has checked it
		return plain(&expr.Const{Value: column.Strings(column.Of(column.Blob), string(blob))})
	}
	panic(unsupported(e, "the type BIT"))
}

// parameter binds a parameter to its value, which adapts to its use as a literal would.
func (f *frame) parameter(e *ast.ParameterExpression) operand {
	slot, ok := f.script.slots[e.Pos()]
	if !ok || slot >= len(f.paramTypes) {
		fail(e, errs.Invalid, "a parameter cannot be used here")
	}
	switch {
	case f.paramCols != nil:
		return plain(f.paramCols[slot])
	case f.Params != nil:
		v := f.Params[slot]
		f.paramTypes[slot] = v.Type
		if param := f.timeParam(e, v); param != nil {
			return plain(param)
		}
		return operand{Expr: &expr.Const{Value: v}, literal: !v.IsNull(0) && (v.Type.IsInteger() || v.Type.Kind == column.String)}
	}
	if f.untyped == nil {
		f.untyped = map[*expr.Const]int{}
	}
	null := plan.Null(f.paramTypes[slot])
	f.untyped[null] = slot
	return plain(null)
}

// repeated prepares a value that is about to be used several times, so that every use sees the same result.
func (f *frame) repeated(at ast.Node, value operand, uses int) operand {
	f.charge(at, (uses-1)*plan.Size(value.Expr))
	if uses > 1 && expr.Volatile(value.Expr) {
		return plain(f.placeholder(&subquery{kind: pinned}, value.Type(), []expr.Expr{value.Expr}))
	}
	return value
}

// rowItems returns the items of (a, b, ...), or nil.
func rowItems(e ast.Expr) []ast.Expr {
	call, ok := e.(*ast.FunctionExpression)
	if !ok || call.FunctionName != "row" {
		return nil
	}
	return arguments(call.Arguments)
}

func arguments(args []ast.FunctionArgument) []ast.Expr {
	var list []ast.Expr
	for _, a := range args {
		list = append(list, a.Expr)
	}
	return list
}

func (f *frame) compare(at ast.Node, op string, left, right ast.Expr) expr.Expr {
	return f.call(at, op, f.bind(left), f.bind(right))
}

// between binds BETWEEN as two comparisons. A literal takes the type of all three operands, and not only of the one
// that it is compared with.
func (f *frame) between(e *ast.BetweenExpression) expr.Expr {
	value := f.repeated(e, f.bind(e.Input), 2)
	low, high := f.bind(e.Lower), f.bind(e.Upper)
	adapted := func(v operand) operand { return plain(f.cast(e, v.Expr, f.common(e, value, low, high), false)) }
	isText := func(v operand) bool { return v.literal && v.Type().Kind == column.String }
	if value.literal || value.Type().Kind == column.Null {
		value = adapted(value)
	}
	switch {
	case isText(low) && !high.literal:
		low = adapted(low)
	case isText(high) && !low.literal:
		high = adapted(high)
	}
	return plan.Fold(plan.And(f.call(e, ">=", value, low), f.call(e, "<=", value, high)))
}

// caseOperand returns x for CASE x WHEN ..., which the parser spells as comparisons that share it.
func caseOperand(e *ast.CaseExpression) ast.Expr {
	if first, ok := e.CaseChecks[0].When.(*ast.ComparisonExpression); ok && len(e.CaseChecks) > 1 {
		if second, ok := e.CaseChecks[1].When.(*ast.ComparisonExpression); ok && first.Left == second.Left {
			return first.Left
		}
	}
	return nil
}

func (f *frame) caseOf(e *ast.CaseExpression) expr.Expr {
	var subject operand
	if in := caseOperand(e); in != nil {
		subject = f.repeated(e, f.bind(in), len(e.CaseChecks))
	}
	var conds []expr.Expr
	var results []operand
	for _, arm := range e.CaseChecks {
		if subject.Expr != nil {
			conds = append(conds, f.call(arm.When, "=", subject, f.bind(arm.When.(*ast.ComparisonExpression).Right)))
		} else {
			conds = append(conds, f.condition(arm.When))
		}
		results = append(results, f.bind(arm.Then))
	}
	return f.choose(e, conds, append(results, f.bind(e.ElseExpr))...)
}

// choose makes a CASE. The last result is for ELSE.
func (b *binder) choose(at ast.Node, conds []expr.Expr, results ...operand) expr.Expr {
	var args []expr.Expr
	for i, result := range b.unify(at, results...) {
		if i < len(conds) {
			args = append(args, conds[i])
		}
		args = append(args, result)
	}
	return plan.Fold(&expr.Lazy{Form: expr.Case, Args: args})
}

func (b *binder) coalesce(at ast.Node, values ...operand) expr.Expr {
	if len(values) == 0 {
		fail(at, errs.Invalid, "coalesce needs an argument")
	}
	return plan.Fold(&expr.Lazy{Form: expr.Coalesce, Args: b.unify(at, values...)})
}

func (f *frame) operator(e *ast.OperatorExpression) expr.Expr {
	switch e.Type {
	case ast.OperatorNot:
		return f.not(f.condition(e.Operands[0]))
	case ast.OperatorIsNull:
		return f.call(e, "is null", f.bind(e.Operands[0]))
	case ast.OperatorIsNotNull:
		return f.call(e, "is not null", f.bind(e.Operands[0]))
	case ast.OperatorCoalesce:
		return f.coalesce(e, f.bindAll(e.Operands)...)
	case ast.CompareIn:
		return f.call(e, "in", f.bindAll(e.Operands)...)
	case ast.ArrayConstructor:
		return f.call(e, "list_value", f.bindAll(e.Operands)...)
	case ast.StructExtract:
		return f.field(e, f.bind(e.Operands[0]).Expr, e.Operands[1].(*ast.ConstantExpression).Literal.Text)
	case ast.ArrayExtract:
		args := f.bindAll(e.Operands)
		if args[0].Type().Kind == column.Struct && args[1].Type().Kind == column.String {
			return f.call(e, "struct_extract", args...)
		}
		return f.call(e, "array_extract", args...)
	case ast.ArraySlice:
		return f.slice(e)
	case ast.GroupingFunction:
		return f.grouping(e)
	case ast.OperatorTry:
		return f.try(e)
	}
	panic(unsupported(e, strings.TrimPrefix(string(e.Type), "OPERATOR_")))
}

func (b *binder) not(cond expr.Expr) expr.Expr { return b.call(nil, "not", plain(cond)) }

func (b *binder) field(at ast.Node, value expr.Expr, name string) expr.Expr {
	key := operand{Expr: text(name), literal: true}
	switch value.Type().Kind {
	case column.Map:
		return b.call(at, "array_extract", plain(value), key)
	case column.Struct, column.Null:
	default:
		fail(at, errs.Invalid, "a value of type %s has no field %q", value.Type(), name)
	}
	return b.call(at, "struct_extract", plain(value), key)
}

// fieldAt takes a field of a struct by its position, since fields may share a name or have none.
func (b *binder) fieldAt(at ast.Node, value expr.Expr, i int) expr.Expr {
	return b.call(at, "struct_extract", plain(value), plain(bigint(int64(i+1))))
}

// fieldName names the column that field i of a struct becomes.
func fieldName(t *column.Type, i int) string {
	return cmp.Or(t.Fields[i].Name, "element"+strconv.Itoa(i+1))
}

// openBound reports whether a bound of a slice was left out.
func openBound(e ast.Expr) bool {
	call, ok := e.(*ast.FunctionExpression)
	return ok && call.FunctionName == "list_value" && len(call.Arguments) == 0
}

func (f *frame) slice(e *ast.OperatorExpression) expr.Expr {
	args := make([]operand, len(e.Operands))
	for i, in := range e.Operands {
		if i == 0 || !openBound(in) {
			args[i] = f.bind(in)
		}
	}
	first, last := plain(bigint(1)), plain(bigint(-1))
	begin, end := first, last // what an open bound stands for
	if len(args) == 4 {
		if args[3].Expr == nil {
			args[3] = plain(bigint(1))
		}
		args[3] = f.repeated(e, plain(f.cast(e, args[3].Expr, bigintType, false)), 3)
		backwards := []expr.Expr{f.call(e, "<", args[3], plain(bigint(0)))}
		begin = plain(f.choose(e, backwards, last, first))
		end = plain(f.choose(e, backwards, first, last))
	}
	if args[1].Expr == nil {
		args[1] = begin
	}
	if args[2].Expr == nil {
		args[2] = end
	}
	return f.call(e, "array_slice", args...)
}

// constant evaluates an expression that must not depend on any row. to may be nil.
func (b *binder) constant(e ast.Expr, to *column.Type, clause string) *column.Vector {
	value := b.frame(&environ{}, noInput, clause).bind(e).Expr
	if to != nil {
		value = b.cast(e, value, to, false)
	}
	return b.evaluate(e, value, clause)
}

func (b *binder) evaluate(at ast.Node, value expr.Expr, clause string) *column.Vector {
	if c, ok := value.(*expr.Const); ok {
		return c.Value
	}
	refuseIf(b.hasSubquery(value), at, "a subquery in "+clause)
	refuseIf(len(expr.Columns(value)) > 0, at, "a column in "+clause)
	v, err := expr.Fold(value)
	check(at, err)
	return v
}

// word gives the text of a setting or an option: a bare word or a constant.
func (b *binder) word(e ast.Expr, clause string) string {
	if ref, ok := e.(*ast.ColumnRefExpression); ok {
		return strings.Join(ref.ColumnNames, ".")
	}
	v := b.constant(e, textType, clause)
	if v.IsNull(0) {
		if b.describing() {
			return ""
		}
		fail(e, errs.Invalid, "%s cannot take NULL", clause)
	}
	return strings.Clone(v.Text(0))
}

// describing reports whether the statement has parameters and no values for them.
func (b *binder) describing() bool { return b.untyped != nil }
