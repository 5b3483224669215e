package function

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/int128"
	"github.com/ursusbridge/ursusbridge/internal/kernel"
)

func interpolates(t *typ) bool { return t.IsNumeric() || t.Kind == column.Date || hasUnit(t) }

func bindDiscrete(c *call) reducer[[]byte] { return quantiles(c, false) }

// fractionsOf reads the second argument of a quantile. A negative fraction counts from the top.
func fractionsOf(c *call) (fractions []float64, asList bool) {
	if len(c.args) < 2 {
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

func quantiles(c *call, continuous bool) reducer[[]byte] {
	t := c.types[0]
	switch {
	case !continuous:
	case t.IsInteger() || t.Kind == column.Null:
		t = tDouble
	case t.Kind == column.Date:
		t = tTimestamp
	case !interpolates(t):
		refuse("%s cannot interpolate between values of %s", c.name, t)
	}
	fractions, asList := fractionsOf(c)
	if c.types[0], c.result = t, t; asList {
		c.result = column.ListOf(t)
	}
	return collect(t, func(lists *vector) *vector {
		values := quantilesOf(lists, fractions, continuous)
		if asList {
			return column.NewList(c.result, strides(lists.Len, len(fractions)), values, lists.Valid)
		}
		return values
	})
}

// quantilesOf returns, for each list in turn, its value at each fraction.
func quantilesOf(lists *vector, fractions []float64, continuous bool) *vector {
	offsets, items := lists.Offsets(), lists.Kids[0]
	checkSize(int64(lists.Len), 16*int64(len(fractions)-1))
	order, compare := column.Sequence(0, items.Len), kernel.Comparer(items, items)
	var (
		lower, upper []int32
		shares       []float64
	)
	for i := range lists.Len {
		rows := order[offsets[i]:offsets[i+1]]
		sorted := len(fractions) > 8
		if sorted {
			slices.SortFunc(rows, func(a, b int32) int { return compare(int(a), int(b)) })
		}
		nth := func(k int, downwards bool) int32 {
			if downwards {
				k = len(rows) - 1 - k
			}
			if len(rows) == 0 {
				return -1
			} else if !sorted {
				placeNth(rows, k, compare)
			}
			return rows[k]
		}
		for _, q := range fractions {
			if n := float64(len(rows)); !continuous {
				// A product such as 0.07 * 100 comes out a hair above the whole number that it means.
				lower = append(lower, nth(max(int(math.Ceil(math.Abs(q)*n*(1-0x1p-50))), 1)-1, q < 0))
			} else {
				whole, share := math.Modf((n - 1) * math.Abs(q))
				lower, shares = append(lower, nth(int(whole), q < 0)), append(shares, share)
				if upper = append(upper, lower[len(lower)-1]); share > 0 {
					upper[len(upper)-1] = nth(int(whole)+1, q < 0)
				}
			}
		}
	}
	if !continuous || len(lower) == 0 {
		return pick(items, lower)
	}
	return interpolate(pick(items, lower), pick(items, upper), shares)
}

func interpolate(lower, upper *vector, shares []float64) *vector {
	t := lower.Type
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
		// Decimals are cut towards zero, and times rounded.
		switch {
		case t.Kind != column.Decimal:
			step = math.Round(step)
		case int128.Float(a[i])+step < 0:
			step = math.Ceil(step)
		default:
			step = math.Floor(step)
		}
		whole, _ := int128.FromFloat(step)
		return int128.Add(a[i], whole)
	})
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
	slices.SortFunc(rows, func(a, b int32) int { return compare(int(a), int(b)) })
}

func bindDeviation(*call) reducer[[]byte] {
	half := []float64{0.5}
	return collect(tDouble, func(lists *vector) *vector {
		medians, values := column.Values[float64](quantilesOf(lists, half, true)), column.Values[float64](lists.Kids[0])
		groups := owners(lists.Offsets())
		distances := tabulate(len(values), func(i int) float64 { return math.Abs(values[i] - medians[groups[i]]) })
		return quantilesOf(column.NewList(lists.Type, lists.Offsets(), column.New(tDouble, distances, nil), lists.Valid), half, true)
	})
}
