package scan

import (
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

// builder decodes a leaf's values, batch by batch.
type builder interface {
	// setDictionary decodes a dictionary page of n values. It takes over data, which is from package pool.
	setDictionary(data []byte, n int) error
	// keeps reports whether the values of a page are used after the next page has been set.
	keeps(format.Encoding) bool
	// endPage lets go of the current page, if there is one, before the next is loaded.
	endPage()
	// setPage starts on a page's values. If it keeps them, it takes over their buffer from package pool.
	setPage(e format.Encoding, data, buffer []byte) error
	// begin starts a batch of about n values, which may take up to limit bytes, and which f writes.
	begin(f filler, n, limit int)
	// read consumes n values, at most a block, and adds those selected to the batch.
	read(s *scratch, n int, sel selection) error
	// finish puts the batch's values in the valid slots of an array. It reports whether one might fail seams.Validate.
	finish(sh shape) (data *array.Data, suspect bool, err error)
	close()
}

// leaf reads one column chunk.
type leaf struct {
	*field
	pages
	chunk  *format.Chunk
	rows   int64
	values builder
	ctx    context.Context // cancels the decompression of a huge page

	memory       *meter
	ownCharge    charge // for the leaf itself, and its offset index
	bufferCharge charge

	uncached bool        // its batches are written past the cache
	ahead    *pagesAhead // nil unless other threads may decompress its pages

	pos           int64             // of the next page header
	seen          int64             // entries in the pages before pos
	locations     []format.Location // the offset index, if pages are skipped by it
	pageStart     mark              // of the current page; inside lists its row is not known
	mark          mark              // the last page that began with a row
	hasDictionary bool              // whether the dictionary page is loaded
	hadDictionary bool              // whether it was dropped, for being huge

	buffer           []byte // the current page, decompressed
	left             int    // its entries whose levels are not decoded yet
	defRuns, repRuns rle.Decoder
	lookahead        []uint8 // holds nextDefs and nextReps
	nextDefs         []uint8 // decoded levels of rows that are not read yet
	nextReps         []uint8
	row, target      int64 // the next row in the pages, and the next one wanted

	// The current batch. Outside lists, defs stays nil while no entry is null. Where all rows are read and the levels
	// are only 0 and 1, valid takes its place.
	entries    int
	present    int // the entries that have a value; counted only inside lists, and with valid
	defs, reps []uint8
	valid      []byte
	limit      int // the bytes that it may take
	data       *array.Data
	suspect    bool // some value might fail the seam checks
}

// mark is a page at which a leaf that was closed can start again. The zero value stands for the chunk's start.
type mark struct{ pos, seen, row int64 }

// leafOverhead is about the size of a leaf and its builder. Inside lists, a leaf also has its lookahead.
const leafOverhead = 1 << 10

var (
	errFewRows  = format.Damaged("the column has fewer rows than its row group")
	errManyRows = format.Damaged("the column has more rows than its row group")
	errLevels   = format.Damaged("a page's levels are malformed")
)

func openLeaf(f *field, src format.Source, g *format.RowGroup, ahead int64, memory *meter) (*leaf, error) {
	chunk := &g.Chunks[f.Column]
	switch {
	case chunk.Encrypted:
		return nil, errs.New(errs.Unsupported, "it is encrypted, which is not supported")
	case chunk.External:
		return nil, errs.New(errs.Unsupported, "its data is in another file, which is not supported")
	}
	c := &leaf{field: f, chunk: chunk, rows: g.Rows, pos: chunk.Pages.Offset, memory: memory}
	c.ctx = context.Background()
	c.pages = pages{src: src, ahead: ahead, until: chunk.Pages.Offset + chunk.Pages.Length}
	c.windowCharge.meter = memory
	c.ownCharge.meter = memory
	c.bufferCharge.meter = memory
	if err := c.ownCharge.set(leafOverhead + one(f.Rep > 0)*2*blockEntries); err != nil {
		return nil, err
	}
	switch f.Storage.ID() {
	case arrow.NULL:
		c.values = nulls{}
	case arrow.STRING, arrow.BINARY, arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.DICTIONARY:
		c.values = newText(f, chunk, memory)
	default:
		c.values = newFixed(f, chunk, memory)
	}
	return c, nil
}

// resume makes a leaf that has read nothing start at a mark.
func (c *leaf) resume(m mark) {
	if m != (mark{}) {
		c.mark = m
		c.pos = m.pos
		c.seen = m.seen
		c.row = m.row
	}
}

// readLocations reads the offset index. Without one that is usable, the pages can still be read one after another.
func (c *leaf) readLocations() (err error) {
	const decodedRatio = 4 // the most that a location takes in memory for each of its bytes in the file
	length := c.chunk.OffsetIndex.Length
	if length <= 0 || length > format.MaxIndexBytes {
		return nil
	}
	if err := c.ownCharge.grow(decodedRatio * int(length)); err != nil {
		return err
	}
	c.locations, err = format.ReadOffsetIndex(c.src, c.chunk, c.rows)
	if errs.KindOf(err) == errs.Data {
		c.locations, err = nil, nil
	}
	return err
}

// size returns about how many bytes the leaf's batch takes.
func (c *leaf) size() int {
	size := entryBytes * c.entries
	for i := range c.data.Buffers() {
		size += len(arrowbuf.Bytes(c.data, i))
	}
	return size
}

// closePages gives back all but the batch's levels.
func (c *leaf) closePages() {
	c.ahead.close()
	c.values.close()
	c.forgetLevelRuns()
	c.dropWindow()
	c.windowCharge.release()
	pool.Free(&c.buffer)
	c.bufferCharge.release()
	pool.Free(&c.lookahead)
}

// forgetLevelRuns lets the collector have the page that the levels were read from.
func (c *leaf) forgetLevelRuns() {
	c.defRuns.Reset(nil, 0)
	c.repRuns.Reset(nil, 0)
}

func (c *leaf) dropLevels() {
	pool.Free(&c.defs)
	pool.Free(&c.reps)
	c.valid = nil
}

// locationOf returns the position in the offset index of the page that holds a row.
func (c *leaf) locationOf(row int64) int {
	return sort.Search(len(c.locations), func(i int) bool { return c.locations[i].FirstRow > row }) - 1
}

// jump moves straight to the target row's page, if the offset index shows that to be a later one.
func (c *leaf) jump() {
	if c.locations == nil {
		return
	}
	if page := c.locations[c.locationOf(c.target)]; page.Offset >= c.pos {
		c.pos = page.Offset
		c.row = page.FirstRow
		c.seen = page.FirstRow
		c.left = 0
		c.nextDefs, c.nextReps = nil, nil
	}
}

func (c *leaf) exhausted() bool {
	if c.locations != nil {
		return c.pos > c.locations[len(c.locations)-1].Offset
	}
	return c.seen >= c.chunk.Values
}

// nextPage loads the next data page that has entries. Outside lists, pages before the target row stay compressed.
func (c *leaf) nextPage() (bool, error) {
	for !c.exhausted() {
		at := c.pos
		h, err := c.pageHeader(at)
		if err != nil {
			return false, err
		}
		c.pos += int64(h.HeaderSize + h.Size)
		if h.Type == format.DictionaryPage {
			if at != c.chunk.Pages.Offset {
				return false, format.Damaged("a dictionary page is not the first of its chunk")
			}
			if err := c.loadDictionary(); err != nil {
				return false, err
			}
		}
		if !isDataPage(&h) {
			continue
		}
		if err := c.count(at, h.Values); err != nil {
			return false, err
		}
		if c.Rep == 0 && c.seen <= c.target {
			c.row = c.seen
			continue
		}
		before := c.seen - int64(h.Values)
		c.pageStart = mark{pos: at, seen: before, row: before}
		if c.Rep == 0 {
			c.mark = c.pageStart
		}
		return true, c.load(at, &h)
	}
	return false, nil
}

// pageHeader is header for a page that may have been read ahead.
func (c *leaf) pageHeader(at int64) (format.PageHeader, error) {
	if page := c.ahead.queued(at); page != nil {
		return page.header, nil
	}
	return c.header(at)
}

// isDataPage reports whether a page holds entries.
func isDataPage(h *format.PageHeader) bool {
	return (h.Type == format.DataPage || h.Type == format.DataPageV2) && h.Values > 0
}

// count checks a page's entries against the footer and the offset index.
func (c *leaf) count(at int64, entries int) error {
	c.seen += int64(entries)
	if c.seen > c.chunk.Values {
		return format.Damaged("the pages have more values than their chunk")
	}
	if c.locations == nil {
		return nil
	}
	i := c.locationOf(c.row)
	end := c.rows
	if i+1 < len(c.locations) {
		end = c.locations[i+1].FirstRow
	}
	if c.Rep == 0 && (c.locations[i].Offset != at || c.seen != end) {
		return format.Damaged("the offset index does not match the page at offset %d", at)
	}
	return nil
}
