// Package chunk encodes one leaf's values as the pages of column chunks.
//
// A page is made in two stages. Column gathers its values and builds the dictionary, which must happen in order.
// Work.Encode then packs and compresses it, which may overlap with the column's next pages.
package chunk

import (
	"fmt"
	"math"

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
	shredder         shred.Shredder
	body, compressed []byte
	converted        []byte
	offsets          []int64
	marks            []byte
}

// staged is a page before it is encoded, in buffers of the pool.
type staged struct {
	def, rep              []byte
	plain                 []byte   // PLAIN values; a byte for each boolean
	ids                   []uint32 // or indices into the dictionary
	rows, entries, values int
}

// encoder is the part of a column that depends on its physical type.
type encoder interface {
	// add appends values to the staged page.
	add(c *Column, v shred.Values, s *Scratch, immutable bool) error
	// index makes sure that the staged values are in the dictionary, and in ids.
	index(c *Column, p *page, s *Scratch)
	// revert turns the staged page back to plain values, after index.
	revert(c *Column)
	// size returns the entries and bytes of the dictionary.
	size() (entries, bytes int)
	// take empties the dictionary, and hands over its page in a buffer of the pool.
	take() []byte
}

// Column turns the values of one leaf into chunks.
type Column struct {
	Bloom bool // whether chunks get a bloom filter

	leaf  *layout.Leaf
	codec codec.Compressor
	enc   encoder

	page                   staged
	previous               struct{ levels, plain, ids int } // the last page's lengths, which the next is likely to need
	chunk                  *Chunk
	indexing               bool // whether values still go to the dictionary
	decided                bool // whether a page with values has used it
	dictEntries, dictBytes int  // its size after the last page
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
	c.decided, c.dictEntries, c.dictBytes = false, 0, 0
}

// Append adds rows lo to hi of the leaf's Arrow column to the page. It keeps no reference to their memory.
// immutable says that the column's dictionaries never change, so that what was learnt of one can be reused.
// An error names the row, counting the column's first as firstRow.
func (c *Column) Append(s *Scratch, column arrow.ArrayData, lo, hi int, firstRow int64, immutable bool) error {
	err := c.append(s, column, lo, hi, immutable)
	if err == nil {
		return nil
	}
	// Values have lost their rows by the time they are converted, so go through the rows again.
	for trial := NewColumn(c.leaf, c.codec); lo < hi-1; lo++ {
		if rowErr := trial.append(s, column, lo, lo+1, true); rowErr != nil {
			err = rowErr
			break
		}
	}
	return errs.Default(errs.Data, fmt.Errorf("column %q, row %d: %w", c.leaf.Name, firstRow+int64(lo), err))
}

func (c *Column) append(s *Scratch, column arrow.ArrayData, lo, hi int, immutable bool) error {
	sh, st := &s.shredder, &c.page
	defer func() { sh.Values = shred.Values{} }()
	if err := sh.Shred(c.leaf, column, lo, hi); err != nil {
		return err
	}
	if st.rows == 0 {
		st.plain, st.ids = pool.Get[byte](c.previous.plain)[:0], pool.Get[uint32](c.previous.ids)[:0]
		st.def = pool.Get[byte](c.previous.levels)[:0]
	}
	copy(pool.Extend(&st.def, len(sh.Def)), sh.Def)
	copy(pool.Extend(&st.rep, len(sh.Rep)), sh.Rep)
	st.rows += hi - lo
	st.entries += sh.Entries
	if sh.N == 0 {
		if b, ok := c.enc.(*byteArrays); ok && c.leaf.Ordered && c.indexing && b.dict.Len() == 0 &&
			sh.Type.ID() == arrow.DICTIONARY && layout.Accepts(sh.Type, arrow.BinaryTypes.String) && sh.Data.Dictionary().NullN() == 0 {
			b.addDictionary(c, shred.Values{Data: sh.Data, Type: sh.Type}, s, immutable) // nulls have categories too
		}
		return nil
	}
	st.values += sh.N
	return c.enc.add(c, sh.Values, s, immutable)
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
		c.chunk.pages = append(c.chunk.pages, w.page)
		c.previous.levels, c.previous.plain, c.previous.ids = len(st.def), len(st.plain), len(st.ids)
		w.staged, c.page = c.page, staged{}
	}
	if last {
		w.Chunk = c.chunk
		if len(c.chunk.pages) > 0 && c.chunk.pages[0].indexed {
			entries, _ := c.enc.size()
			c.chunk.dictionary = &page{entries: entries}
			w.growth -= c.dictBytes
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

// Past softLimit bytes a dictionary must earn its growth. It never passes hardLimit by more than a page.
const (
	softLimit = 2 << 20
	hardLimit = 256 << 20
)

// indexPage settles whether the page, and those after it, use the dictionary.
// It returns the bits of an index, and the bytes by which the dictionary grew.
func (c *Column) indexPage(p *page, s *Scratch, pages float64) (width, growth int) {
	const sample = 256 // fewer values say little about the rest of a chunk
	st := &c.page
	if st.values > 0 {
		c.enc.index(c, p, s)
	}
	entries, bytes := c.enc.size()
	judged := !c.decided && !c.leaf.Categorical && (st.values >= sample || pages == 1 && len(c.chunk.pages) == 0)
	if judged && !paysOff(st.ids, entries, bytes, pages, c.codec.Compresses()) {
		c.enc.revert(c)
		pool.Put(c.enc.take())
		c.indexing = false
		return 0, 0
	}
	c.decided = c.decided || st.values > 0
	if bytes > hardLimit || bytes > softLimit && 8*(entries-c.dictEntries) > st.values && !c.leaf.Categorical {
		c.indexing = false
	}
	p.indexed = true
	growth, c.dictEntries, c.dictBytes = bytes-c.dictBytes, entries, bytes
	return indexWidth(float64(entries)), growth
}

func indexWidth(entries float64) int { return int(math.Ceil(math.Log2(max(entries, 2)))) }
