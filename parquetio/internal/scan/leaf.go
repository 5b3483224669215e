package scan

import (
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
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

	uncached bool        // its batches are written past the cache
	ahead    *pagesAhead // nil unless other threads may decompress its pages

	pos           int64             // of the next page header
	seen          int64             // entries in the pages before pos
	locations     []format.Location // the offset index, if pages are skipped by it
	hasDictionary bool              // whether the dictionary page is loaded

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

var (
	errFewRows  = format.Damaged("the column has fewer rows than its row group")
	errManyRows = format.Damaged("the column has more rows than its row group")
	errLevels   = format.Damaged("a page's levels are malformed")
)

func openLeaf(f *field, src format.Source, g *format.RowGroup, ahead int64) (*leaf, error) {
	chunk := &g.Chunks[f.Column]
	switch {
	case chunk.Encrypted:
		return nil, errs.New(errs.Unsupported, "it is encrypted, which is not supported")
	case chunk.External:
		return nil, errs.New(errs.Unsupported, "its data is in another file, which is not supported")
	}
	c := &leaf{field: f, chunk: chunk, rows: g.Rows, pos: chunk.Pages.Offset}
	c.pages = pages{src: src, ahead: ahead, until: chunk.Pages.Offset + chunk.Pages.Length}
	switch f.Storage.ID() {
	case arrow.NULL:
		c.values = nulls{}
	case arrow.STRING, arrow.BINARY, arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.DICTIONARY:
		c.values = newText(f, chunk)
	default:
		c.values = newFixed(f, chunk)
	}
	return c, nil
}

// closePages gives back all but the batch's levels.
func (c *leaf) closePages() {
	c.ahead.close()
	c.values.close()
	if !c.borrowed {
		pool.Free(&c.window)
	}
	pool.Free(&c.buffer)
	pool.Free(&c.lookahead)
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

// loadDictionary decodes the first page of the chunk, wherever the leaf stands.
func (c *leaf) loadDictionary() error {
	at := c.chunk.Pages.Offset
	if c.locations != nil { // the first data pages may be skipped, so do not read ahead into them
		defer func(until int64) { c.until = until }(c.until)
		c.until = c.locations[0].Offset
	}
	h, err := c.header(at)
	if err != nil {
		return err
	}
	if h.Type != format.DictionaryPage {
		return format.Damaged("a page uses a dictionary that is not there")
	}
	if h.Encoding != format.Plain && h.Encoding != format.PlainDictionary {
		return errs.New(errs.Unsupported, "a dictionary in the encoding %v is not supported", h.Encoding)
	}
	data, err := c.body(at, &h)
	if err != nil {
		return err
	}
	if c.chunk.Codec == format.Uncompressed {
		h.UncompressedSize = len(data)
	}
	var values []byte
	plainInt64 := c.Element.Type == format.Int64
	if err := codec.Decompress(c.chunk.Codec, &values, data, h.UncompressedSize, plainInt64); err != nil {
		return err
	}
	c.hasDictionary = true
	return c.values.setDictionary(values, h.Values)
}

// load decompresses a data page, and starts the decoders of its levels and its values.
func (c *leaf) load(at int64, h *format.PageHeader) error {
	if h.Encoding.Indexed() && !c.hasDictionary {
		if err := c.loadDictionary(); err != nil {
			return err
		}
	}
	keeps := c.values.keeps(h.Encoding)
	stored, data, err := c.fetchPage(at, h, keeps)
	if err != nil {
		return err
	}
	if h.Type == format.DataPageV2 {
		c.repRuns.Reset(stored[:h.RepSize], bits.Len(uint(c.Rep)))
		c.defRuns.Reset(stored[h.RepSize:][:h.DefSize], bits.Len(uint(c.Def)))
	}
	if h.Type == format.DataPage {
		data, err = splitLevels(&c.repRuns, data, h.RepEncoding, c.Rep, h.Values)
		if err != nil {
			return err
		}
		data, err = splitLevels(&c.defRuns, data, h.DefEncoding, c.Def, h.Values)
		if err != nil {
			return err
		}
	}
	var buffer []byte
	if keeps {
		buffer = c.buffer
		c.buffer = nil
	}
	c.left = h.Values
	return c.values.setPage(h.Encoding, data, buffer)
}

// fetchPage returns a data page as it is stored, and its values with any levels that were compressed with them.
// Those lie in c.buffer if they were compressed, or if the builder keeps them and so they must leave the window.
func (c *leaf) fetchPage(at int64, h *format.PageHeader, keeps bool) (stored, data []byte, err error) {
	if page := c.takeAhead(at, h); page != nil {
		pool.Put(c.buffer)
		c.buffer = page.expanded
		return page.stored, c.buffer, page.err
	}
	stored, err = c.body(at, h)
	if err != nil {
		return nil, nil, err
	}
	compression, start, _ := c.storedValues(h)
	if compression == format.Uncompressed && !keeps {
		return stored, stored[start:], nil
	}
	if keeps {
		pool.Free(&c.buffer) // it may be far larger than this page
	}
	err = c.expand(&c.buffer, h, stored)
	return stored, c.buffer, err
}

// storedValues returns how a data page is compressed, from which byte on, and to what size that expands.
// The levels of a version 2 page are never compressed.
func (c *leaf) storedValues(h *format.PageHeader) (compression format.Codec, start, size int) {
	if h.Type == format.DataPageV2 {
		start = h.RepSize + h.DefSize
	}
	if h.Raw || start == h.Size || c.chunk.Codec == format.Uncompressed {
		return format.Uncompressed, start, h.Size - start
	}
	return c.chunk.Codec, start, h.UncompressedSize - start
}

// expand decompresses or copies a data page's values into a buffer of package pool. Any goroutine may call it.
func (c *leaf) expand(dst *[]byte, h *format.PageHeader, stored []byte) error {
	compression, start, size := c.storedValues(h)
	plainInt64 := h.Encoding == format.Plain && c.Element.Type == format.Int64
	return codec.Decompress(compression, dst, stored[start:], size, plainInt64)
}

// splitLevels starts d on the levels at the front of a V1 page, and returns the rest.
func splitLevels(d *rle.Decoder, data []byte, e format.Encoding, highest, n int) ([]byte, error) {
	width := bits.Len(uint(highest))
	switch {
	case highest == 0:
		return data, nil
	case e == format.RLE:
		runs, rest, ok := splitSized(data)
		if !ok {
			return nil, errLevels
		}
		d.Reset(runs, width)
		return rest, nil
	case e == format.BitPacked && n*width <= 8*len(data):
		size := (n*width + 7) / 8
		d.ResetPacked(rle.FromBitPacked(data[:size], n, width), width)
		return data[size:], nil
	}
	return nil, errLevels
}

// lengthBytes is the size of the length before a run of levels, or before a PLAIN byte array.
const lengthBytes = 4

// splitSized reads a length from the front of data. It returns that many of the following bytes, and the rest.
func splitSized(data []byte) (sized, rest []byte, ok bool) {
	if len(data) < lengthBytes {
		return nil, nil, false
	}
	size := int64(binary.LittleEndian.Uint32(data))
	data = data[lengthBytes:]
	if size > int64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}
