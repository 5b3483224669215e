package sql

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// The difference of two timestamps is an INTERVAL, as in DuckDB, so that its days and hours can be taken apart. But
// Polars and R cannot load Arrow's intervals, and pandas makes objects of them. So a column of a result or an export
// that is known to hold such a difference, which has no months, leaves as a DURATION. This file finds those columns.

// spanInfo says what is known about the values of an INTERVAL expression.
type spanInfo struct {
	mayHaveMonths bool
	hasDifference bool // a difference of timestamps goes into it
	needsNanos    bool // it may have a fraction of a microsecond
}

func (s spanInfo) and(other spanInfo) spanInfo {
	return spanInfo{
		mayHaveMonths: s.mayHaveMonths || other.mayHaveMonths,
		hasDifference: s.hasDifference || other.hasDifference,
		needsNanos:    s.needsNanos || other.needsNanos,
	}
}

// addsNoMonths lists the scalar functions whose result has months only if an INTERVAL argument does.
var addsNoMonths = []string{"+", "-", "*", "/", "date_add", "date_trunc", "greatest", "least", "nullif"}

func isInterval(e expr.Expr) bool { return e.Type().Equal(column.Of(column.Interval)) }

func isTimestampDifference(call *expr.Call) bool {
	return call.Fn.Name == "-" && isInterval(call) && call.Args[0].Type().Kind == column.Timestamp
}

// fold is plan.Fold, but it remembers what a constant INTERVAL was computed from.
func (b *binder) fold(e expr.Expr) expr.Expr {
	folded := plan.Fold(e)
	if folded != e && isInterval(e) {
		if b.unfolded == nil {
			b.unfolded = map[expr.Expr]expr.Expr{}
		}
		b.unfolded[folded] = e
	}
	return folded
}

// writtenCast binds CAST. One from INTERVAL to INTERVAL stays in the plan, since it asks for that type in the result.
func (b *binder) writtenCast(e *ast.CastExpression, value expr.Expr, to *column.Type) expr.Expr {
	if !isInterval(value) || !to.Equal(value.Type()) {
		return b.explicitCast(e, value, to, e.TryCast)
	}
	same, err := function.BindCast(b.Func, to, to, false)
	check(e, err)
	return plan.Fold(&expr.Call{Fn: same, Args: []expr.Expr{value}})
}

// leaving returns a query as a client or a file gets it: with its differences of timestamps as durations.
func (b *binder) leaving(query *relation) *plan.Query {
	values := exprsOf(query.node.Columns())
	if !slices.ContainsFunc(values, isInterval) {
		return query.result()
	}
	tracer := newSpanTracer(b, query.node)
	changed := false
	for i, value := range values {
		info := tracer.trace(value)
		if info.mayHaveMonths || !info.hasDifference {
			continue
		}
		unit := arrow.Microsecond
		if info.needsNanos {
			unit = arrow.Nanosecond
		}
		values[i] = b.cast(nil, tracer.elapsed(value), column.DurationOf(unit), false)
		changed = true
	}
	if !changed {
		return query.result()
	}
	return query.over(b.project(query.node, values...)).result()
}

// spanTracer follows INTERVAL columns back through a plan.
type spanTracer struct {
	*binder
	sources   map[expr.ID][]*expr.Expr // the places in the plan from which a column takes its values
	traced    map[expr.ID]spanInfo
	rewritten map[expr.ID]bool
}

func newSpanTracer(b *binder, root plan.Node) *spanTracer {
	t := &spanTracer{
		binder:    b,
		sources:   map[expr.ID][]*expr.Expr{},
		traced:    map[expr.ID]spanInfo{},
		rewritten: map[expr.ID]bool{},
	}
	plan.Walk(root, t.noteSources)
	for _, shared := range plan.Subplans(root) {
		plan.Walk(shared.Root, t.noteSources)
	}
	return t
}

func (t *spanTracer) noteSources(node plan.Node) {
	switch n := node.(type) {
	case *plan.Project:
		t.noteBindings(n.Items)
	case *plan.Aggregate:
		t.noteBindings(n.Keys)
		for _, call := range n.Calls {
			t.noteCall(call)
		}
	case *plan.Window:
		for _, call := range n.Calls {
			t.noteCall(call.AggregateCall)
		}
	case *plan.Values:
		for _, row := range n.Rows {
			t.noteRow(n.Cols, row)
		}
	case *plan.Union:
		for _, input := range n.All {
			t.noteRow(n.Cols, exprsOf(input.Columns()))
		}
	case *plan.Reuse:
		t.noteRow(n.Cols, exprsOf(n.Of.Root.Columns()))
	}
}

func (t *spanTracer) noteBindings(items []plan.Binding) {
	for i, item := range items {
		t.note(item.Col, &items[i].Expr)
	}
}

func (t *spanTracer) noteRow(cols []*expr.Col, values []expr.Expr) {
	for i, col := range cols {
		t.note(col, &values[i])
	}
}

// noteCall notes an aggregate or a window function. One that gives an INTERVAL picks or averages those that it takes.
func (t *spanTracer) noteCall(call plan.AggregateCall) {
	for i, arg := range call.Args {
		if isInterval(arg) {
			t.note(call.Col, &call.Args[i])
		} else if i == 0 {
			return // as in mad(timestamp) or arg_max(text, interval)
		}
	}
}

func (t *spanTracer) note(col *expr.Col, source *expr.Expr) {
	from, isColumn := (*source).(*expr.Col)
	passesThrough := isColumn && from.ID == col.ID
	if isInterval(col) && !passesThrough {
		t.sources[col.ID] = append(t.sources[col.ID], source)
	}
}

// trace assumes months wherever it cannot tell.
func (t *spanTracer) trace(e expr.Expr) spanInfo {
	unknown := spanInfo{mayHaveMonths: true}
	if !isInterval(e) {
		return unknown
	}
	switch e := e.(type) {
	case *expr.Col:
		return t.traceColumn(e.ID)
	case *expr.Const:
		return t.traceConstant(e)
	case *expr.Lazy:
		return t.traceOperands(e)
	case *expr.Call:
		if isTimestampDifference(e) {
			finest := max(e.Args[0].Type().Unit, e.Args[1].Type().Unit)
			return spanInfo{hasDifference: true, needsNanos: finest == arrow.Nanosecond}
		}
		if e.Fn.Name == "cast" && e.Args[0].Type().Kind == column.Duration {
			return spanInfo{needsNanos: e.Args[0].Type().Unit == arrow.Nanosecond}
		}
		if slices.Contains(addsNoMonths, e.Fn.Name) {
			return t.traceOperands(e)
		}
	}
	return unknown
}

func (t *spanTracer) traceColumn(id expr.ID) spanInfo {
	info, done := t.traced[id]
	if done {
		return info
	}
	info.mayHaveMonths = t.sources[id] == nil
	for _, source := range t.sources[id] {
		info = info.and(t.trace(*source))
	}
	t.traced[id] = info
	return info
}

func (t *spanTracer) traceConstant(c *expr.Const) spanInfo {
	if original := t.unfolded[c]; original != nil {
		if info := t.trace(original); info.hasDifference {
			return info
		}
	}
	if c.Value.IsNull(0) {
		return spanInfo{}
	}
	value := column.At[arrow.MonthDayNanoInterval](c.Value, 0)
	return spanInfo{mayHaveMonths: value.Months != 0, needsNanos: value.Nanoseconds%chrono.MicroNanos != 0}
}

func (t *spanTracer) traceOperands(e expr.Expr) (info spanInfo) {
	for _, operand := range e.Inputs() {
		if isInterval(operand) {
			info = info.and(t.trace(operand))
		}
	}
	return info
}

// elapsed makes the differences behind e count days of 24 hours, as a DURATION does. In a zone they would count
// the days of its calendar, and so be off by an hour across a change of its clocks.
func (t *spanTracer) elapsed(e expr.Expr) expr.Expr {
	if !isInterval(e) {
		return e
	}
	switch e := e.(type) {
	case *expr.Col:
		if !t.rewritten[e.ID] {
			t.rewritten[e.ID] = true
			for _, source := range t.sources[e.ID] {
				*source = t.elapsed(*source)
			}
		}
		return e
	case *expr.Const:
		if original := t.unfolded[e]; original != nil {
			return t.fold(t.elapsed(original))
		}
		return e
	case *expr.Call:
		if isTimestampDifference(e) {
			return t.call(nil, "-", t.inUTC(e.Args[0]), t.inUTC(e.Args[1]))
		}
	}
	operands := slices.Clone(e.Inputs())
	for i, operand := range operands {
		operands[i] = t.elapsed(operand)
	}
	return e.With(operands)
}

func (t *spanTracer) inUTC(timestamp expr.Expr) operand {
	from := timestamp.Type()
	if from.Zone == "" {
		return plain(timestamp)
	}
	return plain(t.cast(nil, timestamp, column.TimestampOf(from.Unit, "UTC"), false))
}
