package scan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/seams"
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
	// regrowBytes is the size of leaf below which batches that were halved double again.
	regrowBytes = columnBytes / 8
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
}

// openGroup finds the rows that the predicates leave, and plans how to read them. It reads no data page.
func (r *Reader) openGroup(part Part) (*group, error) {
	g := &group{Reader: r, meta: part.Group, firstRow: part.FirstRow}
	var err error
	g.ranges, err = r.Where.Rows(r.Source, g.meta)
	if err != nil || len(g.ranges) == 0 {
		return g, r.named(err)
	}
	g.partial = g.ranges[0] != prune.Range{End: g.meta.Rows}

	n := len(r.Plan.leaves)
	g.leaves = make([]*leaf, n)
	g.coalesced = make([]*coalescedRead, n)
	g.order = make([]int, n)
	g.sizes = make([]float64, n)
	for i, f := range r.Plan.leaves {
		chunk := &g.meta.Chunks[f.Column]
		width := max(entryBytes, f.Element.Width())
		g.sizes[i] = max(float64(chunk.UncompressedSize), float64(chunk.Values)*float64(width))
		g.size += g.sizes[i]
		g.order[i] = i
	}

	// The two sets are kept apart, because the others are not read at all if the filter keeps nothing.
	filterLeaves, otherLeaves := g.order[:r.Plan.filterLeaves], g.order[r.Plan.filterLeaves:]
	if !g.partial {
		g.coalesce(filterLeaves)
		g.coalesce(otherLeaves)
	}
	if r.threads != nil {
		largestFirst := func(a, b int) int { return cmp.Compare(g.sizes[b], g.sizes[a]) }
		slices.SortFunc(filterLeaves, largestFirst)
		slices.SortFunc(otherLeaves, largestFirst)
	}
	g.sizeBatches()
	return g, nil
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
	rowBytes := max(g.size, 1) / float64(g.meta.Rows)
	g.maxRows = int(max(1, min(float64(g.BatchRows), size/rowBytes)))
	g.rows = g.maxRows
	g.uncached = g.Plan.copiesOut && min(g.size, float64(g.rows)*rowBytes) >= uncachedBytes
}

func (g *group) close() {
	g.closeLeaves()
	for _, read := range g.coalesced {
		if read != nil {
			pool.Free(&read.data)
		}
	}
}

func (g *group) closeLeaves() {
	for i, c := range g.leaves {
		if c != nil {
			c.closePages()
			c.dropLevels()
			g.leaves[i] = nil
		}
	}
}

// next returns the next batch that has rows, or nil.
func (g *group) next() (arrow.RecordBatch, error) {
	g.threads.acquire()
	defer g.threads.release()
	for len(g.ranges) > 0 {
		if err := g.ctx.Err(); err != nil {
			return nil, err
		}
		run := &g.ranges[0]
		n := int(min(run.End-run.Start, int64(g.rows)))
		rec, err := g.batch(run.Start, n)
		if errors.Is(err, errTooBig) && n > 1 {
			g.closeLeaves()
			g.rows = n / 2
			continue
		}
		if err != nil {
			return nil, err
		}
		run.Start += int64(n)
		if run.Start == run.End {
			g.ranges = g.ranges[1:]
		}
		if g.endBatch() < regrowBytes {
			g.rows = min(2*g.rows, g.maxRows)
		}
		if rec != nil {
			return arrowbuf.Seal(rec), nil
		}
	}
	return nil, nil
}

// endBatch lets go of the batch, and returns about how many bytes its largest leaf took.
func (g *group) endBatch() (largest int) {
	for _, c := range g.leaves {
		if c == nil || c.data == nil {
			continue
		}
		size := entryBytes * c.entries
		for i := range c.data.Buffers() {
			size += len(arrowbuf.Bytes(c.data, i))
		}
		largest = max(largest, size)
		c.data = nil
		c.suspect = false
		c.dropLevels()
	}
	return largest
}

// batch reads n rows from first on. It returns nil if the filter keeps none.
func (g *group) batch(first int64, n int) (arrow.RecordBatch, error) {
	p := g.Plan
	sel := everything
	var filterInput []*array.Data
	if p.keep != nil {
		var err error
		filterInput, sel, err = g.runFilter(first, n)
		if err != nil || len(sel.at) == 0 {
			return nil, err
		}
	}
	if err := g.readLeaves(g.order[p.filterLeaves:], first, n, sel); err != nil {
		return nil, err
	}
	columns := make([]*array.Data, len(p.outputs))
	for i, o := range p.outputs {
		var err error
		switch {
		case o.discard:
			columns[i] = nullData(sel.count(n))
		case o.field != nil:
			columns[i], err = g.column(o.field)
		case sel.all:
			columns[i] = filterInput[o.filterInput]
		default:
			columns[i] = take(filterInput[o.filterInput], sel.at)
		}
		if err != nil {
			return nil, err
		}
	}
	rec := record(p.schema, columns, sel.count(n))
	return rec, g.check(g.leaves[p.filterLeaves:], rec, first, sel)
}

// runFilter decodes the filter's columns for n rows from first on. It returns them, and the rows that the filter keeps.
func (g *group) runFilter(first int64, n int) (columns []*array.Data, kept selection, err error) {
	p := g.Plan
	if err := g.readLeaves(g.order[:p.filterLeaves], first, n, everything); err != nil {
		return nil, kept, err
	}
	columns = make([]*array.Data, len(p.filterFields))
	for i, f := range p.filterFields {
		columns[i], err = g.column(f)
		if err != nil {
			return nil, kept, err
		}
	}
	rec := record(p.filterSchema, columns, n)
	if err := g.check(g.leaves[:p.filterLeaves], rec, first, everything); err != nil {
		return nil, kept, err
	}
	rows, err := p.keep(arrowbuf.Seal(rec))
	if err != nil {
		return nil, kept, err
	}
	if !ascending(rows, n) {
		return nil, kept, errs.New(errs.Invalid, "the row filter must return ascending positions below %d", n)
	}
	return columns, selection{at: rows, all: len(rows) == n}, nil
}

// ascending reports whether the rows rise strictly, from 0 or more to less than n.
func ascending(rows []int32, n int) bool {
	last := int32(-1)
	for _, row := range rows {
		if row <= last {
			return false
		}
		last = row
	}
	return int(last) < n
}

// readLeaves has some leaves decode the selected ones of n rows from first on.
func (g *group) readLeaves(which []int, first int64, n int, sel selection) error {
	limit := columnBytes
	if n == 1 {
		limit = math.MaxInt32
	}
	return g.threads.inParallel(len(which), func(s *scratch, task int) error {
		if err := g.ctx.Err(); err != nil {
			return err
		}
		i := which[task]
		if err := g.readLeaf(s, i, first, n, sel, limit); err != nil {
			return g.inColumn(strings.Join(g.Plan.leaves[i].Path(), "."), err)
		}
		return nil
	})
}

// open starts on the chunk of leaf i. If pages are to be skipped, it reads their locations.
func (g *group) open(i int) error {
	ahead := min(max(readAheadBytes/len(g.leaves), smallChunk), maxLeafReadAhead)
	c, err := openLeaf(g.Plan.leaves[i], g.Source, g.meta, int64(ahead))
	if err != nil {
		return err
	}
	g.leaves[i] = c
	c.uncached = g.uncached
	readsAll := !g.partial && g.Plan.keep == nil
	outlastsOthers := g.sizes[i]*float64(cap(g.threads)+1) > g.size
	if readsAll && outlastsOthers {
		c.ahead = &pagesAhead{threads: g.threads, waiting: make(chan *aheadPage, maxAheadPages)}
	}
	switch {
	case g.partial:
		c.locations, err = format.ReadOffsetIndex(g.Source, c.chunk, g.meta.Rows)
		if errs.KindOf(err) == errs.Data { // without the damaged index, the pages can still be read one after another
			c.locations, err = nil, nil
		}
	case g.coalesced[i] != nil:
		err = g.coalesced[i].lend(&c.pages)
	}
	return err
}

func (g *group) readLeaf(s *scratch, i int, first int64, n int, sel selection, limit int) error {
	if g.leaves[i] == nil {
		if err := g.open(i); err != nil {
			return err
		}
	}
	c := g.leaves[i]
	end := g.ranges[0].End
	if c.locations != nil { // read no further ahead than the last page of this range
		last := c.locations[c.locationOf(end-1)]
		c.until = last.Offset + last.Length
	}
	err := c.read(s, first, n, sel, limit)
	if len(g.ranges) == 1 && first+int64(n) == end {
		c.closePages() // the next leaf can use the same memory while it is in the cache
	}
	return err
}

func (g *group) column(f *field) (*array.Data, error) {
	data, err := assemble(f, g.leaves)
	if err != nil {
		return nil, g.inColumn(f.Name, err)
	}
	return data, nil
}

func (g *group) inColumn(name string, err error) error {
	return g.named(errs.Default(errs.Invalid, fmt.Errorf("column %q: %w", name, err)))
}

// check validates a batch in which a builder saw a suspect value.
// It leaves the error to package seams, so that a fetch, an export and a read all word it alike.
func (g *group) check(leaves []*leaf, rec arrow.RecordBatch, first int64, sel selection) error {
	if !slices.ContainsFunc(leaves, func(c *leaf) bool { return c.suspect }) {
		return nil
	}
	first += g.firstRow
	err := seams.Validate(rec, first)
	if err == nil || sel.all {
		return g.named(err)
	}
	// The error counts only kept rows, but must name the row as the file counts it.
	// So find the first bad row, which ends the shortest prefix that fails, and validate that one alone.
	i := sort.Search(len(sel.at)-1, func(i int) bool { return seams.Validate(rec.NewSlice(0, int64(i+1)), 0) != nil })
	badRow := rec.NewSlice(int64(i), int64(i+1))
	return g.named(cmp.Or(seams.Validate(badRow, first+int64(sel.at[i])), err))
}

// record wraps columns, whose layouts may differ from the schema's.
func record(schema *arrow.Schema, columns []*array.Data, rows int) arrow.RecordBatch {
	var fields []arrow.Field
	arrays := make([]arrow.Array, len(columns))
	for i, d := range columns {
		arrays[i] = array.MakeFromData(d)
		if d.DataType().ID() != schema.Field(i).Type.ID() {
			if fields == nil {
				fields = schema.Fields()
			}
			fields[i].Type = d.DataType()
		}
	}
	if fields != nil {
		metadata := schema.Metadata()
		schema = arrow.NewSchema(fields, &metadata)
	}
	return array.NewRecordBatch(schema, arrays, int64(rows))
}
