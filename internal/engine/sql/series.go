package sql

import (
	"context"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// series is the source behind range() and generate_series(): evenly spaced ticks, or listed ones.
type series struct {
	field             column.Field
	start, step, rows int64
	listed            *column.Vector
}

func (b *binder) series(at ast.Node, name string, args []operand) source.Source {
	for _, a := range args {
		refuseIf(a.name != "", at, "a named argument of "+name)
	}
	if len(args) < 1 || len(args) > 3 {
		fail(at, errs.Invalid, "%s takes an end, a start and an end, or those and a step", name)
	}
	s := &series{field: column.Field{Name: name, Type: bigintType}}
	if len(args) == 1 {
		args = []operand{plain(bigint(0)), args[0]}
	}
	if len(args) == 2 {
		args = append(args, plain(bigint(1)))
	}
	stepType := bigintType
	if t := args[2].Type(); t.Kind == column.Interval || t.Kind == column.String && !args[0].Type().IsInteger() {
		stepType, s.field.Type = column.Of(column.Interval), typeNames["timestamp"]
		for _, a := range args[:2] {
			if zone := a.Type().Zone; zone != "" {
				s.field.Type = column.TimestampOf(arrow.Microsecond, zone)
			}
		}
	}
	var values [3]*column.Vector
	for i, t := range []*column.Type{s.field.Type, s.field.Type, stepType} {
		if from := args[i].Type(); t == bigintType && !from.IsInteger() && from.Kind != column.Null && !args[i].literal {
			fail(at, errs.Invalid, "%s takes integers, or two timestamps and an interval, and not %s", name, from)
		}
		args[i] = plain(b.cast(at, args[i].Expr, t, false))
		values[i] = b.evaluate(at, args[i].Expr, name)
	}
	if values[0].IsNull(0) || values[1].IsNull(0) || values[2].IsNull(0) {
		return s
	}
	if stepType == bigintType {
		s.step = column.At[int64](values[2], 0)
	} else {
		const microsPerDay = 86_400_000_000
		step := column.At[arrow.MonthDayNanoInterval](values[2], 0)
		zone := s.field.Type.Zone
		if step.Months != 0 || step.Days != 0 && zone != "" && zone != "UTC" || max(step.Days, -step.Days) > 1e6 || step.Nanoseconds%1000 != 0 {
			list, lo, hi := b.evaluate(at, b.call(at, name, args...), name).Span(0) // the calendar decides
			s.listed, s.rows, s.field.Type = list.Slice(lo, hi), int64(hi-lo), list.Type
			return s
		}
		s.step = int64(step.Days)*microsPerDay + step.Nanoseconds/1000
	}
	if s.step == 0 {
		fail(at, errs.Invalid, "the step of %s cannot be zero", name)
	}
	s.start = column.At[int64](values[0], 0)
	span, step := big.NewInt(column.At[int64](values[1], 0)), big.NewInt(s.step)
	if span.Sub(span, big.NewInt(s.start)); span.Sign()*step.Sign() >= 0 {
		steps, rest := span.QuoRem(span, step, new(big.Int))
		if name != "range" || rest.Sign() != 0 {
			steps.Add(steps, big.NewInt(1))
		}
		if s.rows = steps.Int64(); !steps.IsInt64() {
			fail(at, errs.Invalid, "%s would have too many rows", name)
		}
	}
	return s
}

func (s *series) Fields() []column.Field { return []column.Field{s.field} }

func (s *series) Stats() source.Stats { return source.Stats{Rows: s.rows, Distinct: []int64{s.rows}} }

func (s *series) Scan(_ context.Context, req source.Request) (source.Scan, error) {
	const partRows = 8 * column.BatchRows
	rows := s.rows
	if req.Limit >= 0 && req.Filter == nil {
		rows = min(rows, req.Limit)
	}
	parts := rows / partRows
	if rows%partRows != 0 {
		parts++
	}
	return source.Parts(int(parts), func(i int) source.Part {
		first := int64(i) * partRows
		n := int(min(partRows, rows-first))
		return req.Whole(n, func(int) (*column.Vector, error) {
			if s.listed != nil {
				return s.listed.Slice(int(first), int(first)+n), nil
			}
			ticks := make([]int64, n)
			for k := range ticks {
				ticks[k] = s.start + (first+int64(k))*s.step
			}
			return column.New(s.field.Type, ticks, nil), nil
		})
	}), nil
}
