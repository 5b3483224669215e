package sql

import (
	"fmt"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// windowFunctions describes the window functions that are not aggregates: how many arguments each takes, and its
// result type. Where that is nil, it is the first argument's.
var windowFunctions = map[string]struct {
	least, most int
	result      *column.Type
}{
	"row_number":   {0, 0, bigintType},
	"rank":         {0, 0, bigintType},
	"dense_rank":   {0, 0, bigintType},
	"percent_rank": {0, 0, doubleType},
	"cume_dist":    {0, 0, doubleType},
	"ntile":        {1, 1, bigintType},
	"lag":          {1, 3, nil},
	"lead":         {1, 3, nil},
	"first_value":  {1, 1, nil},
	"last_value":   {1, 1, nil},
	"nth_value":    {2, 2, nil},
}

// window binds a call with an OVER clause, and returns the column of its result. Calls with the same window partition
// and order share one operator, and equal calls share one column.
func (sc *scope) window(e *ast.WindowExpression) expr.Expr {
	if sc.allow&windows == 0 {
		fail(e, errs.Invalid, "a window function is not allowed in %s", sc.clause)
	}
	refuseIf(e.Schema != "", e, "a qualified window function")
	inWindow := sc.in("a window function", sc.allow&(aggregates|aliasesFirst))
	call, result := inWindow.windowCall(e)
	w := &plan.Window{Order: inWindow.sortKeys(e.Orders)}
	for _, p := range e.Partitions {
		w.Partition = append(w.Partition, inWindow.bind(p).Expr)
	}
	inWindow.windowFrame(e, w, &call)

	s := sc.sel
	spec, added := s.windowIndex.Add(signature("", w.Partition, w.Order))
	if added {
		s.windows = append(s.windows, w)
	}
	label := fmt.Sprint(spec, e.FunctionName, e.FrameStart, e.FrameEnd, e.IgnoreNulls, e.ExcludeClause)
	i, added := s.windowCallIndex.Add(callSignature(label, call.AggregateCall, call.Start.Value, call.End.Value))
	if added {
		call.Col = sc.ids.New(e.FunctionName, result)
		s.windows[spec].Calls = append(s.windows[spec].Calls, call)
		s.windowCols = append(s.windowCols, call.Col)
	}
	return s.windowCols[i]
}

func (sc *scope) windowCall(e *ast.WindowExpression) (call plan.WindowCall, result *column.Type) {
	name := e.FunctionName
	args := sc.arguments(e.Arguments)
	switch name {
	case "rank_dense":
		name = "dense_rank"
	case "count_star":
		name = "count"
	}
	hasAggregateClauses := e.ArgOrders != nil || e.FilterExpr != nil
	if (name == "first_value" || name == "last_value") && !e.HasIgnoreNulls && hasAggregateClauses {
		name = strings.TrimSuffix(name, "_value") // the aggregate takes those clauses
	}
	info, ok := windowFunctions[name]
	if e.HasIgnoreNulls && (!ok || info.result != nil) {
		fail(e, errs.Invalid, "%s takes no IGNORE NULLS or RESPECT NULLS", name)
	}
	if !ok {
		refuseIf(name == "fill", e, "the window function fill")
		if !function.IsAggregate(name) {
			fail(e, errs.Invalid, "%s is not an aggregate or a window function", name)
		}
		call.AggregateCall = sc.aggregateCall(e, name, args, e.Distinct, e.FilterExpr, e.ArgOrders)
		return call, call.Fn.Result
	}
	refuseIf(e.Distinct || hasAggregateClauses, e, "DISTINCT, FILTER or ORDER BY inside "+name)
	if len(args) < info.least || len(args) > info.most {
		fail(e, errs.Invalid, "%s cannot take %d arguments", name, len(args))
	}
	result = info.result
	if result == nil {
		result = args[0].Type()
	}
	for _, a := range args {
		refuseIf(a.name != "", e, "a named argument of "+name)
	}
	call.Name = name
	call.IgnoreNulls = e.IgnoreNulls
	call.Args = sc.castAll(e, args, []*column.Type{result, bigintType, result})
	return call, result
}

var exclusions = map[ast.WindowExcludeClause]plan.Exclusion{
	ast.WindowExcludeCurrentRow: plan.ExcludeRow,
	ast.WindowExcludeGroup:      plan.ExcludeGroup,
	ast.WindowExcludeTies:       plan.ExcludeTies,
}

// windowFrame binds the ROWS, RANGE or GROUPS clause into call.
func (sc *scope) windowFrame(e *ast.WindowExpression, w *plan.Window, call *plan.WindowCall) {
	call.Unit = plan.Range
	call.Exclude = exclusions[e.ExcludeClause]
	for _, bound := range []ast.WindowBoundary{e.FrameStart, e.FrameEnd} {
		if strings.HasSuffix(string(bound), "_ROWS") {
			call.Unit = plan.Rows
		} else if strings.HasSuffix(string(bound), "_GROUPS") {
			call.Unit = plan.Groups
		}
	}
	edge := func(bound ast.WindowBoundary, offset ast.Expr) plan.Edge {
		edge := plan.Edge{
			Unbounded: strings.HasPrefix(string(bound), "UNBOUNDED"),
			Preceding: strings.Contains(string(bound), "PRECEDING"),
		}
		switch {
		case offset == nil:
		case call.Unit != plan.Range:
			edge.Value = sc.cast(offset, sc.bind(offset).Expr, bigintType, false)
		case len(w.Order) != 1:
			fail(offset, errs.Invalid, "a RANGE frame with an offset needs exactly one ORDER BY key")
		default:
			edge.Value = sc.rangeBound(offset, w.Order[0], edge.Preceding)
		}
		return edge
	}
	call.Start, call.End = edge(e.FrameStart, e.StartExpr), edge(e.FrameEnd, e.EndExpr)
	if call.Unit != plan.Range || e.StartExpr == nil && e.EndExpr == nil {
		return
	}
	// A date less an interval is a timestamp, so the key may have to follow its bounds.
	var targets []*expr.Expr
	var values []operand
	for _, p := range []*expr.Expr{&w.Order[0].Expr, &call.Start.Value, &call.End.Value} {
		if *p != nil {
			targets = append(targets, p)
			values = append(values, plain(*p))
		}
	}
	for i, value := range sc.unify(e, values...) {
		*targets[i] = value
	}
}

// rangeBound returns the value of the sort key at which a RANGE frame with the offset e starts or ends.
func (sc *scope) rangeBound(e ast.Expr, key plan.Order, preceding bool) expr.Expr {
	value := key.Expr
	offset := sc.bind(e)
	t := value.Type()
	switch {
	case t.IsInteger() && t.Width() < bigintType.Width(): // so that a bound past the type's end is no overflow
		value = sc.cast(e, value, bigintType, false)
	case t.Kind == column.Time:
		panic(unsupported(e, "a RANGE offset from a TIME, which wraps at midnight,"))
	}
	if c, ok := offset.Expr.(*expr.Const); ok && !sc.describing() {
		if c.Value.IsNull(0) || strings.HasPrefix(c.Value.Format(0), "-") {
			fail(e, errs.Invalid, "the offset of a RANGE frame cannot be null or negative")
		}
	}
	op, wrongSide := "+", "<"
	if preceding != key.Desc {
		op, wrongSide = "-", ">"
	}
	bound := plain(sc.call(e, op, plain(value), offset))
	if plan.IsConst(offset.Expr) {
		return bound.Expr
	}
	// Each row has its own offset. As in DuckDB, a null one makes the row's peers the bound.
	sc.charge(e, 3*plan.Size(bound.Expr))
	negative := []expr.Expr{sc.call(e, wrongSide, bound, plain(value))}
	failure := sc.call(e, "error", plain(text("the offset of a RANGE frame cannot be negative")))
	return sc.choose(e, negative, plain(failure), plain(sc.coalesce(e, bound, plain(value))))
}
