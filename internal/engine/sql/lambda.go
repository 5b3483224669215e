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

func evaluateOn(body expr.Expr, input []*expr.Col, batch *column.Batch) (*column.Vector, error) {
	out, err := expr.Compile(input, body).Eval(batch)
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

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
	return sc.closure(name, result, body, args, inChunks(result, lambdaEvaluator(body, input, result, filter)))
}

// lambdaEvaluator evaluates body for every element of the lists in args[0]. It returns lists of the results or, with
// filter, of the elements for which the result is true.
func lambdaEvaluator(body expr.Expr, input []*expr.Col, result *column.Type, filter bool) evaluator {
	return func(args []*column.Vector, rows int) (*column.Vector, error) {
		batch, offsets := elements(args, rows)
		out, err := evaluateOn(body, input, batch)
		if err != nil {
			return nil, err
		}
		if filter {
			kept := out.TrueRows()
			for i, at := range offsets {
				n, _ := slices.BinarySearch(kept, at)
				offsets[i] = int32(n)
			}
			out = batch.Cols[0].Take(kept)
		}
		return column.NewList(result, offsets, out.Expand(), args[0].Valid), nil
	}
}

// chunkElements is about how many list elements a lambda is evaluated for at a time.
const chunkElements = 1 << 16

// inChunks gives eval a few rows at a time where the lists of args[0] are long, as their elements become rows.
func inChunks(result *column.Type, eval evaluator) evaluator {
	return func(args []*column.Vector, rows int) (*column.Vector, error) {
		var parts []*column.Vector
		batch := &column.Batch{Cols: args, Len: rows}
		bytesLeft := function.MaxGrowth + batch.Size()
		for lo, hi := 0, 0; lo < rows; lo = hi {
			for n := 0; hi < rows && n < chunkElements; hi++ {
				if !args[0].IsNull(hi) {
					_, first, end := args[0].Span(hi)
					n += end - first
				}
			}
			out, err := eval(batch.Slice(lo, hi).Cols, hi-lo)
			if err != nil || hi-lo == rows {
				return out, err
			}
			out = out.Compact()
			bytesLeft -= out.Size()
			if bytesLeft < 0 {
				return nil, errs.New(errs.Invalid,
					"the result is past the limit of %d MiB that a lambda may add to one batch of rows", function.MaxGrowth>>20)
			}
			parts = append(parts, out)
		}
		return column.Concat(result, parts), nil
	}
}

// elements spreads the lists of args[0] into a row for each element: the element, its position, then the
// other arguments. It also returns where each list starts.
func elements(args []*column.Vector, rows int) (*column.Batch, []int32) {
	elems := column.Nulls(args[0].Type.Elem(), 0)
	var picks, owners []int32
	var positions []int64
	offsets := make([]int32, rows+1)
	for row := range rows {
		if !args[0].IsNull(row) {
			var lo, hi int
			elems, lo, hi = args[0].Span(row)
			for k := lo; k < hi; k++ {
				picks = append(picks, int32(k))
				owners = append(owners, int32(row))
				positions = append(positions, int64(k-lo+1))
			}
		}
		offsets[row+1] = int32(len(picks))
	}
	cols := []*column.Vector{elems.Take(picks), column.New(bigintType, positions, nil)}
	batch := &column.Batch{Cols: cols, Len: len(picks)}
	for _, v := range args[1:] {
		batch.Cols = append(batch.Cols, v.Take(owners))
	}
	return batch, offsets
}
