package chunk

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// bound finds the page's bounds among dictionary entries, rather than among values.
// It keeps the dictionary's few least and greatest entries, and takes the first of each that the page uses.
func (b *byteArrays) bound(c *Column, p *page, s *Scratch, only bool) {
	if c.leaf.Order == layout.Unordered {
		return
	}
	kept := keptExtremes
	if only {
		kept = 1 // The page uses every entry, unless the dictionary is ordered.
	}
	var seen []byte
	var bounds [2][]byte
	// The greatest entry is the least in reverse order.
	for end, sign := range [2]int{1, -1} {
		order := func(x, y uint32) int { return sign * compare(c.leaf, b.dict.Value(x), b.dict.Value(y)) }
		b.extremes[end] = keepLeast(b.extremes[end], b.ranked, b.dict.Len(), kept, order)
		id := b.extremes[end][0]
		if !slices.Contains(c.page.ids, id) {
			if seen == nil {
				seen = mark(pool.Resize(&s.marks, b.dict.Len()), c.page.ids)
			}
			id = leastSeen(b.extremes[end], seen, c.page.ids[0], order)
		}
		bounds[end] = b.dict.Value(id)
	}
	b.ranked = b.dict.Len()
	p.setBounds(bounds[0], bounds[1])
}

// keptExtremes is so many that most pages use one of them.
const keptExtremes = 64

// keepLeast merges the ids from lo to hi into a sorted list of the least, and keeps so many.
func keepLeast(least []uint32, lo, hi, kept int, order func(x, y uint32) int) []uint32 {
	// In sorted input the extremes are at either end, and every id would enter the list if met in the wrong order.
	id, step := lo, 1
	if lo < hi && order(uint32(hi-1), uint32(lo)) < 0 {
		id, step = hi-1, -1
	}
	for ; lo <= id && id < hi; id += step {
		if len(least) < kept || order(uint32(id), least[kept-1]) < 0 {
			at, _ := slices.BinarySearchFunc(least, uint32(id), order)
			least = slices.Insert(least[:min(len(least), kept-1)], at, uint32(id))
		}
	}
	return least
}

// mark sets seen to 1 at each of the ids, and to 0 elsewhere.
func mark(seen []byte, ids []uint32) []byte {
	clear(seen)
	for _, id := range ids {
		seen[id] = 1
	}
	return seen
}

// leastSeen returns the least marked id, given the least of all ids and one that is marked.
func leastSeen(least []uint32, seen []byte, best uint32, order func(x, y uint32) int) uint32 {
	if i := slices.IndexFunc(least, func(id uint32) bool { return seen[id] != 0 }); i >= 0 {
		return least[i]
	}
	for id, marked := range seen {
		if marked != 0 && order(uint32(id), best) < 0 {
			best = uint32(id)
		}
	}
	return best
}
