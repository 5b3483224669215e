package function

import (
	"cmp"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// tally counts each distinct value, in the order met.
type tally struct {
	index map[string]int // from a value's key to the number of its entry
	pages [][]tallyEntry // The entries are paged, since growing one long slice is a step that cannot be cancelled.
	rows  uint64
}

// tallyPage is the number of entries in a page.
const tallyPage = 1 << 12

func (s *tally) at(i int) *tallyEntry { return &s.pages[i/tallyPage][i%tallyPage] }

// all iterates over the entries in the order met.
func (s *tally) all(yield func(int, *tallyEntry) bool) {
	for i := range len(s.index) {
		if !yield(i, s.at(i)) {
			return
		}
	}
}

// sorted returns the numbers of the entries in an order.
func (s *tally) sorted(env *Env, compare func(a, b *tallyEntry) int) []int32 {
	order := column.Sequence(0, len(s.index))
	sortRows(order, polled(env, func(i, j int) int { return compare(s.at(i), s.at(j)) }))
	return order
}

// tallyEntry is one distinct value.
type tallyEntry struct {
	key   string // compares as the value does
	value []byte // as appendValue writes it
	count uint64
}

// add appends an entry for a value that the tally does not have yet.
func (s *tally) add(heap *int64, e tallyEntry) {
	const overhead = 128 // of an entry and its slot in the map
	if s.index == nil {
		s.index = map[string]int{}
		*heap += 2 * overhead
	}
	n := len(s.index)
	if n%tallyPage == 0 {
		s.pages = append(s.pages, nil)
	}
	s.index[e.key] = n
	s.pages[n/tallyPage] = append(s.pages[n/tallyPage], e)
	*heap += int64(len(e.key) + cap(e.value) + overhead)
}

// tallies is the reducer of the aggregates that need the count of each distinct value.
func tallies(env *Env, result func([]tally) *vector) reducer[tally] {
	return reducer[tally]{
		update: func(a *accumulator[tally], groups []int32, args []*vector) {
			var key []byte
			for i, g := range groups {
				s := &a.states[g]
				key = kernel.AppendKey(key[:0], args[0], i)
				if at, ok := s.index[string(key)]; ok {
					s.at(at).count++
				} else {
					s.add(&a.heap, tallyEntry{key: string(key), value: appendValue(nil, args[0], i), count: 1})
				}
				s.rows++
			}
		},
		merge: func(a *accumulator[tally], into, from *tally) {
			into.rows += from.rows
			p := poller{env: env}
			for _, e := range from.all {
				p.step()
				if at, ok := into.index[e.key]; ok {
					into.at(at).count += e.count
				} else {
					into.add(&a.heap, *e)
				}
			}
		},
		result: result,
	}
}

func bindMode(c *call) reducer[tally] {
	t := c.types[0]
	c.result = t
	return tallies(c.env, builtResults(t, func(b *column.Builder, s *tally) {
		var best tallyEntry
		for _, e := range s.all {
			if e.count > best.count {
				best = *e
			}
		}
		readValue(b, t, best.value)
	}))
}

func bindFrequent(c *call) reducer[tally] {
	t := c.types[0]
	k := option(c, 1, int64(1))
	c.result = column.ListOf(t)
	if k < 1 {
		refuse("approx_top_k needs a k above zero")
	}
	return tallies(c.env, builtResults(c.result, func(b *column.Builder, s *tally) {
		order := s.sorted(c.env, func(a, b *tallyEntry) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.key, b.key))
		})
		p := poller{env: c.env}
		for _, i := range order[:min(int64(len(order)), k)] {
			p.step()
			readValue(b.Kid(0), t, s.at(int(i)).value)
		}
		endRow(b, s.rows > 0)
	}))
}

func bindHistogram(c *call) reducer[tally] {
	t := c.types[0]
	c.result = column.MapOf(t, tUint64)
	return tallies(c.env, builtResults(c.result, func(b *column.Builder, s *tally) {
		p := poller{env: c.env}
		entries := b.Kid(0)
		order := s.sorted(c.env, func(a, b *tallyEntry) int { return cmp.Compare(a.key, b.key) })
		for _, i := range order {
			p.step()
			e := s.at(int(i))
			readValue(entries.Kid(0), t, e.value)
			column.Append(entries.Kid(1), e.count)
			entries.EndRow()
		}
		endRow(b, s.rows > 0)
	}))
}

func bindEntropy(c *call) reducer[tally] {
	return tallies(c.env, results(tDouble, func(s *tally) (bits float64, _ bool) {
		p := poller{env: c.env}
		for _, e := range s.all {
			p.step()
			share := float64(e.count) / float64(s.rows)
			bits += share * math.Log2(1/share)
		}
		return bits, true
	}))
}
