package scan

import (
	"math"
	"runtime"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// A page is huge if it takes much of the query's memory. That is common under a small limit, since DuckDB writes pages
// of 100 MB, and pyarrow puts 1,024 values of any length in one. This file lets a leaf get by with one such page at a
// time, which it decompresses once:
//
//   - Its stored bytes go once it is decompressed. If it is not compressed, they become the page.
//   - Strings are copied out of the page, so that neither the batch nor its consumer keeps the page alive.
//   - A huge dictionary is dropped where the writer gave up on it.
//   - Batches are short, so that there is room for the next page's stored bytes.
//   - A group whose other leaves are small does not turn frugal, which would free nothing that it can do without.

// These divide the query's capacity.
const (
	hugePageDivisor    = 8  // a page is huge if it takes more than this part
	shortBatchDivisor  = 16 // beside one, a batch should take this part
	otherLeavesDivisor = 4  // the other leaves are small if their whole chunks take no more than this
)

func (m *meter) isHuge(pageBytes int) bool { return int64(pageBytes) > m.capacity/hugePageDivisor }

// maxShortBatch bounds the batches beside a huge page, since their consumer holds several that nobody counts.
const maxShortBatch = 16 << 20

// minCollectedPage is the size of page from which a collection is worth its time.
const minCollectedPage = 32 << 20

// collectFor runs the collector before a huge page is read, and after its stored bytes are dropped. What comes next can
// then take the place of the last page, or of those bytes.
func (m *meter) collectFor(pageBytes int) {
	if m.isHuge(pageBytes) && pageBytes >= minCollectedPage {
		runtime.GC()
	}
}

// canGiveUpWindow reports whether the window holds a huge page, and is neither borrowed nor bound for the pool.
func (c *leaf) canGiveUpWindow(pageBytes int) bool {
	return c.memory.isHuge(pageBytes) && pageBytes > pool.Largest && c.lender == nil
}

// giveUpWindow makes the window the buffer of the page that it holds, which saves a copy.
func (c *leaf) giveUpWindow(pageBytes int) error {
	pool.Put(c.buffer)
	c.buffer = c.window
	c.window = nil
	c.windowCharge.release()
	if err := c.chargePage(&c.bufferCharge, format.Uncompressed, nil, pageBytes); err != nil {
		return err
	}
	return c.bufferCharge.set(cap(c.buffer))
}

// hasOneHugeLeaf reports whether the group has met a huge page, and all its leaves but one are small.
func (g *group) hasOneHugeLeaf() bool {
	return g.memory.metHugePage.Load() && g.size-slices.Max(g.sizes) <= float64(g.capacity/otherLeavesDivisor)
}

// shortenBesideHugePage gives the next batch fewer rows if the last one, of n rows, left little room for a huge page.
func (g *group) shortenBesideHugePage(n int) {
	wanted := min(g.capacity/shortBatchDivisor, maxShortBatch)
	if size := g.memory.batch(); g.memory.metHugePage.Load() && size > wanted {
		g.rows = max(int(float64(n)*float64(wanted)/float64(size)), 1)
	}
}

// isWorthCopying reports whether to copy values out of the current page. A value that is most of the page is not
// copied. The batch then keeps the page alive, so the values after it are not copied either.
func (t *text) isWorthCopying(page []byte, spans []plain.Span) bool {
	if t.expands || !t.memory.isHuge(len(page)) || t.batchUsesPage() {
		return false
	}
	fillsPage := func(s plain.Span) bool { return !pinsTooMuch(len(page), int(s.Len)) }
	return !slices.ContainsFunc(spans, fillsPage)
}

// copyOut moves the newest spans from a page to a segment of their own.
func (t *text) copyOut(page []byte, spans []plain.Span) error {
	size := spansSize(spans)
	if size > math.MaxInt32 { // repeats of a dictionary's values can add up to more than a view can address
		return errTooBig
	}
	if err := t.hold(size, true); err != nil {
		return err
	}
	data := mem.Raw[byte](size + pool.Slack)[:0]
	for i, s := range spans {
		spans[i].Start = uint32(len(data))
		data = append(data, page[s.Start:][:s.Len]...)
	}
	t.addSegment(data, &store{charge: charge{meter: t.memory}})
	return nil
}

// leaveHugeDictionary drops a huge dictionary before a page that does not use it, since writers seldom go back to
// their dictionary. If a later page does use it, the leaf loads it a second time and keeps it.
func (c *leaf) leaveHugeDictionary() error {
	t, isText := c.values.(*text)
	if !isText || c.hadDictionary || !c.memory.isHuge(len(t.dict.data)) {
		return nil
	}
	if len(t.pending) > 0 {
		spans := t.extendSpans(len(t.pending))
		gatherAs(spans, t.dict.spans, t.pending, 0)
		t.pending = t.pending[:0]
		t.suspect = t.suspect || t.dict.suspect
		if err := t.copyOut(t.dict.data, spans); err != nil {
			return err
		}
	}
	t.dropDictionary()
	c.hasDictionary = false
	c.hadDictionary = true
	return nil
}
