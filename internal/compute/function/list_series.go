package function

import (
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func series(inclusive bool) []overload {
	numbers := sig(always(func(args []*vector, n int) *vector {
		bounds := mapped(args, read[int64])
		if len(args) == 1 {
			bounds = append([]operand[int64]{{values: []int64{0}}}, bounds...)
		}
		bounds = append(bounds, operand[int64]{values: []int64{1}})
		return buildRows(column.ListOf(tInt64), args, n, func(b *column.Builder, i int) {
			x, step := bounds[0].at(i), bounds[2].at(i)
			count := seriesLength(x, bounds[1].at(i), step, inclusive)
			for checkSize(count, 16); count > 0; x, count = x+step, count-1 {
				column.Append(b.Kid(0), x)
			}
			b.EndRow()
		})
	}), column.ListOf(tInt64), tInt64, tInt64, tInt64)
	return append(numbers.upTo(1), sig(func(c *call) evaluator {
		t := atLeast(c.commonTimestamp(0, 1), tTimestamp.Unit)
		c.types[0], c.types[1], c.result = t, t, column.ListOf(t)
		add := intervalAdder(t)
		return func(args []*vector, n int) *vector {
			starts, stops, steps := read[time.Time](args[0]), read[time.Time](args[1]), read[interval](args[2])
			return buildRows(c.result, args, n, func(b *column.Builder, i int) {
				step := steps.at(i)
				rising, falling := step.Months > 0 || step.Days > 0 || step.Nanoseconds > 0, step.Months < 0 || step.Days < 0 || step.Nanoseconds < 0
				if rising && falling {
					refuse("the step of a series cannot mix signs")
				}
				if length := int128.Float(kernel.IntervalNanos(step)); length != 0 {
					checkSize(int64(max(min(int128.Float(elapsed(starts.at(i), stops.at(i)))/length, far), 0)), 16)
				}
				for x := starts.at(i); rising || falling; x = add(x, step) {
					if order := x.Compare(stops.at(i)); order == 0 && !inclusive || order != 0 && (order > 0) == rising {
						break
					}
					column.Append(b.Kid(0), ticksOf(x, t))
				}
				b.EndRow()
			})
		}
	}, nil, anyTimestamp, anyTimestamp, tInterval))
}

func seriesLength(start, stop, step int64, inclusive bool) int64 {
	span, _ := int128.Sub(int128.From(stop), int128.From(start))
	if step == 0 || span != (hugeint{}) && (span.Hi < 0) != (step < 0) {
		return 0
	}
	steps, rest := int128.QuoRem(span, int128.From(step))
	return int64(min(steps.Lo, far)) + int64(column.Bit(inclusive || rest != hugeint{}))
}
