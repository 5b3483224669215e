package function

import (
	"cmp"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// collectors are the aggregates whose state grows with their input.
func collectors() []entry {
	fractions := func(bind func(*call) reducer[pile]) []overload {
		return []overload{agg(bind, nil, anyType, tDouble), agg(bind, nil, anyType, column.ListOf(tDouble))}
	}
	return []entry{
		def("list, array_agg", "list(n)", "A list of the values, nulls included.", agg(func(c *call) reducer[pile] {
			c.result = column.ListOf(c.types[0])
			r := collect(c.env, c.types[0], func(lists *vector) *vector { return lists })
			r.nullable = 1
			return r
		}, nil, anyType).with(ordered)),
		def("string_agg, group_concat, listagg", "string_agg(s, '-')", "Joins the values with a separator, by default a comma.",
			agg(bindStringAgg, tText, anyType, tText).with(ordered).upTo(1)...),
		def("median", "median(n)", "The middle value, or the mean of the middle two where that has a meaning.",
			agg(func(c *call) reducer[pile] {
				return quantiles(c, interpolates(c.types[0]))
			}, nil, anyType)),
		def("quantile_cont", "quantile_cont(n, [0.25, 0.75])",
			"The value at a fraction, or a list of them, between its neighbours.",
			fractions(func(c *call) reducer[pile] { return quantiles(c, true) })...),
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
		def("entropy", "entropy(n)", "The Shannon entropy, in bits.", agg(func(c *call) reducer[tally] {
			return tallies(c.env, results(tDouble, func(s *tally) (bits float64, _ bool) {
				p := pulse{env: c.env}
				for _, e := range s.all {
					p.beat()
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
func collect(env *Env, t *typ, finish func(lists *vector) *vector) reducer[pile] {
	return reducer[pile]{
		update: func(a *accumulator[pile], groups []int32, args []*vector) {
			for i, g := range groups {
				s := &a.states[g]
				s.add(&a.heap, 1, appendValue(s.room(), args[0], i))
			}
		},
		merge: mergePiles,
		result: func(states []pile) *vector {
			offsets, valid, total := make([]int32, len(states)+1), column.NewBitmap(len(states)), 0
			for i, s := range states {
				if total += s.count; total > math.MaxInt32 {
					refuse("an aggregate cannot collect more than %d values", math.MaxInt32)
				}
				offsets[i+1] = int32(total)
				valid.Put(i, s.count > 0)
			}
			items, p := column.NewBuilder(t, total), pulse{env: env}
			for i := range states {
				states[i].each(func(rest []byte) {
					for ; len(rest) > 0; p.beat() {
						rest = readValue(items, t, rest)
					}
				})
			}
			if valid.Count(len(states)) == len(states) {
				valid = nil
			}
			return finish(column.NewList(column.ListOf(t), offsets, items.Finish(), valid))
		},
	}
}

// bindStringAgg keeps a separator in front of every value, and drops the first at the end.
func bindStringAgg(c *call) reducer[pile] {
	c.types[0] = tText
	separator := option(c, 1, ",")
	return reducer[pile]{
		update: func(a *accumulator[pile], groups []int32, args []*vector) {
			checkSize(int64(len(groups)), int64(len(separator)))
			for i, g := range groups {
				s := &a.states[g]
				s.add(&a.heap, 1, append(append(s.room(), separator...), args[0].Bytes(i)...))
			}
		},
		merge: mergePiles,
		result: built(tText, func(b *column.Builder, s *pile) {
			if s.count > 0 {
				b.AppendBytes(s.joined(c.env)[len(separator):])
			} else {
				b.AppendNull()
			}
		}),
	}
}

// tally counts each distinct value, in the order met.
type tally struct {
	index map[string]int
	pages [][]tallied // of tallyPage entries, since growing one long slice is a step that cannot be cancelled
	rows  uint64
}

const tallyPage = 1 << 12

func (s *tally) at(i int) *tallied { return &s.pages[i/tallyPage][i%tallyPage] }

func (s *tally) all(yield func(int, *tallied) bool) {
	for i := 0; i < len(s.index) && yield(i, s.at(i)); i++ {
	}
}

// sorted returns the numbers of the entries in an order.
func (s *tally) sorted(env *Env, compare func(a, b *tallied) int) []int32 {
	order := column.Sequence(0, len(s.index))
	sortRows(order, polled(env, func(i, j int) int { return compare(s.at(i), s.at(j)) }))
	return order
}

type tallied struct {
	key   string
	value []byte
	count uint64
}

func tallies(env *Env, result func([]tally) *vector) reducer[tally] {
	const overhead = 128 // of an entry and its slot in the map
	add := func(heap *int64, s *tally, e tallied) {
		if s.index == nil {
			s.index, *heap = map[string]int{}, *heap+2*overhead
		}
		n := len(s.index)
		if n%tallyPage == 0 {
			s.pages = append(s.pages, nil)
		}
		s.index[e.key], s.pages[n/tallyPage] = n, append(s.pages[n/tallyPage], e)
		*heap += int64(len(e.key) + cap(e.value) + overhead)
	}
	return reducer[tally]{
		update: func(a *accumulator[tally], groups []int32, args []*vector) {
			var key []byte
			for i, g := range groups {
				s := &a.states[g]
				key = kernel.AppendKey(key[:0], args[0], i)
				if at, ok := s.index[string(key)]; ok {
					s.at(at).count++
				} else {
					add(&a.heap, s, tallied{string(key), appendValue(nil, args[0], i), 1})
				}
				s.rows++
			}
		},
		merge: func(a *accumulator[tally], into, from *tally) {
			into.rows += from.rows
			p := pulse{env: env}
			for _, e := range from.all {
				p.beat()
				if at, ok := into.index[e.key]; ok {
					into.at(at).count += e.count
				} else {
					add(&a.heap, into, *e)
				}
			}
		},
		result: result,
	}
}

func bindMode(c *call) reducer[tally] {
	t := c.types[0]
	c.result = t
	return tallies(c.env, built(t, func(b *column.Builder, s *tally) {
		var best tallied
		for _, e := range s.all {
			if e.count > best.count {
				best = *e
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
	return tallies(c.env, built(c.result, func(b *column.Builder, s *tally) {
		order, p := s.sorted(c.env, func(a, b *tallied) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
		}), pulse{env: c.env}
		for _, i := range order[:min(int64(len(order)), k)] {
			p.beat()
			readValue(b.Kid(0), t, s.at(int(i)).value)
		}
		endRow(b, s.rows > 0)
	}))
}

func bindHistogram(c *call) reducer[tally] {
	t := c.types[0]
	c.result = column.MapOf(t, tUint64)
	return tallies(c.env, built(c.result, func(b *column.Builder, s *tally) {
		p := pulse{env: c.env}
		for _, i := range s.sorted(c.env, func(a, b *tallied) int { return cmp.Compare(a.key, b.key) }) {
			p.beat()
			e := s.at(int(i))
			readValue(b.Kid(0).Kid(0), t, e.value)
			column.Append(b.Kid(0).Kid(1), e.count)
			b.Kid(0).EndRow()
		}
		endRow(b, s.rows > 0)
	}))
}
