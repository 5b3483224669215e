package sql

import (
	"context"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const (
	microsPerDay  = 86_400_000_000
	nanosPerMicro = 1000
	// maxEvenStepDays keeps a step in microseconds well inside an int64.
	maxEvenStepDays = 1_000_000
)

// series is the source behind range() and generate_series(). Its values are evenly spaced or, where the calendar
// decides them, listed.
type series struct {
	field             column.Field
	start, step, rows int64
	listed            *column.Vector
}

// series binds range() or generate_series() of constants.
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
	if stepsThroughTime(args[0].Type(), args[2].Type()) {
		stepType = column.Of(column.Interval)
		s.field.Type = typeNames["timestamp"]
		zone := function.CommonZone(args[0].Type().Zone, args[1].Type().Zone)
		if zone != "" {
			s.field.Type = column.TimestampOf(arrow.Microsecond, zone)
		}
	}
	var values [3]*column.Vector
	for i, t := range []*column.Type{s.field.Type, s.field.Type, stepType} {
		from := args[i].Type()
		fitsInteger := from.IsInteger() || from.Kind == column.Null || args[i].literal
		if t == bigintType && !fitsInteger {
			fail(at, errs.Invalid, "%s takes integers, or two timestamps and an interval, and not %s", name, from)
		}
		args[i] = plain(b.cast(at, args[i].Expr, t, false))
		values[i] = b.evaluate(at, args[i].Expr, name)
	}
	start, end := values[0], values[1]
	step := values[2]
	if start.IsNull(0) || end.IsNull(0) || step.IsNull(0) {
		return s
	}
	if stepType == bigintType {
		s.step = column.At[int64](step, 0)
	} else if micros, even := evenStep(column.At[arrow.MonthDayNanoInterval](step, 0), s.field.Type.Zone); even {
		s.step = micros
	} else {
		list, lo, hi := b.evaluate(at, b.call(at, name, args...), name).Span(0)
		s.listed = list.Slice(lo, hi)
		s.rows = int64(hi - lo)
		s.field.Type = list.Type
		return s
	}
	if s.step == 0 {
		fail(at, errs.Invalid, "the step of %s cannot be zero", name)
	}
	s.start = column.At[int64](start, 0)
	rows := countSteps(s.start, column.At[int64](end, 0), s.step, name != "range")
	if !rows.IsInt64() {
		fail(at, errs.Invalid, "%s would have too many rows", name)
	}
	s.rows = rows.Int64()
	return s
}

// stepsThroughTime reports whether a series is one of timestamps. A step that is text counts as an interval, unless
// the start is an integer.
func stepsThroughTime(start, step *column.Type) bool {
	return step.Kind == column.Interval || step.Kind == column.String && !start.IsInteger()
}

// evenStep returns an interval in microseconds, if it is the same whole number of them at every instant in the zone.
func evenStep(step arrow.MonthDayNanoInterval, zone string) (micros int64, even bool) {
	daysVary := step.Days != 0 && zone != "" && zone != "UTC"
	tooLong := max(step.Days, -step.Days) > maxEvenStepDays
	if step.Months != 0 || daysVary || tooLong || step.Nanoseconds%nanosPerMicro != 0 {
		return 0, false
	}
	return int64(step.Days)*microsPerDay + step.Nanoseconds/nanosPerMicro, true
}

// countSteps returns how many values a series has. Both its span and that count may be too large for an int64.
func countSteps(start, end, step int64, includeEnd bool) *big.Int {
	span := new(big.Int).Sub(big.NewInt(end), big.NewInt(start))
	stride := big.NewInt(step)
	if span.Sign()*stride.Sign() < 0 {
		return new(big.Int)
	}
	steps, rest := span.QuoRem(span, stride, new(big.Int))
	if includeEnd || rest.Sign() != 0 {
		steps.Add(steps, big.NewInt(1))
	}
	return steps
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
