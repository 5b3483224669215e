package function

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/kernel"
)

// collectors are the aggregates whose state grows with their input.
func collectors() []entry {
	fractions := func(bind func(*call) reducer[[]byte]) []overload {
		return []overload{agg(bind, nil, anyType, tDouble), agg(bind, nil, anyType, column.ListOf(tDouble))}
	}
	return []entry{
		def("list, array_agg", "list(n)", "A list of the values, nulls included.", agg(func(c *call) reducer[[]byte] {
			c.result = column.ListOf(c.types[0])
			r := collect(c.types[0], func(lists *vector) *vector { return lists })
			r.nullable = 1
			return r
		}, nil, anyType).with(ordered)),
		def("string_agg, group_concat, listagg", "string_agg(s, '-')", "Joins the values with a separator, by default a comma.",
			agg(bindStringAgg, tText, anyType, tText).with(ordered).upTo(1)...),
		def("median", "median(n)", "The middle value, or the mean of the middle two where that has a meaning.",
			agg(func(c *call) reducer[[]byte] {
				return quantiles(c, interpolates(c.types[0]))
			}, nil, anyType)),
		def("quantile_cont", "quantile_cont(n, [0.25, 0.75])",
			"The value at a fraction, or a list of them, between its neighbours.",
			fractions(func(c *call) reducer[[]byte] { return quantiles(c, true) })...),
		def("quantile_disc, quantile", "quantile_disc(n, 0.75)", "The first value at or past a fraction, or a list of them.",
			fractions(bindDiscrete)...),
		def("approx_quantile, reservoir_quantile", "approx_quantile(n, 1)", "The same as quantile_disc, so it is exact.",
			fractions(bindDiscrete)...),
		def("mad", "mad(n)", "The median distance from the median, as a DOUBLE.", agg(bindDeviation, tDouble, tDouble)),
		def("mode", "mode(s)", "The most frequent value; the earliest, among equals.",
			agg(bindMode, nil, anyType).with(ordered)),
		def("approx_top_k", "approx_top_k(s, 1)", "A list of the k most frequent values. It is exact.",
			agg(bindFrequent, nil, anyType, tInt64)),
		def("histogram", "histogram(s)", "A map from each value to its count.", agg(bindHistogram, nil, anyType)),
		def("entropy", "entropy(n)", "The Shannon entropy, in bits.", agg(func(*call) reducer[tally] {
			return tallies(results(tDouble, func(s *tally) (bits float64, _ bool) {
				for _, e := range s.entries {
					share := float64(e.count) / float64(s.rows)
					bits += share * math.Log2(1/share)
				}
				return bits, true
			}))
		}, tDouble, anyType)),
		def("approx_count_distinct", "approx_count_distinct(s)",
			"An estimate of the number of distinct values, within about 2%.",
			agg(bindSketch, tInt64, anyType)),
	}
}

// collect keeps every value. finish is given a list for each group, which is null if the group has none.
func collect(t *typ, finish func(lists *vector) *vector) reducer[[]byte] {
	lists := built(column.ListOf(t), func(b *column.Builder, s *[]byte) {
		for rest := *s; len(rest) > 0; {
			rest = readValue(b.Kid(0), t, rest)
		}
		endRow(b, len(*s) > 0)
	})
	return reducer[[]byte]{
		update: func(a *accumulator[[]byte], groups []int32, args []*vector) {
			for i, g := range groups {
				keep(&a.heap, &a.states[g], appendValue(roomy(a.states[g]), args[0], i))
			}
		},
		merge:  func(a *accumulator[[]byte], into, from *[]byte) { keep(&a.heap, into, append(*into, *from...)) },
		result: func(states [][]byte) *vector { return finish(lists(states)) },
	}
}

// roomy doubles a large buffer that is nearly full, where append would grow it by a quarter.
func roomy(b []byte) []byte {
	if len(b) > 1<<10 && len(b) < 1<<24 && cap(b)-len(b) < 32 {
		return slices.Grow(b, len(b))
	}
	return b
}

// bindStringAgg keeps a separator in front of every value, and drops the first at the end.
func bindStringAgg(c *call) reducer[maybe[[]byte]] {
	c.types[0] = tText
	separator := option(c, 1, ",")
	return reducer[maybe[[]byte]]{
		update: func(a *accumulator[maybe[[]byte]], groups []int32, args []*vector) {
			checkSize(int64(len(groups)), int64(len(separator)))
			for i, g := range groups {
				s := &a.states[g]
				keep(&a.heap, &s.value, append(append(roomy(s.value), separator...), args[0].Bytes(i)...))
				s.seen = true
			}
		},
		merge: func(a *accumulator[maybe[[]byte]], into, from *maybe[[]byte]) {
			keep(&a.heap, &into.value, append(into.value, from.value...))
			into.seen = into.seen || from.seen
		},
		result: built(tText, func(b *column.Builder, s *maybe[[]byte]) {
			if s.seen {
				b.AppendBytes(s.value[len(separator):])
			} else {
				b.AppendNull()
			}
		}),
	}
}

// tally counts each distinct value, in the order met.
type tally struct {
	index   map[string]int
	entries []tallied
	rows    uint64
}

type tallied struct {
	key   string
	value []byte
	count uint64
}

func tallies(result func([]tally) *vector) reducer[tally] {
	const overhead = 128 // of an entry and its slot in the map
	add := func(heap *int64, s *tally, e tallied) {
		if s.index == nil {
			s.index, *heap = map[string]int{}, *heap+2*overhead
		}
		s.index[e.key], s.entries = len(s.entries), append(s.entries, e)
		*heap += int64(len(e.key) + cap(e.value) + overhead)
	}
	return reducer[tally]{
		update: func(a *accumulator[tally], groups []int32, args []*vector) {
			var key []byte
			for i, g := range groups {
				s := &a.states[g]
				key = kernel.AppendKey(key[:0], args[0], i)
				if at, ok := s.index[string(key)]; ok {
					s.entries[at].count++
				} else {
					add(&a.heap, s, tallied{string(key), appendValue(nil, args[0], i), 1})
				}
				s.rows++
			}
		},
		merge: func(a *accumulator[tally], into, from *tally) {
			into.rows += from.rows
			for _, e := range from.entries {
				if at, ok := into.index[e.key]; ok {
					into.entries[at].count += e.count
				} else {
					add(&a.heap, into, e)
				}
			}
		},
		result: result,
	}
}

func bindMode(c *call) reducer[tally] {
	t := c.types[0]
	c.result = t
	return tallies(built(t, func(b *column.Builder, s *tally) {
		var best tallied
		for _, e := range s.entries {
			if e.count > best.count {
				best = e
			}
		}
		readValue(b, t, best.value)
	}))
}

func bindFrequent(c *call) reducer[tally] {
	t, k := c.types[0], option(c, 1, int64(1))
	if c.result = column.ListOf(t); k < 1 {
		refuse("approx_top_k needs a k above zero")
	}
	return tallies(built(c.result, func(b *column.Builder, s *tally) {
		entries := slices.SortedFunc(slices.Values(s.entries), func(a, b tallied) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
		})
		for _, e := range entries[:min(int64(len(entries)), k)] {
			readValue(b.Kid(0), t, e.value)
		}
		endRow(b, s.rows > 0)
	}))
}

func bindHistogram(c *call) reducer[tally] {
	t := c.types[0]
	c.result = column.MapOf(t, tUint64)
	return tallies(built(c.result, func(b *column.Builder, s *tally) {
		for _, key := range slices.Sorted(maps.Keys(s.index)) {
			e := s.entries[s.index[key]]
			readValue(b.Kid(0).Kid(0), t, e.value)
			column.Append(b.Kid(0).Kid(1), e.count)
			b.Kid(0).EndRow()
		}
		endRow(b, s.rows > 0)
	}))
}
