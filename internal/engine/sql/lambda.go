package sql

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// closure returns a function that evaluates body for itself. name comes from closureName, or is unique.
func (b *binder) closure(name string, result *column.Type, body expr.Expr, args []expr.Expr, eval evaluator) expr.Expr {
	fn := &function.Scalar{Name: name, Result: result, Volatile: expr.Volatile(body), Eval: eval}
	for _, a := range args {
		fn.Args = append(fn.Args, a.Type())
	}
	return plan.Fold(&expr.Call{Fn: fn, Args: args})
}

// closureName names a function of the columns input. Calls with equal names count as equal, as GROUP BY needs them to,
// so two closures share a name just if they do the same to their arguments.
func (b *binder) closureName(kind string, body expr.Expr, input []*expr.Col) string {
	if expr.Volatile(body) {
		return b.uniqueName(kind)
	}
	var positions plan.IDs
	number, _ := b.bodies.Add(plan.Map(input, positions.Like(input)).Apply(body))
	return kind + "@" + strconv.Itoa(number+1)
}

func evaluateOn(body expr.Expr, input []*expr.Col, batch *column.Batch) (*column.Vector, error) {
	out, err := expr.Compile(input, body).Eval(batch)
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

func exprsOf(cols []*expr.Col) []expr.Expr {
	list := make([]expr.Expr, len(cols))
	for i, c := range cols {
		list[i] = c
	}
	return list
}

// try binds TRY(x), which is null for the rows where x meets a bad value.
func (f *frame) try(e *ast.OperatorExpression) expr.Expr {
	body := f.bind(e.Operands[0]).Expr
	refuseIf(f.hasSubquery(body) || expr.Volatile(body), e, "TRY over a subquery or a volatile function")
	body, keys := f.withoutKeys(body)
	input := expr.Columns(body)
	var outside []expr.Expr
	for _, c := range input {
		outside = append(outside, keys.Apply(c))
	}
	name := f.closureName("try", body, input)
	return f.closure(name, body.Type(), body, outside, func(args []*column.Vector, rows int) (*column.Vector, error) {
		var parts []*column.Vector
		program := expr.Compile(input, body)
		for pending := []*column.Batch{{Cols: args, Len: rows}}; len(pending) > 0; {
			batch := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			switch out, err := program.Eval(batch); {
			case err == nil:
				parts = append(parts, out[0])
			case errs.KindOf(err) != errs.Data && errs.KindOf(err) != errs.Invalid:
				return nil, err
			case batch.Len <= 1:
				parts = append(parts, column.Nulls(body.Type(), batch.Len))
			default:
				pending = append(pending, batch.Slice(batch.Len/2, batch.Len), batch.Slice(0, batch.Len/2))
			}
		}
		return column.Concat(body.Type(), parts), nil
	})
}

// withoutKeys puts a column in the place of each computed key of GROUP BY, which a closure would hide from the
// grouping. It also returns what those columns stand for.
func (f *frame) withoutKeys(body expr.Expr) (expr.Expr, plan.Mapping) {
	keys := plan.Mapping{}
	var replace func(e expr.Expr) expr.Expr
	replace = func(e expr.Expr) expr.Expr {
		inputs := slices.Clone(e.Inputs())
		if len(inputs) == 0 || f.sel == nil {
			return e
		}
		if f.sel.keys.Find(e) >= 0 {
			key := f.column(e)
			keys[key.ID] = e
			return key
		}
		for i, in := range inputs {
			inputs[i] = replace(in)
		}
		return e.With(inputs)
	}
	return replace(body), keys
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
func (f *frame) outsideLambda(e ast.Expr) expr.Expr {
	var checkNames func(n ast.Node)
	checkNames = func(n ast.Node) {
		if ref, ok := n.(*ast.ColumnRefExpression); ok && f.input.matches(ref.ColumnNames[0]) != nil {
			fail(ref, errs.Invalid, "an aggregate or a window function cannot use the parameter of a lambda")
		}
		for _, kid := range children(n) {
			checkNames(kid)
		}
	}
	if _, star := e.(*ast.StarExpression); !star {
		checkNames(e)
	}
	return f.env.outer.param(f.env.outer.frame.bind(e).Expr)
}

// lambda binds list_transform and list_filter, which list comprehensions become too.
func (f *frame) lambda(call *ast.FunctionExpression, e *ast.LambdaExpression) expr.Expr {
	name := call.FunctionName
	filter := slices.Contains([]string{"list_filter", "array_filter", "filter"}, name)
	refuseIf(!filter && !slices.Contains([]string{"list_transform", "array_transform", "list_apply", "array_apply", "apply"}, name),
		call, name+" with a lambda")
	list := f.bind(call.Arguments[0].Expr).Expr
	switch t := list.Type(); t.Kind {
	case column.Null:
		return list
	case column.List, column.Array:
		list = f.cast(call, list, column.ListOf(t.Elem()), false)
	default:
		fail(call, errs.Invalid, "%s takes a list, not %s", name, t)
	}
	names := rowItems(e.LHS)
	if names == nil {
		names = []ast.Expr{e.LHS}
	}
	own := []*expr.Col{f.ids.New("", list.Type().Elem()), f.ids.New("", bigintType)}
	for i, n := range names {
		ref, ok := n.(*ast.ColumnRefExpression)
		if !ok || len(ref.ColumnNames) != 1 || i >= len(own) {
			fail(e, errs.Invalid, "the lambda of %s takes an element and, optionally, its position", name)
		}
		own[i].Name = ref.ColumnNames[0]
	}
	env := f.inner()
	inside := f.frame(env, relationOf(&plan.Values{Cols: own[:len(names)]}), "a lambda")
	inside.inLambda = true
	body := inside.bind(e.Expr).Expr
	refuseIf(f.hasSubquery(body), e, "a subquery in a lambda")
	result := column.ListOf(body.Type())
	if filter {
		body, result = f.cast(e, body, boolType, false), list.Type()
	}
	ownSet := plan.SetOf(own)
	free := slices.DeleteFunc(expr.Columns(body), func(c *expr.Col) bool { return ownSet[c.ID] })
	args, outer := []expr.Expr{list}, plan.Map(env.outer.params, env.outer.args.List)
	for _, c := range free {
		args = append(args, outer.Apply(c))
	}
	input := slices.Concat(own, free)
	name = f.closureName(name, body, input)
	return f.closure(name, result, body, args, inRuns(result, func(args []*column.Vector, rows int) (*column.Vector, error) {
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
	}))
}

type evaluator = func(args []*column.Vector, rows int) (*column.Vector, error)

// inRuns gives eval a few rows at a time where the lists of args[0] are long, as their elements become rows.
func inRuns(result *column.Type, eval evaluator) evaluator {
	const runElements = 1 << 16
	return func(args []*column.Vector, rows int) (*column.Vector, error) {
		var parts []*column.Vector
		batch := &column.Batch{Cols: args, Len: rows}
		room := function.MaxGrowth + batch.Size()
		for lo, hi := 0, 0; lo < rows; lo = hi {
			for n := 0; hi < rows && n < runElements; hi++ {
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
			if room -= out.Size(); room < 0 {
				return nil, errs.New(errs.Invalid, "the result is past the limit of %d MiB that a lambda may add to one batch of rows",
					function.MaxGrowth>>20)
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
				picks, owners, positions = append(picks, int32(k)), append(owners, int32(row)), append(positions, int64(k-lo+1))
			}
		}
		offsets[row+1] = int32(len(picks))
	}
	batch := &column.Batch{Cols: []*column.Vector{elems.Take(picks), column.New(bigintType, positions, nil)}, Len: len(picks)}
	for _, v := range args[1:] {
		batch.Cols = append(batch.Cols, v.Take(owners))
	}
	return batch, offsets
}
