package function

import (
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func aggregates() []entry {
	count := overload{result: tInt64, params: []*typ{anyType}, accumulate: func(*call) func() Accumulator {
		return func() Accumulator { return &counter{} }
	}}
	exact := func(bind func(*call) reducer[exactSum], more ...*typ) []overload {
		return mapped(slices.Concat([]*typ{tInt128, tInt64, anyDecimal}, more), func(t *typ) overload {
			return agg(func(c *call) reducer[exactSum] {
				if own := c.args[0].Type; own.IsInteger() {
					c.types[0] = own
				}
				return bind(c)
			}, nil, t)
		})
	}
	return []entry{
		def("count, count_star", "count(n)", "The number of rows, or of values that are not null.", count.upTo(0)...),
		def("sum", "sum(n)", "The sum: HUGEINT for integers, DECIMAL(38,s) for decimals.",
			append(exact(bindSum, tBool, anyDuration), agg(floatSums(false), tDouble, tDouble))...),
		def("avg, mean", "avg(n)", "The mean.",
			append(exact(bindAverage, anyTimestamp, anyTime, anyDuration),
				agg(floatSums(true), tDouble, tDouble), agg(bindIntervalAverage, tInterval, tInterval))...),
		def("count_if, countif", "count_if(n > 1)", "The number of rows that are true.", agg(bindSum, nil, tBool)),
		def("min", "min(s)", "The smallest value, or a list of the n smallest.", extremeAggregate(-1), topValues(-1, 0)),
		def("max", "max(n)", "The largest value, or a list of the n largest.", extremeAggregate(1), topValues(1, 0)),
	}
}

// exactSum is a 192-bit sum, so that no order of rows overflows it on the way to a result that fits.
type exactSum struct {
	lo    uint64
	hi    uint64
	top   int64
	count int64
}

func (s *exactSum) add(x hugeint, top, count int64) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, x.Lo, 0)
	s.hi, carry = bits.Add64(s.hi, uint64(x.Hi), carry)
	s.top += top + int64(carry)
	s.count += count
}

// value returns the sum, and whether it fits 128 bits.
func (s *exactSum) value() (hugeint, bool) {
	return hugeint{Hi: int64(s.hi), Lo: s.lo}, s.top == int64(s.hi)>>63
}

func sumGroups[T int32 | int64](states []exactSum, groups []int32, values []T) {
	for len(states) <= fewGroups && len(groups) >= 4*fewGroups {
		n := min(len(groups), sumLanes*laneRows) &^ (sumLanes - 1)
		if !sumFewGroups(states, groups[:n], values[:n]) {
			break
		}
		groups, values = groups[n:], values[n:]
	}
	for i, x := range values[:len(groups)] {
		s := &states[groups[i]]
		lo, carry := bits.Add64(s.lo, uint64(x), 0)
		s.lo = lo
		s.count++
		// The upper words change only when the carry and the sign do not cancel.
		if spill := int64(carry) + int64(x)>>63; spill != 0 {
			s.add(hugeint{Hi: spill}, spill>>63, 0)
		}
	}
}

// With few groups, rows wait on each other's stores. So each of four lanes has its own partial sums, and one
// word holds both a sum and, in its low bits, a count.
const (
	fewGroups = 64
	sumLanes  = 4
	laneRows  = 1 << 10
	countBits = 11
	valueBits = 63 - countBits - 10
)

// sumFewGroups adds nothing, and returns false, if a value needs more than valueBits.
func sumFewGroups[T int32 | int64](states []exactSum, groups []int32, values []T) bool {
	const bias, mask = 1 << (valueBits - 1), fewGroups - 1
	var (
		lanes [sumLanes][fewGroups]int64
		seen  int64
	)
	for i := 0; i+sumLanes <= len(groups); i += sumLanes {
		g, x := (*[sumLanes]int32)(groups[i:]), (*[sumLanes]T)(values[i:])
		a, b, c, d := int64(x[0]), int64(x[1]), int64(x[2]), int64(x[3])
		lanes[0][g[0]&mask] += a<<countBits + 1
		lanes[1][g[1]&mask] += b<<countBits + 1
		lanes[2][g[2]&mask] += c<<countBits + 1
		lanes[3][g[3]&mask] += d<<countBits + 1
		seen |= (a + bias) | (b + bias) | (c + bias) | (d + bias)
	}
	if seen>>valueBits != 0 {
		return false
	}
	for g := range states {
		var sum, count int64
		for lane := range lanes {
			sum, count = sum+lanes[lane][g]>>countBits, count+lanes[lane][g]&(1<<countBits-1)
		}
		states[g].add(int128.From(sum), sum>>63, count)
	}
	return true
}

// sumAll adds the two halves of each value apart, so that the loop has no carry.
func sumAll[T int32 | int64](s *exactSum, values []T) {
	var low, high int64
	for _, x := range values {
		low += int64(uint32(x))
		high += int64(x) >> 32
	}
	x := chrono.AddProduct(int128.From(low), high, 1<<32)
	s.add(x, x.Hi>>63, int64(len(values)))
}

func exactSums(result func([]exactSum) *vector) reducer[exactSum] {
	isWide := func(v *vector) bool {
		return v.Type.Kind == column.Uint64 || v.Type.Physical() == column.Int128 && v.Layout != column.Narrow
	}
	return reducer[exactSum]{
		update: func(a *accumulator[exactSum], groups []int32, args []*vector) {
			switch v := args[0]; {
			case isWide(v):
				for i, x := range wideValues(v) {
					a.states[groups[i]].add(x, x.Hi>>63, 1)
				}
			case v.Type.Kind == column.Int32:
				sumGroups(a.states, groups, column.Values[int32](v))
			default:
				values, _ := narrowValues(v)
				sumGroups(a.states, groups, values)
			}
		},
		updateAll: func(_ *accumulator[exactSum], state *exactSum, args []*vector) {
			switch v := args[0]; {
			case isWide(v):
				for _, x := range wideValues(v) {
					state.add(x, x.Hi>>63, 1)
				}
			case v.Type.Kind == column.Int32:
				sumAll(state, column.Values[int32](v))
			default:
				values, _ := narrowValues(v)
				sumAll(state, values)
			}
		},
		merge: func(_ *accumulator[exactSum], into, from *exactSum) {
			into.add(hugeint{Hi: int64(from.hi), Lo: from.lo}, from.top, from.count)
		},
		result: result,
	}
}

func bindSum(c *call) reducer[exactSum] {
	switch t := c.types[0]; t.Kind {
	case column.Decimal:
		c.result = column.DecimalOf(int128.MaxDigits, t.Scale)
	case column.Duration:
		c.result = t
	default:
		c.result = tInt128
	}
	t := c.result
	sums := results(tInt128, func(s *exactSum) (hugeint, bool) {
		x, ok := s.value()
		if !ok || !inRange(x, t) {
			fail("overflow: the sum does not fit %s", t)
		}
		return x, s.count > 0
	})
	return exactSums(func(states []exactSum) *vector {
		v := sums(states).Narrowed()
		if t.Kind == column.Duration {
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
		sum, divisor := int128.Float(x), float64(s.count)*unit
		if s.count == 0 || ok && math.Abs(sum) < 0x1p53 && divisor < 0x1p53 {
			return sum / max(divisor, 1), s.count > 0
		}
		top := big.NewInt(s.top - int64(s.hi)>>63)
		top.Add(top.Lsh(top, 128), int128.Big(x))
		mean, _ := new(big.Rat).SetFrac(top, new(big.Int).Mul(big.NewInt(s.count), int128.Big(int128.Pow10[t.Scale]))).Float64()
		return mean, true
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
	*s = intervalSum{addInt(s.months, other.months), addInt(s.days, other.days), s.count + other.count, nanos}
}

func bindIntervalAverage(*call) reducer[intervalSum] {
	return reducer[intervalSum]{
		update: func(a *accumulator[intervalSum], groups []int32, args []*vector) {
			for i, x := range column.Values[interval](args[0]) {
				a.states[groups[i]].add(&intervalSum{int64(x.Months), int64(x.Days), 1, int128.From(x.Nanoseconds)})
			}
		},
		merge: func(_ *accumulator[intervalSum], into, from *intervalSum) { into.add(from) },
		result: results(tInterval, func(s *intervalSum) (interval, bool) {
			n := max(s.count, 1)
			spilled := s.months % n * 30
			micros, _ := int128.QuoRem(chrono.AddProduct(s.nanos, s.days%n+spilled%n, chrono.DayNanos), int128.From(n*1e3))
			return interval{Months: int32(s.months / n), Days: toInt32(s.days/n + spilled/n),
				Nanoseconds: mulInt(int64(micros.Lo), 1e3)}, s.count > 0
		}),
	}
}
