package function

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func aggregates() []entry {
	return []entry{
		def("count, count_star", "count(n)",
			"The number of rows, or of values that are not null.",
			countRows().upTo(0)...),
		def("sum", "sum(n)",
			"The sum: HUGEINT for integers, DECIMAL(38,s) for decimals.",
			sums()...),
		def("avg, mean", "avg(n)",
			"The mean.",
			averages()...),
		def("count_if, countif", "count_if(n > 1)",
			"The number of rows that are true.",
			agg(bindSum, nil, tBool)),
		def("min", "min(s)",
			"The smallest value, or a list of the n smallest.",
			extremeAggregate(smallest),
			topValues(smallest, 0)),
		def("max", "max(n)",
			"The largest value, or a list of the n largest.",
			extremeAggregate(largest),
			topValues(largest, 0)),
	}
}

func countRows() overload {
	create := func() Accumulator { return &counter{} }
	return overload{
		params:     []*typ{anyType},
		result:     tInt64,
		accumulate: func(*call) func() Accumulator { return create },
	}
}

func sums() []overload {
	return append(exactOverloads(bindSum, tBool, anyDuration), agg(floatSums(false), tDouble, tDouble))
}

func averages() []overload {
	return append(exactOverloads(bindAverage, anyTimestamp, anyTime, anyDuration),
		agg(floatSums(true), tDouble, tDouble),
		agg(bindIntervalAverage, tInterval, tInterval))
}

// exactOverloads binds an aggregate for integers, decimals and the other parameters given.
func exactOverloads(bind func(*call) reducer[exactSum], more ...*typ) []overload {
	bindUncast := func(c *call) reducer[exactSum] {
		// The sum reads integers of any width, so they need no cast.
		if own := c.args[0].Type; own.IsInteger() {
			c.types[0] = own
		}
		return bind(c)
	}
	params := slices.Concat([]*typ{tInt128, tInt64, anyDecimal}, more)
	return mapped(params, func(t *typ) overload { return agg(bindUncast, nil, t) })
}

func bindSum(c *call) reducer[exactSum] {
	from := c.types[0]
	switch from.Kind {
	case column.Decimal:
		c.result = column.DecimalOf(int128.MaxDigits, from.Scale)
	case column.Duration:
		c.result = from
	default:
		c.result = tInt128
		if c.env != nil && c.env.Int64Sums {
			c.result = tInt64
		}
	}
	t := c.result
	totals := results(tInt128, func(s *exactSum) (hugeint, bool) {
		x, ok := s.value()
		if !ok || !inRange(x, t) {
			fail("overflow: the sum does not fit %s", t)
		}
		return x, s.count > 0
	})
	return exactSums(func(states []exactSum) *vector {
		v := totals(states).Narrowed()
		if t.Physical() == column.Int64 {
			return column.New(t, v.Int64s(), v.Valid)
		}
		return v.As(t)
	})
}

func bindAverage(c *call) reducer[exactSum] {
	t := c.types[0]
	if hasUnit(t) {
		t = atLeast(t, arrow.Microsecond)
		c.types[0], c.result = t, t
		return exactSums(results(t, func(s *exactSum) (int64, bool) {
			x, _ := s.value()
			return int64(int128.DivRound(x, int128.From(max(s.count, 1))).Lo), s.count > 0
		}))
	}
	c.result = tDouble
	unit := math.Pow10(int(t.Scale))
	return exactSums(results(tDouble, func(s *exactSum) (float64, bool) {
		x, ok := s.value()
		sum := int128.Float(x)
		divisor := float64(s.count) * unit
		// A division rounds once, so its result is the nearest float if both operands are exact.
		exactOperands := ok && math.Abs(sum) < exactFloatLimit && divisor < exactFloatLimit
		if s.count == 0 || exactOperands {
			return sum / max(divisor, 1), s.count > 0
		}
		return s.exactMean(t.Scale), true
	}))
}

type floatSum struct {
	sum   float64
	count int64
}

func floatSums(average bool) func(*call) reducer[floatSum] {
	return func(*call) reducer[floatSum] {
		return reducer[floatSum]{
			update: func(a *accumulator[floatSum], groups []int32, args []*vector) {
				states := a.states
				for i, x := range column.Values[float64](args[0])[:len(groups)] {
					s := &states[groups[i]]
					s.sum += x
					s.count++
				}
			},
			updateAll: func(_ *accumulator[floatSum], s *floatSum, args []*vector) {
				sum := s.sum
				for _, x := range column.Values[float64](args[0]) {
					sum += x
				}
				*s = floatSum{sum, s.count + int64(args[0].Len)}
			},
			merge: func(_ *accumulator[floatSum], into, from *floatSum) {
				*into = floatSum{into.sum + from.sum, into.count + from.count}
			},
			result: results(tDouble, func(s *floatSum) (float64, bool) {
				if average && s.count > 0 {
					return s.sum / float64(s.count), true
				}
				return s.sum, s.count > 0
			}),
		}
	}
}

type intervalSum struct {
	months, days, count int64
	nanos               hugeint
}

func (s *intervalSum) add(other *intervalSum) {
	nanos, _ := int128.Add(s.nanos, other.nanos)
	s.nanos = nanos
	s.months = addInt(s.months, other.months)
	s.days = addInt(s.days, other.days)
	s.count += other.count
}

func bindIntervalAverage(*call) reducer[intervalSum] {
	return reducer[intervalSum]{
		update: func(a *accumulator[intervalSum], groups []int32, args []*vector) {
			for i, x := range column.Values[interval](args[0]) {
				row := intervalSum{months: int64(x.Months), days: int64(x.Days), nanos: int128.From(x.Nanoseconds), count: 1}
				a.states[groups[i]].add(&row)
			}
		},
		merge:  func(_ *accumulator[intervalSum], into, from *intervalSum) { into.add(from) },
		result: results(tInterval, (*intervalSum).mean),
	}
}

// mean divides each field, and passes what is left of it down to the next, to the microsecond.
func (s *intervalSum) mean() (interval, bool) {
	n := max(s.count, 1)
	daysOfMonths := s.months % n * chrono.NominalMonthDays
	nanos := chrono.AddProduct(s.nanos, s.days%n+daysOfMonths%n, chrono.DayNanos)
	micros, _ := int128.QuoRem(nanos, int128.From(n*chrono.MicroNanos))
	return interval{
		Months:      int32(s.months / n),
		Days:        toInt32(s.days/n + daysOfMonths/n),
		Nanoseconds: mulInt(int64(micros.Lo), chrono.MicroNanos),
	}, s.count > 0
}
