package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/dict"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// Adding a new string to a dictionary takes many times as long as copying it. So if a chunk's first values all differ,
// the rest of that page is only copied, and a sample decides whether it is looked up after all. The sample gives the
// same answer for a page of ids as for one of plain values, so deferring has no effect on the file.

// trialValues is how many values must all differ.
const trialValues = 128

// completesTrial reports whether v has the last of the values that decide whether to defer.
func (b *byteArrays) completesTrial(c *Column, v shred.Values) bool {
	mayGiveUp := b.looksUp(c) && !c.decided && !c.leaf.Categorical && !c.leaf.Ordered
	missing := trialValues - len(c.page.ids)
	return mayGiveUp && 0 < missing && missing <= v.N && v.Type.ID() != arrow.DICTIONARY
}

// deferFromStart skips the trial for a column that looks up late. A dictionary takes several times the memory of its
// strings, and among thousands of columns only those whose page is ending should have one on trial.
func (b *byteArrays) deferFromStart(c *Column) {
	startsChunk := c.page.rows == 0 && len(c.chunk.pages) == 0
	if c.LooksUpLate && startsChunk && c.indexing && !c.leaf.Categorical && !c.leaf.Ordered {
		b.deferred = true
	}
}

// deferIfDistinct turns the page into plain values, if none of them has come twice.
func (b *byteArrays) deferIfDistinct(c *Column) {
	if b.dict.Len() < len(c.page.ids) {
		return
	}
	b.revert(c)
	pool.Put(b.take())
	c.page.ids = c.page.ids[:0]
	b.deferred = true
}

func (b *byteArrays) looksDistinct(c *Column, pages float64) bool {
	// However long the chunk, a dictionary of many more strings than this would be given up.
	const mostEntries = 1 << 18
	st := &c.page
	chunkValues := min(float64(st.values)*pages, mostEntries)
	if !b.deferred {
		return dict.LooksUnique(st.values, b.dict.Len(), chunkValues, func(i int) uint64 { return uint64(st.ids[i]) })
	}
	rest := st.plain
	next := 0
	return dict.LooksUnique(st.values, st.values, chunkValues, func(i int) uint64 {
		var value []byte
		for ; next <= i; next++ {
			value, rest = nextValue(rest, c.leaf.Width)
		}
		return xxhash.Sum64(value)
	})
}

// index looks up the values of a page that was deferred. Those of any other have their ids already.
func (b *byteArrays) index(c *Column, _ *page) {
	if !b.deferred {
		return
	}
	st := &c.page
	// The page is read as an array of strings, in which every other slot holds a length and is not picked.
	offsets := pool.Get[int64](2 * st.values)
	defer pool.Put(offsets)
	picked := pool.Get[int](st.values)
	defer pool.Put(picked)
	rest := st.plain
	for i := range picked {
		var value []byte
		value, rest = nextValue(rest, c.leaf.Width)
		end := len(st.plain) - len(rest)
		offsets[2*i], offsets[2*i+1] = int64(end-len(value)), int64(end)
		picked[i] = 2 * i
	}
	dict.EncodeOffsets(&b.dict, pool.Extend(&st.ids, st.values), offsets, st.plain, shred.Slots{N: st.values, Pos: picked})
	st.plain = st.plain[:0]
	b.deferred = false
}
