package function

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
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
	return func(m *Meter, args []*vector, n int) *vector {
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
		valid := allValid(args, n)
		offsets := make([]int32, n+1)
		var count int64
		for i := range n {
			if valid.Has(i) {
				count += seriesLength(starts.at(i), stops.at(i), steps.at(i), inclusive)
				m.Expect(times(count, arrow.Int64SizeBytes))
			}
			offsets[i+1] = int32(count)
		}
		m.Keep(times(count, arrow.Int64SizeBytes))

		values := mem.Raw[int64](int(count))
		for i := range n {
			x, step := starts.at(i), steps.at(i)
			for k := offsets[i]; k < offsets[i+1]; k++ {
				m.step(1)
				values[k] = x
				x += step
			}
		}
		return column.NewList(column.ListOf(tInt64), offsets, column.New(tInt64, values, nil), valid)
	}
}

func bindTimestampSeries(c *call, inclusive bool) evaluator {
	t := atLeast(c.commonTimestamp(0, 1), tTimestamp.Unit)
	c.types[0], c.types[1] = t, t
	c.result = column.ListOf(t)
	return func(m *Meter, args []*vector, n int) *vector {
		starts, stops := read[time.Time](args[0]), read[time.Time](args[1])
		steps := read[interval](args[2])
		valid := allValid(args, n)
		offsets := make([]int32, n+1)
		ticks := []int64{}
		for i := range n {
			if valid.Has(i) {
				ticks = appendTimestamps(m, ticks, t, starts.at(i), stops.at(i), steps.at(i), inclusive)
			}
			offsets[i+1] = int32(len(ticks))
		}
		return column.NewList(c.result, offsets, column.New(t, ticks, nil), valid)
	}
}

// appendTimestamps appends one series, as values of the type t.
func appendTimestamps(m *Meter, ticks []int64, t *typ, start, stop time.Time, step interval, inclusive bool) []int64 {
	rising := step.Months > 0 || step.Days > 0 || step.Nanoseconds > 0
	falling := step.Months < 0 || step.Days < 0 || step.Nanoseconds < 0
	if rising && falling {
		refuse("the step of a series cannot mix signs")
	}
	if !rising && !falling {
		return ticks
	}
	estimate := int128.Float(elapsed(start, stop)) / int128.Float(kernel.IntervalNanos(step))
	m.Expect(times(int64(max(min(estimate, farPosition), 0)), itemBytes))

	add := intervalAdder(t)
	for x := start; ; x = add(x, step) {
		order := x.Compare(stop)
		pastStop := order != 0 && (order > 0) == rising
		if pastStop || order == 0 && !inclusive {
			return ticks
		}
		m.Keep(itemBytes)
		ticks = append(roomFor(m, ticks, 1), ticksOf(x, t))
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
