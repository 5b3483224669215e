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
	literal bool   // it is a string or an integer whose type adapts to its use
	name    string // that of a named argument
}

// plain makes an operand of an expression that is neither a literal nor named.
func plain(e expr.Expr) operand { return operand{Expr: e} }

func text(s string) *expr.Const { return &expr.Const{Value: column.Strings(textType, s)} }

func bigint(n int64) *expr.Const { return &expr.Const{Value: column.Scalar(bigintType, n)} }

func integer(n int) expr.Expr { return &expr.Const{Value: column.Scalar(intType, int32(n))} }

// comparisons maps the parser's comparisons to their names in the function table.
var comparisons = map[ast.ExpressionType]string{
	ast.CompareEqual:              "=",
	ast.CompareNotEqual:           "<>",
	ast.CompareLessThan:           "<",
	ast.CompareLessThanOrEqual:    "<=",
	ast.CompareGreaterThan:        ">",
	ast.CompareGreaterThanOrEqual: ">=",
	ast.CompareDistinctFrom:       "is distinct from",
	ast.CompareNotDistinctFrom:    "is not distinct from",
}

// bind binds any expression.
func (sc *scope) bind(e ast.Expr) operand {
	sc.enter(e)
	value := sc.dispatch(e)
	if _, named := e.(*ast.ColumnRefExpression); !named {
		value.Expr = sc.outerKey(value.Expr)
	}
	sc.leave()
	return value
}

func (sc *scope) bindAll(list []ast.Expr) []operand {
	values := make([]operand, len(list))
	for i, e := range list {
		values[i] = sc.bind(e)
	}
	return values
}

// condition binds an expression as a BOOLEAN.
func (sc *scope) condition(e ast.Expr) expr.Expr { return sc.cast(e, sc.bind(e).Expr, boolType, false) }

func (sc *scope) dispatch(node ast.Expr) operand {
	if sc.inLambda && belongsToQuery(node) {
		return plain(sc.outsideLambda(node))
	}
	switch e := node.(type) {
	case *ast.ConstantExpression:
		return literal(e)
	case *ast.ParameterExpression:
		return sc.parameter(e)
	case *ast.ColumnRefExpression:
		value, _ := sc.reference(e)
		return value
	case *ast.PositionalReferenceExpression:
		return plain(sc.positional(e).value)
	case *ast.ComparisonExpression:
		return plain(sc.call(e, comparisons[e.Type], sc.bind(e.Left), sc.bind(e.Right)))
	case *ast.ConjunctionExpression:
		conds := make([]expr.Expr, len(e.Operands))
		for i, in := range e.Operands {
			conds[i] = sc.condition(in)
		}
		if e.Type == ast.ConjunctionAnd {
			return plain(plan.Fold(plan.And(conds...)))
		}
		return plain(plan.Fold(plan.Or(conds...)))
	case *ast.BetweenExpression:
		return plain(sc.between(e))
	case *ast.CaseExpression:
		return plain(sc.caseOf(e))
	case *ast.CastExpression:
		value := sc.bind(e.Child).Expr
		if e.CastType == nil {
			return plain(sc.writtenCast(e, value, sc.namedType(e, e.ResolvedType)))
		}
		return plain(sc.writtenCast(e, value, sc.typeOf(e.CastType, 0)))
	case *ast.OperatorExpression:
		return plain(sc.operator(e))
	case *ast.FunctionExpression:
		return plain(sc.function(e))
	case *ast.WindowExpression:
		return plain(sc.window(e))
	case *ast.SubqueryExpression:
		return plain(sc.subqueryOrKey(e))
	case *ast.StarExpression:
		refuseIf(e.Columns && sc.star == nil, e, "COLUMNS in "+sc.clause)
		refuseIf(!e.Columns && e.RelationName != "", e, e.RelationName+".* as a value")
		if !e.Columns {
			fail(e, errs.Invalid, "* cannot be used here")
		}
		return plain(sc.star.value)
	case *ast.DefaultExpression:
		fail(e, errs.Invalid, "DEFAULT is allowed only as a whole value of INSERT or UPDATE")
	case *ast.LambdaExpression:
		return plain(sc.jsonArrow(e))
	}
	panic(unsupported(node, nodeName(node, "Expression")))
}

func literal(e *ast.ConstantExpression) operand {
	l := e.Literal
	switch l.Kind {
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
func (sc *scope) parameter(e *ast.ParameterExpression) operand {
	slot, ok := sc.script.slots[e.Pos()]
	if !ok || slot >= len(sc.paramTypes) {
		fail(e, errs.Invalid, "a parameter cannot be used here")
	}
	switch {
	case sc.paramCols != nil:
		return plain(sc.paramCols[slot])
	case sc.Params != nil:
		v := sc.Params[slot]
		sc.paramTypes[slot] = v.Type
		if param := sc.timeParam(e, v); param != nil {
			return plain(param)
		}
		if isTextParam(v) {
			return sc.textParam(e, v)
		}
		adapts := !v.IsNull(0) && !v.Type.IsAnnotated() && (v.Type.IsInteger() || v.Type.Kind == column.String)
		return operand{Expr: &expr.Const{Value: v}, literal: adapts}
	}
	if sc.untyped == nil {
		sc.untyped = map[*expr.Const]int{}
	}
	null := plan.Null(sc.paramTypes[slot])
	sc.untyped[null] = slot
	return plain(null)
}

// repeated prepares a value that is about to be used several times, so that every use sees the same result.
func (sc *scope) repeated(at ast.Node, value operand, uses int) operand {
	sc.charge(at, (uses-1)*plan.Size(value.Expr))
	if uses > 1 && expr.Volatile(value.Expr) {
		return plain(sc.placeholder(&subquery{kind: evaluatedOnce}, value.Type(), []expr.Expr{value.Expr}))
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

// between binds BETWEEN as two comparisons. A literal takes the type of all three operands, and not only of the one
// that it is compared with.
func (sc *scope) between(e *ast.BetweenExpression) expr.Expr {
	value := sc.repeated(e, sc.bind(e.Input), 2)
	low, high := sc.bind(e.Lower), sc.bind(e.Upper)
	adapted := func(v operand) operand { return plain(sc.cast(e, v.Expr, sc.common(e, value, low, high), false)) }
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
	return plan.Fold(plan.And(sc.call(e, ">=", value, low), sc.call(e, "<=", value, high)))
}

// caseOperand returns x for CASE x WHEN ..., which the parser spells as comparisons that share it.
func caseOperand(e *ast.CaseExpression) ast.Expr {
	if len(e.CaseChecks) < 2 {
		return nil
	}
	first, firstCompares := e.CaseChecks[0].When.(*ast.ComparisonExpression)
	second, secondCompares := e.CaseChecks[1].When.(*ast.ComparisonExpression)
	if firstCompares && secondCompares && first.Left == second.Left {
		return first.Left
	}
	return nil
}

func (sc *scope) caseOf(e *ast.CaseExpression) expr.Expr {
	var subject operand
	if in := caseOperand(e); in != nil {
		subject = sc.repeated(e, sc.bind(in), len(e.CaseChecks))
	}
	var conds []expr.Expr
	var results []operand
	for _, arm := range e.CaseChecks {
		if subject.Expr != nil {
			candidate := sc.bind(arm.When.(*ast.ComparisonExpression).Right)
			conds = append(conds, sc.call(arm.When, "=", subject, candidate))
		} else {
			conds = append(conds, sc.condition(arm.When))
		}
		results = append(results, sc.bind(arm.Then))
	}
	return sc.choose(e, conds, append(results, sc.bind(e.ElseExpr))...)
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
	return b.fold(&expr.Lazy{Form: expr.Case, Args: args})
}

func (b *binder) coalesce(at ast.Node, values ...operand) expr.Expr {
	if len(values) == 0 {
		fail(at, errs.Invalid, "coalesce needs an argument")
	}
	return b.fold(&expr.Lazy{Form: expr.Coalesce, Args: b.unify(at, values...)})
}

func (sc *scope) operator(e *ast.OperatorExpression) expr.Expr {
	switch e.Type {
	case ast.OperatorNot:
		return sc.not(sc.condition(e.Operands[0]))
	case ast.OperatorIsNull:
		return sc.call(e, "is null", sc.bind(e.Operands[0]))
	case ast.OperatorIsNotNull:
		return sc.call(e, "is not null", sc.bind(e.Operands[0]))
	case ast.OperatorCoalesce:
		return sc.coalesce(e, sc.bindAll(e.Operands)...)
	case ast.CompareIn:
		return sc.call(e, "in", sc.bindAll(e.Operands)...)
	case ast.ArrayConstructor:
		return sc.call(e, "list_value", sc.bindAll(e.Operands)...)
	case ast.StructExtract:
		return sc.field(e, sc.bind(e.Operands[0]).Expr, e.Operands[1].(*ast.ConstantExpression).Literal.Text)
	case ast.ArrayExtract:
		args := sc.bindAll(e.Operands)
		if args[0].Type().IsJSON() {
			return sc.call(e, "json_extract", args...)
		}
		if args[0].Type().IsVariant() {
			return sc.call(e, "variant_extract", args...)
		}
		if args[0].Type().Kind == column.Struct && args[1].Type().Kind == column.String {
			return sc.call(e, "struct_extract", args...)
		}
		return sc.call(e, "array_extract", args...)
	case ast.ArraySlice:
		return sc.slice(e)
	case ast.GroupingFunction:
		return sc.grouping(e)
	case ast.OperatorTry:
		return sc.try(e)
	}
	panic(unsupported(e, strings.TrimPrefix(string(e.Type), "OPERATOR_")))
}

func (b *binder) not(cond expr.Expr) expr.Expr { return b.call(nil, "not", plain(cond)) }

// field binds value.name, for a struct, a map, JSON or a VARIANT.
func (b *binder) field(at ast.Node, value expr.Expr, name string) expr.Expr {
	if value.Type().IsJSON() {
		return b.jsonMember(at, value, name)
	}
	key := operand{Expr: text(name), literal: true}
	if value.Type().IsVariant() {
		return b.call(at, "variant_extract", plain(value), key)
	}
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

// slice binds list[begin:end:step], whose operands are those four in that order. The step may be absent.
func (sc *scope) slice(e *ast.OperatorExpression) expr.Expr {
	args := make([]operand, len(e.Operands))
	for i, in := range e.Operands {
		if i == 0 || !openBound(in) {
			args[i] = sc.bind(in)
		}
	}
	first, last := plain(bigint(1)), plain(bigint(-1))
	begin, end := first, last // what an open bound stands for
	if len(args) == 4 {
		if args[3].Expr == nil {
			args[3] = plain(bigint(1))
		}
		args[3] = sc.repeated(e, plain(sc.cast(e, args[3].Expr, bigintType, false)), 3)
		backwards := []expr.Expr{sc.call(e, "<", args[3], plain(bigint(0)))}
		begin = plain(sc.choose(e, backwards, last, first))
		end = plain(sc.choose(e, backwards, first, last))
	}
	if args[1].Expr == nil {
		args[1] = begin
	}
	if args[2].Expr == nil {
		args[2] = end
	}
	return sc.call(e, "array_slice", args...)
}
