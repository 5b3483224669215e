package scan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
)

const (
	// batchBytes sets the rows of a batch, going by the sizes in the footer.
	batchBytes = 64 << 20
	// leafBytes lowers them where one leaf would take more, so that its pages and levels stay in the cache. But a batch
	// keeps minLeafBytes for each of its leaves on average, which pays for their fixed costs.
	leafBytes    = 4 << 20
	minLeafBytes = 256 << 10
	// wholeGroupBytes is the most for a row group of such small leaves to be one batch. Each is then about one page,
	// which would take as much memory if it waited for the next batch.
	wholeGroupBytes = 256 << 20
	// uncachedBytes is the size of batch from which its buffers are written past the cache.
	uncachedBytes = 1 << 20
	// columnBytes is the most that one leaf of a batch may turn out to take. Past it, the batch is read again with
	// half the rows. A single row may take more.
	columnBytes = 256 << 20
	// Batches that were halved double again once they take less than this part of their limits.
	regrowDivisor = 8
	// readAheadBytes is shared among all leaves, each of which gets from smallChunk to maxLeafReadAhead.
	readAheadBytes   = 32 << 20
	maxLeafReadAhead = 1 << 20
	// entryBytes is the least memory that an entry is reckoned to take, which is that of an offset or an index.
	entryBytes = 4
)

// group reads one row group.
type group struct {
	*Reader
	meta     *format.RowGroup
	firstRow int64         // in the file
	ranges   []prune.Range // the rows that are left
	partial  bool          // pruning left out some pages

	leaves        []*leaf          // each opened by its first batch
	coalesced     []*coalescedRead // for each leaf, or nil
	order         []int            // the filter's leaves and then the others; with threads, each part largest first
	rows, maxRows int              // of the next batch, and of any
	sizes         []float64        // about what each leaf takes once decoded
	size          float64          // and all of them
	uncached      bool             // the batches are written past the cache
	marks         []mark           // where each leaf starts if it is opened again

	place         *mem.Place
	memory        *meter
	helpers       Threads           // those that may take some leaves of a batch
	frugal        bool              // the leaves are closed after each batch
	excessRereads float64           // the bytes decompressed beyond what the rows so far are worth
	rest          arrow.RecordBatch // the part of a batch that is not handed out yet
}

// newGroup returns a group that must be closed. Groups are made in the order in which they are consumed.
func (r *Reader) newGroup(part Part) *group {
	g := &group{Reader: r, meta: part.Group, firstRow: part.FirstRow, place: r.Place, helpers: r.threads}
	if g.place == nil {
		g.place = r.queue.Join()
	}
	g.memory = newMeter(g.place.NewClaim(r.ctx, "decoding a row group's pages"), r.capacity)
	return g
}

// plan finds the rows that the predicates leave, and plans how to read them. It reads no data page.
func (g *group) plan() (err error) {
	g.ranges, err = g.Where.Rows(g.Source, g.meta)
	if err != nil || len(g.ranges) == 0 {
		return g.named(err)
	}
	g.partial = g.ranges[0] != prune.Range{End: g.meta.Rows}

	n := len(g.Plan.leaves)
	g.leaves = make([]*leaf, n)
	g.coalesced = make([]*coalescedRead, n)
	g.marks = make([]mark, n)
	g.order = make([]int, n)
	g.sizes = make([]float64, n)
	for i, f := range g.Plan.leaves {
		chunk := &g.meta.Chunks[f.Column]
		width := max(entryBytes, f.Element.Width())
		g.sizes[i] = max(float64(chunk.UncompressedSize), float64(chunk.Values)*float64(width))
		g.size += g.sizes[i]
		g.order[i] = i
	}

	// The two sets are kept apart, because the others are not read at all if the filter keeps nothing.
	filterLeaves, otherLeaves := g.order[:g.Plan.filterLeaves], g.order[g.Plan.filterLeaves:]
	if !g.partial {
		g.coalesce(filterLeaves)
		g.coalesce(otherLeaves)
	}
	if g.threads != nil {
		largestFirst := func(a, b int) int { return cmp.Compare(g.sizes[b], g.sizes[a]) }
		slices.SortFunc(filterLeaves, largestFirst)
		slices.SortFunc(otherLeaves, largestFirst)
	}
	g.sizeBatches()
	return nil
}

// sizeBatches chooses the rows of a batch, and how its buffers are written.
func (g *group) sizeBatches() {
	size := float64(batchBytes)
	ofSmallLeaves := float64(minLeafBytes * len(g.sizes))
	switch {
	case !g.Plan.copiesOut:
	case g.size <= min(ofSmallLeaves, wholeGroupBytes):
		size = wholeGroupBytes
	default:
		whereLargestFits := leafBytes * g.size / slices.Max(g.sizes)
		size = min(size, max(whereLargestFits, ofSmallLeaves))
	}
	size = min(size, float64(g.capacity/batchDivisor))
	rowBytes := g.rowBytes()
	g.maxRows = int(max(1, min(float64(g.BatchRows), size/rowBytes)))
	g.rows = g.maxRows
	g.uncached = g.Plan.copiesOut && min(g.size, float64(g.rows)*rowBytes) >= uncachedBytes
}

// rowBytes returns about what a row takes once decoded.
func (g *group) rowBytes() float64 { return max(g.size, 1) / float64(g.meta.Rows) }

func (g *group) close() {
	g.dropAll()
	if g.Place == nil {
		g.place.Leave()
	}
}

// dropAll gives back all the group's memory. The next batch opens the leaves again.
func (g *group) dropAll() {
	for i := range g.leaves {
		g.closeLeaf(i)
	}
	for _, read := range g.coalesced {
		if read != nil {
			read.free()
		}
	}
	g.memory.reset()
}

func (g *group) closeLeaf(i int) {
	if c := g.leaves[i]; c != nil {
		c.closePages()
		c.dropLevels()
		c.ownCharge.release()
		g.leaves[i] = nil
	}
}

// next returns the next record, which has rows, or nil.
func (g *group) next() (rec arrow.RecordBatch, err error) {
	for g.rest == nil {
		g.rest, err = g.nextBatch()
		if errors.Is(err, mem.ErrWait) {
			g.dropAll()
			err = g.place.Wait(g.ctx)
		} else if g.rest == nil {
			return nil, err
		}
		if err != nil {
			return nil, err
		}
	}
	rec, g.rest = g.cut(g.rest)
	return rec, nil
}

// cut splits off as many rows as a record may have. rest is nil unless a frugal group has read more.
func (g *group) cut(rec arrow.RecordBatch) (first, rest arrow.RecordBatch) {
	most := int64(g.BatchRows)
	if rec.NumRows() <= most {
		return rec, nil
	}
	return arrowbuf.Slice(rec, 0, most), arrowbuf.Slice(rec, most, rec.NumRows())
}

// nextBatch returns the next batch that has rows, or nil.
func (g *group) nextBatch() (arrow.RecordBatch, error) {
	g.threads.acquire()
	defer g.threads.release()
	for len(g.ranges) > 0 {
		if err := g.ctx.Err(); err != nil {
			return nil, err
		}
		g.memory.dropBatch()
		g.memory.loaded.Store(0)
		run := &g.ranges[0]
		n := int(min(run.End-run.Start, int64(g.rows)))
		rec, err := g.batch(run.Start, n)
		if err != nil && g.relieve(err, n) {
			continue
		}
		if err != nil {
			return nil, err
		}
		run.Start += int64(n)
		if run.Start == run.End {
			g.ranges = g.ranges[1:]
		}
		if err := g.endBatch(n); err != nil {
			return nil, err
		}
		if rec != nil {
			return arrowbuf.Seal(rec), nil
		}
	}
	return nil, nil
}

// endBatch lets go of a batch of n rows, and sizes the next.
func (g *group) endBatch(n int) error {
	largest := 0
	for i, c := range g.leaves {
		if c == nil || c.data == nil {
			continue
		}
		largest = max(largest, c.size())
		g.marks[i] = c.mark
		c.data = nil
		c.suspect = false
		c.dropLevels()
		if g.frugal {
			g.closeLeaf(i)
		}
	}
	g.memory.trim()
	smallLeaves := largest < columnBytes/regrowDivisor
	smallBatch := g.memory.batch() < g.capacity/maxBatchDivisor/regrowDivisor
	if smallLeaves && smallBatch {
		g.rows = min(2*g.rows, g.maxRows)
	}
	if g.frugal {
		return g.checkRereads(n)
	}
	g.shortenBesideHugePage(n)
	return nil
}
