package function

import (
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// interpolates reports whether there are values between two values of type t.
func interpolates(t *typ) bool {
	return t.IsNumeric() || t.Kind == column.Date || t.Kind == column.Interval || hasUnit(t)
}

func bindDiscrete(c *call) reducer[valueBuffer] { return quantiles(c, false) }

func bindContinuous(c *call) reducer[valueBuffer] { return quantiles(c, true) }

func bindMedian(c *call) reducer[valueBuffer] { return quantiles(c, interpolates(c.types[0])) }

// fractionsOf reads the second argument of a quantile. A negative fraction counts from the top, and so does -0.
func fractionsOf(c *call) (fractions []float64, asList bool) {
	if len(c.args) < 2 || c.args[1].Const == nil && c.isNull(1) {
		return []float64{0.5}, false
	}
	v := c.constant(1)
	if v != nil && v.Type.Kind == column.List && !v.IsNull(0) {
		_, v = elements(v)
		asList = true
	}
	outOfRange := func(q float64) bool { return math.IsNaN(q) || math.Abs(q) > 1 }
	if v == nil || v.NullCount() > 0 || slices.ContainsFunc(column.Values[float64](v), outOfRange) {
		refuse("the fractions of %s must be constants from -1 to 1", c.name)
	}
	return column.Values[float64](v), asList
}

// quantiles binds a quantile, which lies between two values if it is continuous, and otherwise is one of them.
func quantiles(c *call, continuous bool) reducer[valueBuffer] {
	t := c.types[0]
	switch {
	case !continuous:
	case t.IsInteger() || t.Kind == column.Null:
		t = tDouble
	case t.Kind == column.Date:
		t = tTimestamp
	case hasUnit(t):
		t = atLeast(t, arrow.Microsecond)
	case !interpolates(t):
		refuse("%s cannot interpolate between values of %s", c.name, t)
	}
	fractions, asList := fractionsOf(c)
	c.types[0], c.result = t, t
	if asList {
		c.result = column.ListOf(t)
	}
	c.fromRanks = func(counts []int32, nth func([]int32) *vector) *vector {
		m := c.env.meter(c.name)
		defer m.release()
		m.add(times(len(counts), itemBytes*len(fractions)))
		values := mapped(fractions, func(q float64) *vector { return quantile(counts, nth, q, continuous) })
		if !asList {
			return values[0]
		}
		items := interleave(t, values, len(counts))
		return column.NewList(c.result, strides(len(counts), len(values)), items, positiveBits(counts))
	}
	const fewFractions = 8 // Up to this many, selecting each rank is preferred to sorting.
	sortFirst := len(fractions) > fewFractions
	return collect(c.env, t, func(lists *vector) *vector { return c.fromRanks(ranked(c.env, lists, sortFirst)) })
}

// positiveBits marks the counts that are above zero.
func positiveBits[T int32 | int64](counts []T) column.Bitmap {
	return write(tBool, mapped(counts, func(n T) bool { return n > 0 }), nil).Bits()
}

// ranked returns the length of each list, and a function that picks an item from each by its rank. Sorting
// first pays if that will be called often.
func ranked(env *Env, lists *vector, sortFirst bool) (counts []int32, nth func(ranks []int32) *vector) {
	offsets := lists.Offsets()
	items := lists.Kids[0]
	order := column.Sequence(0, items.Len)
	compare := polled(env, kernel.Comparer(items, items))
	counts = make([]int32, lists.Len)
	for i := range counts {
		counts[i] = offsets[i+1] - offsets[i]
		if sortFirst {
			sortRows(order[offsets[i]:offsets[i+1]], compare)
		}
	}
	nth = func(ranks []int32) *vector {
		return pick(items, tabulate(len(ranks), func(i int) int32 {
			rows := order[offsets[i]:offsets[i+1]]
			if len(rows) == 0 {
				return -1
			}
			if !sortFirst {
				placeNth(rows, int(ranks[i]), compare)
			}
			return rows[ranks[i]]
		}))
	}
	return counts, nth
}

// quantile returns each group's value at the fraction q.
func quantile(counts []int32, nth func([]int32) *vector, q float64, continuous bool) *vector {
	at := func(rank func(n float64) float64) *vector {
		return nth(mapped(counts, func(n int32) int32 {
			k := max(int32(rank(float64(n))), 0)
			if math.Signbit(q) {
				return max(n-1-k, 0)
			}
			return k
		})).Expand()
	}
	if !continuous {
		// A product such as 0.07 * 100 comes out a hair above the whole number that it means.
		const justBelowOne = 1 - 0x1p-50
		return at(func(n float64) float64 { return math.Ceil(math.Abs(q)*n*justBelowOne) - 1 })
	}
	place := func(n float64) float64 { return (n - 1) * math.Abs(q) }
	lower := at(func(n float64) float64 { return math.Floor(place(n)) })
	shares := mapped(counts, func(n int32) float64 { return math.Mod(place(float64(n)), 1) })
	if !slices.ContainsFunc(shares, func(share float64) bool { return share > 0 }) {
		return lower
	}
	upper := at(func(n float64) float64 { return math.Ceil(place(n)) })
	return interpolate(lower, upper, shares)
}

// interpolate goes each row's share of the way from lower to upper.
func interpolate(lower, upper *vector, shares []float64) *vector {
	t := lower.Type
	if t.Kind == column.Interval {
		a, b := column.Values[interval](lower), column.Values[interval](upper)
		return eachRow(&Meter{}, t, lower.Valid, lower.Len, func(i int) (interval, bool) {
			return intervalBetween(a[i], b[i], shares[i]), true
		})
	}
	if t.IsFloat() {
		a, b := floatValues[float64](lower), floatValues[float64](upper)
		values := tabulate(lower.Len, func(i int) float64 {
			if shares[i] == 0 || a[i] == b[i] {
				return a[i]
			}
			return float64(a[i]*(1-shares[i])) + float64(b[i]*shares[i])
		})
		return castTo(nil, column.New(tDouble, values, lower.Valid), t, true)
	}
	a, b := wideValues(lower), wideValues(upper)
	return exactRows(t, lower.Valid, lower.Len, func(i int) (hugeint, bool) {
		step := (int128.Float(b[i]) - int128.Float(a[i])) * shares[i]
		if gap, ok := int128.Sub(b[i], a[i]); ok {
			step = int128.Float(gap) * shares[i]
		}
		// As in DuckDB, times are rounded, short decimals cut towards zero, and long ones cut downwards.
		switch {
		case t.Kind != column.Decimal:
			step = math.Round(step)
		case int128.Float(a[i])+step < 0 && t.Precision <= narrowDigits:
			step = math.Ceil(step)
		default:
			step = math.Floor(step)
		}
		whole, _ := int128.FromFloat(step)
		return int128.Add(a[i], whole)
	})
}

// intervalBetween goes a share of the way from a to b, to the microsecond. A month counts as 30 days.
func intervalBetween(a, b interval, share float64) interval {
	if share == 0 {
		return a
	}
	// The nanoseconds of an interval take fewer than 90 bits, so nothing here overflows.
	start := kernel.IntervalNanos(a)
	gap, _ := int128.Sub(kernel.IntervalNanos(b), start)
	step, _ := int128.FromFloat(math.Round(int128.Float(gap) / chrono.MicroNanos * share))
	step, _ = int128.Mul(step, int128.From(chrono.MicroNanos))
	nanos, _ := int128.Add(start, step)
	days, rest := int128.QuoRem(nanos, int128.From(chrono.DayNanos))
	return interval{Days: fit(int128.To[int32](days)), Nanoseconds: int64(rest.Lo)}
}

// placeNth moves the row of rank k to rows[k], in linear time unless the pivots keep turning out badly.
func placeNth(rows []int32, k int, compare func(i, j int) int) {
	const fewRows = 8 // This many are simply sorted.
	for tries := 2 * bits.Len(uint(len(rows))); len(rows) > fewRows && tries > 0; tries-- {
		pivot := int(rows[k])
		lo, hi := 0, len(rows)-1
		for lo <= hi {
			for compare(int(rows[lo]), pivot) < 0 {
				lo++
			}
			for compare(int(rows[hi]), pivot) > 0 {
				hi--
			}
			if lo <= hi {
				rows[lo], rows[hi] = rows[hi], rows[lo]
				lo++
				hi--
			}
		}
		switch {
		case k <= hi:
			rows = rows[:hi+1]
		case k >= lo:
			rows = rows[lo:]
			k -= lo
		default:
			return
		}
	}
	sortRows(rows, compare)
}

func sortRows(rows []int32, compare func(i, j int) int) {
	slices.SortFunc(rows, func(a, b int32) int { return compare(int(a), int(b)) })
}

// bindDeviation binds mad, the median absolute deviation.
func bindDeviation(c *call) reducer[valueBuffer] {
	median := func(lists *vector) *vector {
		counts, nth := ranked(c.env, lists, false)
		return quantile(counts, nth, 0.5, true)
	}
	return collect(c.env, tDouble, func(lists *vector) *vector {
		medians, values := column.Values[float64](median(lists)), column.Values[float64](lists.Kids[0])
		groups := parentRows(lists.Offsets())
		distances := tabulate(len(values), func(i int) float64 { return math.Abs(values[i] - medians[groups[i]]) })
		items := column.New(tDouble, distances, nil)
		return median(column.NewList(lists.Type, lists.Offsets(), items, lists.Valid))
	})
}
