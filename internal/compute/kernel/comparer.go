package kernel

import (
	"bytes"
	"cmp"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Comparer returns the order of row i of a against row j of b: negative, zero or positive. Null comes last
// and equals itself. It copies no column, so making one is cheap.
func Comparer(a, b *column.Vector) func(i, j int) int { return ComparerPolling(a, b, nil) }

// itemsPerPoll is how many items of lists are compared or hashed between two polls.
const itemsPerPoll = 1 << 14

// ComparerPolling is Comparer for one goroutine. Within lists it calls poll, which may be nil or panic to give up.
func ComparerPolling(a, b *column.Vector, poll func()) func(i, j int) int {
	if a.Layout == column.Const {
		inner := ComparerPolling(a.Base, b, poll)
		return func(_, j int) int { return inner(0, j) }
	}
	if b.Layout == column.Const {
		inner := ComparerPolling(a, b.Base, poll)
		return func(i, _ int) int { return inner(i, 0) }
	}
	var order func(i, j int) int
	if a.Type.Kind != column.Null && b.Type.Kind != column.Null {
		order = valueComparer(a, b, poll)
	}
	if a.Valid == nil && b.Valid == nil {
		return order
	}
	return func(i, j int) int {
		aNull, bNull := a.IsNull(i), b.IsNull(j)
		if aNull || bNull {
			return int(column.Bit(aNull)) - int(column.Bit(bNull))
		}
		return order(i, j)
	}
}

// numberComparer puts NaN above every number. Two NaNs are each above the other, which cancels out.
func numberComparer[T number](a, b *column.Vector) func(i, j int) int {
	xs, ys := column.Values[T](a), column.Values[T](b)
	return func(i, j int) int {
		x, y := xs[i], ys[j]
		above := column.Bit(x > y) | column.Bit(isNaN(x))
		below := column.Bit(x < y) | column.Bit(isNaN(y))
		return int(above) - int(below)
	}
}

// valueComparer is Comparer for rows that are not null, in vectors that are not constants.
func valueComparer(a, b *column.Vector, poll func()) func(i, j int) int {
	switch a.Type.Physical() {
	case column.Bool:
		return func(i, j int) int { return int(column.Bit(a.Bool(i))) - int(column.Bit(b.Bool(j))) }
	case column.Int8:
		return numberComparer[int8](a, b)
	case column.Int16:
		return numberComparer[int16](a, b)
	case column.Int32:
		return numberComparer[int32](a, b)
	case column.Int64:
		return numberComparer[int64](a, b)
	case column.Uint8:
		return numberComparer[uint8](a, b)
	case column.Uint16:
		return numberComparer[uint16](a, b)
	case column.Uint32:
		return numberComparer[uint32](a, b)
	case column.Uint64:
		return numberComparer[uint64](a, b)
	case column.Float32:
		return numberComparer[float32](a, b)
	case column.Float64:
		return numberComparer[float64](a, b)
	case column.Int128, column.Interval:
		x, y := int128Reader(a), int128Reader(b)
		return func(i, j int) int {
			p, q := x(i), y(j)
			return cmp.Or(cmp.Compare(p.Hi, q.Hi), cmp.Compare(p.Lo, q.Lo))
		}
	case column.String:
		if a.Layout != column.Views || b.Layout != column.Views {
			return func(i, j int) int { return bytes.Compare(a.Bytes(i), b.Bytes(j)) }
		}
		xs, ys := a.Views(), b.Views()
		return func(i, j int) int { return viewOrder(&xs[i], a.Blocks, &ys[j], b.Blocks) }
	case column.Struct:
		return structComparer(a, b, poll)
	}
	return listComparer(a, b, poll)
}

// int128Reader reads 128-bit values in either layout, and intervals as their length.
func int128Reader(v *column.Vector) func(int) seams.Int128 {
	switch {
	case v.Type.Kind == column.Interval:
		xs := column.Values[arrow.MonthDayNanoInterval](v)
		return func(i int) seams.Int128 { return IntervalNanos(xs[i]) }
	case v.Layout == column.Narrow:
		xs := v.Int64s()
		return func(i int) seams.Int128 { return seams.Int128{Hi: xs[i] >> 63, Lo: uint64(xs[i])} }
	}
	xs := column.Values[seams.Int128](v)
	return func(i int) seams.Int128 { return xs[i] }
}

// Intervals compare as if all months and all days were equally long.
const (
	daysPerMonth = 30
	nanosPerDay  = 86_400_000_000_000
)

// IntervalNanos returns the length by which intervals compare, with 30 days to a month and 24 hours to a day.
func IntervalNanos(x arrow.MonthDayNanoInterval) seams.Int128 {
	days := int64(x.Months)*daysPerMonth + int64(x.Days)
	hi, lo := bits.Mul64(uint64(days), nanosPerDay)
	lo, carry := bits.Add64(lo, uint64(x.Nanoseconds), 0)
	// Both steps took their operands as unsigned, which adds 2^64 to a negative one. The high word undoes that.
	excess := nanosPerDay&(days>>63) - x.Nanoseconds>>63
	return seams.Int128{Hi: int64(hi+carry) - excess, Lo: lo}
}

// structComparer lets the first field that differs decide.
func structComparer(a, b *column.Vector, poll func()) func(i, j int) int {
	fields := make([]func(i, j int) int, len(a.Kids))
	for k := range fields {
		fields[k] = ComparerPolling(a.Kids[k], b.Kids[k], poll)
	}
	return func(i, j int) int {
		for _, order := range fields {
			if c := order(i, j); c != 0 {
				return c
			}
		}
		return 0
	}
}

// listComparer lets the first element that differs decide. If there is none, the shorter list comes first.
func listComparer(a, b *column.Vector, poll func()) func(i, j int) int {
	order := ComparerPolling(a.Kids[0], b.Kids[0], poll)
	if poll != nil {
		order = withPolls(order, poll)
	}
	return func(i, j int) int {
		_, x, xEnd := a.Span(i)
		_, y, yEnd := b.Span(j)
		for ; x < xEnd && y < yEnd; x, y = x+1, y+1 {
			if c := order(x, y); c != 0 {
				return c
			}
		}
		return (xEnd - x) - (yEnd - y)
	}
}

func withPolls(order func(i, j int) int, poll func()) func(i, j int) int {
	var calls uint
	return func(i, j int) int {
		calls++
		if calls%itemsPerPoll == 0 {
			poll()
		}
		return order(i, j)
	}
}
