package chunk

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// Scratch is the working memory of one goroutine.
type Scratch struct {
	shredder       shred.Shredder
	codec          codec.Scratch
	levels, values []byte // of a page, before compression
	converted      []byte // fixed-length values on their way to the dictionary
	offsets        []int64
	marks          []byte // for each id, whether a page uses it
}

// staged is a page before it is encoded, in buffers of the pool.
type staged struct {
	def, rep              []byte
	plain                 []byte   // PLAIN values; a byte for each boolean
	borrowed              []byte   // in place of plain, if the values lie in the input just as PLAIN has them
	ids                   []uint32 // or indices into the dictionary
	rows, entries, values int
}

func (st *staged) plainValues() []byte {
	if st.borrowed != nil {
		return st.borrowed
	}
	return st.plain
}

// copyBorrowed makes the page independent of the input.
func (st *staged) copyBorrowed() {
	copy(pool.Extend(&st.plain, len(st.borrowed)), st.borrowed)
	st.borrowed = nil
}

// encoder is the part of a column that depends on its physical type.
type encoder interface {
	// add appends values to the staged page.
	add(c *Column, v shred.Values, s *Scratch) error
	// looksDistinct reports whether a chunk of so many pages like the staged one is sure not to want a dictionary.
	looksDistinct(c *Column, pages float64) bool
	// index makes sure that the staged values are in the dictionary, and in ids.
	index(c *Column, p *page)
	// bound sets the bounds of a page that keeps its ids, unless index has. only says that the chunk has no other.
	bound(c *Column, p *page, s *Scratch, only bool)
	// revert turns the staged page back to plain values, if it has only ids.
	revert(c *Column)
	// size returns the entries and bytes of the dictionary.
	size() (entries, bytes int)
	// take empties the dictionary, and hands over its page in a buffer of the pool.
	take() []byte
}

// Column turns the values of one leaf into chunks.
type Column struct {
	Bloom               bool // whether chunks get a bloom filter
	Compact             bool // whether chunks may use the delta encodings and BYTE_STREAM_SPLIT
	AllowBrokenGeometry bool // whether invalid WKB and EWKB are written as they are
	LooksUpLate         bool // whether a chunk's first page of strings is only copied until it ends (distinct.go)

	leaf  *layout.Leaf
	codec codec.Compressor
	enc   encoder

	page                   staged
	previous               struct{ levels, plain, ids int } // the last page's lengths, which the next is likely to need
	chunk                  *Chunk
	indexing               bool // whether values still go to the dictionary
	decided                bool // whether a page with values has used it
	dictEntries, dictBytes int  // its size after the last page

	encoding       format.Encoding // of the chunk's values that do not go to the dictionary
	encodingChosen bool
}

// NewColumn allocates little, since a dataset may have thousands of files open.
func NewColumn(leaf *layout.Leaf, compressor codec.Compressor) *Column {
	c := &Column{leaf: leaf, codec: compressor}
	switch leaf.Physical {
	case format.Boolean:
		c.enc = booleans{}
	case format.Int32, format.Float:
		c.enc = &numbers[int32]{}
	case format.Int64, format.Double:
		c.enc = &numbers[int64]{}
	default:
		c.enc = newByteArrays(leaf)
	}
	c.startChunk()
	return c
}

func (c *Column) startChunk() {
	c.chunk = &Chunk{leaf: c.leaf, codec: c.codec}
	c.indexing = c.leaf.Physical != format.Boolean && !c.leaf.IsFloat16()
	c.decided = false
	c.dictEntries, c.dictBytes = 0, 0
	c.encoding = format.Plain
	c.encodingChosen = false
}

// Append adds rows lo to hi of the leaf's Arrow column to the page. Their memory must stay as it is until
// Detach, or until the page's Work is encoded.
// firstRow is the number of the column's first row, which errors count from, and which tells one record from the next.
// immutable says that the column's dictionaries never change, so that what was learnt of one serves later records too.
func (c *Column) Append(s *Scratch, column arrow.ArrayData, lo, hi int, firstRow int64, immutable bool) error {
	if b, ok := c.enc.(*byteArrays); ok {
		b.enterRecord(firstRow, immutable)
		b.deferFromStart(c)
	}
	err := c.append(s, column, lo, hi)
	if err == nil {
		return nil
	}
	// Values have lost their rows by the time they are converted, so go through the rows again.
	trial := NewColumn(c.leaf, c.codec)
	for ; lo < hi-1; lo++ {
		if rowErr := trial.append(s, column, lo, lo+1); rowErr != nil {
			err = rowErr
			break
		}
	}
	return errs.Default(errs.Data, fmt.Errorf("column %q, row %d: %w", c.leaf.Name, firstRow+int64(lo), err))
}

func (c *Column) append(s *Scratch, column arrow.ArrayData, lo, hi int) error {
	sh := &s.shredder
	st := &c.page
	defer func() { sh.Values = shred.Values{} }() // the scratch must not keep the input alive
	if err := sh.Shred(c.leaf, column, lo, hi); err != nil {
		return err
	}
	if st.rows == 0 {
		st.plain = pool.Get[byte](c.previous.plain)[:0]
		st.ids = pool.Get[uint32](c.previous.ids)[:0]
		st.def = pool.Get[byte](c.previous.levels)[:0]
	}
	copy(pool.Extend(&st.def, len(sh.Def)), sh.Def)
	copy(pool.Extend(&st.rep, len(sh.Rep)), sh.Rep)
	if sh.N < sh.Entries && c.leaf.HasNullArray(sh.Def) {
		c.chunk.hasNullArray = true
	}
	st.rows += hi - lo
	st.entries += sh.Entries
	if sh.N == 0 {
		c.keepOrderedCategories(s)
		return nil
	}
	st.values += sh.N
	if c.leaf.Geometry != nil {
		return c.addGeometries(sh.Values, s)
	}
	return c.enc.add(c, sh.Values, s)
}

// Detach lets go of the memory of the rows that were appended.
func (c *Column) Detach() { c.page.copyBorrowed() }

// keepOrderedCategories handles rows that are all null. Their ordered dictionary is part of their type,
// so the chunk lists it although no row uses it.
func (c *Column) keepOrderedCategories(s *Scratch) {
	b, ok := c.enc.(*byteArrays)
	if !ok || !c.leaf.Ordered || !c.indexing || b.dict.Len() > 0 {
		return
	}
	sh := &s.shredder
	isTextDictionary := sh.Type.ID() == arrow.DICTIONARY && layout.Accepts(sh.Type, arrow.BinaryTypes.String)
	if isTextDictionary && sh.Data.Dictionary().NullN() == 0 {
		b.addDictionary(c, shred.Values{Data: sh.Data, Type: sh.Type}, s)
	}
}

// EndPage closes the page, and returns the work that is left to do on it. pages is how many such pages
// the chunk is expected to have. If last is set the chunk ends too, and Work.Chunk is that chunk.
func (c *Column) EndPage(s *Scratch, pages float64, last bool) Work {
	w := Work{leaf: c.leaf, codec: c.codec, bloom: c.Bloom}
	if c.page.rows > 0 {
		st := &c.page
		w.page = &page{rows: st.rows, entries: st.entries, nulls: st.entries - st.values}
		if last {
			pages = 1
		}
		if c.indexing {
			w.indexWidth, w.growth = c.indexPage(w.page, s, pages)
		}
		if !w.page.indexed() && st.values > 0 {
			if c.mustChooseEncoding() {
				c.chooseEncoding(s, pages)
			}
			w.page.encoding = c.encoding
		}
		c.chunk.pages = append(c.chunk.pages, w.page)
		w.leading = !c.chunk.pages[0].indexed()
		c.previous.levels = len(st.def)
		c.previous.plain = len(st.plainValues())
		c.previous.ids = len(st.ids)
		w.staged = c.page
		c.page = staged{}
	}
	if last {
		w.Chunk = c.chunk
		if len(c.chunk.pages) > 0 && c.chunk.pages[0].indexed() {
			entries, _ := c.enc.size()
			c.chunk.dictionary = &page{entries: entries}
			w.growth -= c.dictBytes // its real size now replaces the estimates
		}
		w.dictionary = c.takeDictionary()
		c.startChunk()
	}
	return w
}

// takeDictionary empties the dictionary, and returns its page with any categories in their order.
func (c *Column) takeDictionary() []byte {
	var sorted []byte
	if b, ok := c.enc.(*byteArrays); ok {
		sorted, c.chunk.newIDs = b.sorted()
	}
	unsorted := c.enc.take()
	if sorted == nil {
		return unsorted
	}
	pool.Put(unsorted)
	return sorted
}
