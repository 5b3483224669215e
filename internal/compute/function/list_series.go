package function

import (
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// series returns the overloads of range or, if the stop is inclusive, of generate_series.
func series(inclusive bool) []overload {
	numbers := sig(always(integerSeries(inclusive)), column.ListOf(tInt64), tInt64, tInt64, tInt64)
	bindTimes := func(c *call) evaluator { return bindTimestampSeries(c, inclusive) }
	return append(numbers.upTo(1), sig(bindTimes, nil, anyTimestamp, anyTimestamp, tInterval))
}

// integerSeries takes (stop), (start, stop) or (start, stop, step).
func integerSeries(inclusive bool) evaluator {
	return func(args []*vector, n int) *vector {
		starts := constantOperand[int64](0)
		stops := read[int64](args[0])
		steps := constantOperand[int64](1)
		if len(args) > 1 {
			starts = stops
			stops = read[int64](args[1])
		}
		if len(args) > 2 {
			steps = read[int64](args[2])
		}
		return buildRows(column.ListOf(tInt64), args, n, func(b *column.Builder, i int) {
			x := starts.at(i)
			step := steps.at(i)
			count := seriesLength(x, stops.at(i), step, inclusive)
			checkSize(count, itemBytes)
			for range count {
				column.Append(b.Kid(0), x)
				x += step
			}
			b.EndRow()
		})
	}
}

func bindTimestampSeries(c *call, inclusive bool) evaluator {
	t := atLeast(c.commonTimestamp(0, 1), tTimestamp.Unit)
	c.types[0], c.types[1] = t, t
	c.result = column.ListOf(t)
	return func(args []*vector, n int) *vector {
		starts, stops := read[time.Time](args[0]), read[time.Time](args[1])
		steps := read[interval](args[2])
		return buildRows(c.result, args, n, func(b *column.Builder, i int) {
			appendTimestamps(b.Kid(0), t, starts.at(i), stops.at(i), steps.at(i), inclusive)
			b.EndRow()
		})
	}
}

// appendTimestamps appends one series, as values of the type t.
func appendTimestamps(b *column.Builder, t *typ, start, stop time.Time, step interval, inclusive bool) {
	rising := step.Months > 0 || step.Days > 0 || step.Nanoseconds > 0
	falling := step.Months < 0 || step.Days < 0 || step.Nanoseconds < 0
	if rising && falling {
		refuse("the step of a series cannot mix signs")
	}
	if !rising && !falling {
		return
	}
	estimate := int128.Float(elapsed(start, stop)) / int128.Float(kernel.IntervalNanos(step))
	checkSize(int64(max(min(estimate, farPosition), 0)), itemBytes)

	add := intervalAdder(t)
	for x := start; ; x = add(x, step) {
		order := x.Compare(stop)
		pastStop := order != 0 && (order > 0) == rising
		if pastStop || order == 0 && !inclusive {
			return
		}
		column.Append(b, ticksOf(x, t))
	}
}

func seriesLength(start, stop, step int64, inclusive bool) int64 {
	span, _ := int128.Sub(int128.From(stop), int128.From(start))
	wrongWay := span != (hugeint{}) && (span.Hi < 0) != (step < 0)
	if step == 0 || wrongWay {
		return 0
	}
	steps, rest := int128.QuoRem(span, int128.From(step))
	return int64(min(steps.Lo, farPosition)) + int64(column.Bit(inclusive || rest != hugeint{}))
}
