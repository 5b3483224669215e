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

func interpolates(t *typ) bool {
	return t.IsNumeric() || t.Kind == column.Date || t.Kind == column.Interval || hasUnit(t)
}

func bindDiscrete(c *call) reducer[pile] { return quantiles(c, false) }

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
	if v == nil || v.NullCount() > 0 || slices.ContainsFunc(column.Values[float64](v), func(q float64) bool { return !(math.Abs(q) <= 1) }) {
		refuse("the fractions of %s must be constants from -1 to 1", c.name)
	}
	return column.Values[float64](v), asList
}

func quantiles(c *call, continuous bool) reducer[pile] {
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
	if c.types[0], c.result = t, t; asList {
		c.result = column.ListOf(t)
	}
	c.fromRanks = func(counts []int32, nth func([]int32) *vector) *vector {
		values := mapped(fractions, func(q float64) *vector { return quantile(counts, nth, q, continuous) })
		if !asList {
			return values[0]
		}
		checkSize(int64(len(counts)), 16*int64(len(values)))
		present := write(tBool, mapped(counts, func(n int32) bool { return n > 0 }), nil).Bits()
		return column.NewList(c.result, strides(len(counts), len(values)), interleave(t, values, len(counts)), present)
	}
	return collect(c.env, t, func(lists *vector) *vector { return c.fromRanks(ranked(c.env, lists, len(fractions) > 8)) })
}

// ranked returns the length of each list, and a function that picks an item from each by its rank. Sorting
// first pays if that will be called often.
func ranked(env *Env, lists *vector, sorted bool) (counts []int32, nth func(ranks []int32) *vector) {
	offsets, items := lists.Offsets(), lists.Kids[0]
	order, compare := column.Sequence(0, items.Len), polled(env, kernel.Comparer(items, items))
	return tabulate(lists.Len, func(i int) int32 {
			if sorted {
				sortRows(order[offsets[i]:offsets[i+1]], compare)
			}
			return offsets[i+1] - offsets[i]
		}), func(ranks []int32) *vector {
			return pick(items, tabulate(len(ranks), func(i int) int32 {
				rows := order[offsets[i]:offsets[i+1]]
				if len(rows) == 0 {
					return -1
				} else if !sorted {
					placeNth(rows, int(ranks[i]), compare)
				}
				return rows[ranks[i]]
			}))
		}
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
		return at(func(n float64) float64 { return math.Ceil(math.Abs(q)*n*(1-0x1p-50)) - 1 })
	}
	place := func(n float64) float64 { return (n - 1) * math.Abs(q) }
	lower := at(func(n float64) float64 { return math.Floor(place(n)) })
	shares := mapped(counts, func(n int32) float64 { return math.Mod(place(float64(n)), 1) })
	if !slices.ContainsFunc(shares, func(share float64) bool { return share > 0 }) {
		return lower
	}
	return interpolate(lower, at(func(n float64) float64 { return math.Ceil(place(n)) }), shares)
}

func interpolate(lower, upper *vector, shares []float64) *vector {
	t := lower.Type
	if t.Kind == column.Interval {
		a, b := column.Values[interval](lower), column.Values[interval](upper)
		return eachRow(t, nil, lower.Valid, lower.Len, func(i int) (interval, bool) {
			return intervalBetween(a[i], b[i], shares[i]), true
		})
	}
	if t.IsFloat() {
		a, b := floatValues[float64](lower), floatValues[float64](upper)
		return castTo(nil, column.New(tDouble, tabulate(lower.Len, func(i int) float64 {
			if shares[i] == 0 || a[i] == b[i] {
				return a[i]
			}
			return float64(a[i]*(1-shares[i])) + float64(b[i]*shares[i])
		}), lower.Valid), t, true)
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
	step, _ := int128.FromFloat(math.Round(int128.Float(gap) / 1e3 * share))
	step, _ = int128.Mul(step, int128.From(1e3))
	nanos, _ := int128.Add(start, step)
	days, rest := int128.QuoRem(nanos, int128.From(chrono.DayNanos))
	return interval{Days: fit(int128.To[int32](days)), Nanoseconds: int64(rest.Lo)}
}

// placeNth moves the row of rank k to rows[k], in linear time unless the pivots keep turning out badly.
func placeNth(rows []int32, k int, compare func(i, j int) int) {
	for tries := 2 * bits.Len(uint(len(rows))); len(rows) > 8 && tries > 0; tries-- {
		pivot, lo, hi := int(rows[k]), 0, len(rows)-1
		for lo <= hi {
			for compare(int(rows[lo]), pivot) < 0 {
				lo++
			}
			for compare(int(rows[hi]), pivot) > 0 {
				hi--
			}
			if lo <= hi {
				rows[lo], rows[hi] = rows[hi], rows[lo]
				lo, hi = lo+1, hi-1
			}
		}
		switch {
		case k <= hi:
			rows = rows[:hi+1]
		case k >= lo:
			rows, k = rows[lo:], k-lo
		default:
			return
		}
	}
	sortRows(rows, compare)
}

func sortRows(rows []int32, compare func(i, j int) int) {
	slices.SortFunc(rows, func(a, b int32) int { return compare(int(a), int(b)) })
}

func bindDeviation(c *call) reducer[pile] {
	median := func(lists *vector) *vector {
		counts, nth := ranked(c.env, lists, false)
		return quantile(counts, nth, 0.5, true)
	}
	return collect(c.env, tDouble, func(lists *vector) *vector {
		medians, values := column.Values[float64](median(lists)), column.Values[float64](lists.Kids[0])
		groups := owners(lists.Offsets())
		distances := tabulate(len(values), func(i int) float64 { return math.Abs(values[i] - medians[groups[i]]) })
		return median(column.NewList(lists.Type, lists.Offsets(), column.New(tDouble, distances, nil), lists.Valid))
	})
}
