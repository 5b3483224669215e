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

// evaluator computes a function for a batch of rows.
type evaluator = func(m *function.Meter, args []*column.Vector, rows int) (*column.Vector, error)

// closure returns a call of a function that the binder makes itself, whose eval evaluates body. name comes from
// closureName or uniqueName.
func (b *binder) closure(name string, result *column.Type, body expr.Expr, args []expr.Expr, eval evaluator) expr.Expr {
	fn := &function.Scalar{Name: name, Result: result, Volatile: expr.Volatile(body), Env: b.Func, Run: eval}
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

// try binds TRY(x), which is null for the rows where x meets a bad value. A batch that fails is halved again and
// again, until those rows stand alone.
func (sc *scope) try(e *ast.OperatorExpression) expr.Expr {
	body := sc.bind(e.Operands[0]).Expr
	refuseIf(sc.hasSubquery(body) || expr.Volatile(body), e, "TRY over a subquery or a volatile function")
	body, keys := sc.withoutKeys(body)
	input := expr.Columns(body)
	var outside []expr.Expr
	for _, c := range input {
		outside = append(outside, keys.Apply(c))
	}
	name := sc.closureName("try", body, input)
	return sc.closure(name, body.Type(), body, outside, tryEvaluator(body, input))
}

func tryEvaluator(body expr.Expr, input []*expr.Col) evaluator {
	return func(m *function.Meter, args []*column.Vector, rows int) (*column.Vector, error) {
		var parts []*column.Vector
		program := expr.Compile(input, body).Inside(m)
		pending := []*column.Batch{{Cols: args, Len: rows}}
		for len(pending) > 0 {
			batch := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			out, err := program.EvalPiece(batch)
			switch {
			case err == nil:
				m.Keep(out.StoredSize())
				parts = append(parts, out.Cols[0].Compact())
				if out.Len < batch.Len {
					pending = append(pending, batch.Slice(out.Len, batch.Len))
				}
			case errs.KindOf(err) != errs.Data && errs.KindOf(err) != errs.Invalid:
				return nil, err
			case batch.Len <= 1:
				parts = append(parts, column.Nulls(body.Type(), batch.Len))
			default:
				pending = append(pending, batch.Slice(batch.Len/2, batch.Len), batch.Slice(0, batch.Len/2))
			}
		}
		return m.Concat(body.Type(), parts), nil
	}
}

// withoutKeys puts a column in the place of each computed key of GROUP BY, which a closure would hide from the
// grouping. It also returns what those columns stand for.
func (sc *scope) withoutKeys(body expr.Expr) (expr.Expr, plan.Mapping) {
	keys := plan.Mapping{}
	var replace func(e expr.Expr) expr.Expr
	replace = func(e expr.Expr) expr.Expr {
		inputs := slices.Clone(e.Inputs())
		if len(inputs) == 0 || sc.sel == nil {
			return e
		}
		if sc.sel.keys.Find(e) >= 0 {
			key := sc.column(e)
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
