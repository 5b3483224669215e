package chunk

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// page is an encoded page, and what the footer and the page index say of it.
type page struct {
	bounds
	bytes                      []byte // header and body, in a buffer of the pool, until they are written
	size, uncompressed         int    // header included
	rows, entries, nulls, nans int
	encoding                   format.Encoding
	hashes                     []uint64 // for the bloom filter

	levels, indices []byte // the body before compression, of a page that may have to be renumbered
}

// indexed reports whether the page's values are dictionary indices.
func (p *page) indexed() bool { return p.encoding == format.RLEDictionary }

// WriteTo writes the page and recycles its buffer. A second call writes nothing.
func (p *page) WriteTo(w io.Writer) (int64, error) {
	if p.bytes == nil {
		return 0, nil
	}
	n, err := w.Write(p.bytes)
	pool.Free(&p.bytes)
	return int64(n), err
}

// Work is what remains to be done on a page, and on the dictionary if the page ends its chunk.
// It shares nothing with its Column.
type Work struct {
	Chunk *Chunk

	leaf       *layout.Leaf
	codec      codec.Compressor
	bloom      bool
	page       *page
	leading    bool // no dictionary page comes before the page
	staged     staged
	indexWidth int
	dictionary []byte
	growth     int // stands in for the dictionary's size until that is known
}

// Leading returns the page if it can go into the file before its chunk is finished, and else nil.
// It may be written once it is encoded and the chunk's earlier pages are written.
func (w *Work) Leading() io.WriterTo {
	if !w.leading {
		return nil
	}
	return w.page
}

// Encode finishes the pages, and returns about how many bytes they add to the file.
// Over a whole chunk the sum is exact, unless its pages are renumbered.
func (w *Work) Encode(s *Scratch) (int64, error) {
	size := w.growth
	if p := w.page; p != nil {
		st := &w.staged
		if !p.indexed() && st.values > 0 {
			if !p.bounded && p.nans == 0 {
				boundPlain(p, w.leaf, st.plainValues())
			}
			w.hash(p, st.plainValues(), st.values)
		}
		if err := w.finishPage(p, format.DataPage, w.body(s), s); err != nil {
			return 0, err
		}
		size += p.size
		pool.Put(st.def)
		pool.Put(st.rep)
		pool.Put(st.plain)
		pool.Put(st.ids)
	}
	if w.Chunk != nil && w.Chunk.dictionary != nil {
		p := w.Chunk.dictionary
		body := codec.Page{Values: w.dictionary, Type: w.leaf.Physical, Count: p.entries}
		if err := w.finishPage(p, format.DictionaryPage, body, s); err != nil {
			return 0, err
		}
		w.hash(p, w.dictionary, p.entries)
		size += p.size
	}
	pool.Put(w.dictionary)
	return int64(size), nil
}

// body returns a data page before compression.
func (w *Work) body(s *Scratch) (body codec.Page) {
	st := &w.staged
	s.levels = appendLevels(s.levels[:0], st.rep, w.leaf.MaxRep, false)
	s.levels = appendLevels(s.levels, st.def, w.leaf.MaxDef, st.values == st.entries)
	switch {
	case w.page.indexed():
		s.values = appendIndices(s.values[:0], st.ids, w.indexWidth)
		body.Values = s.values
		if w.leaf.Categorical && !w.leaf.Ordered {
			w.page.levels = slices.Clone(s.levels)
			w.page.indices = slices.Clone(s.values)
		}
	case w.leaf.Physical == format.Boolean:
		s.values = rle.AppendBytesPacked(s.values[:0], st.plain, 1)
		body.Values = s.values
	default:
		body = encodeValues(s, w.leaf, w.page.encoding, st.plainValues(), st.values)
	}
	body.Levels = s.levels
	return body
}

func appendIndices(body []byte, ids []uint32, width int) []byte {
	return rle.AppendIndices(append(body, byte(width)), ids, width)
}

// appendLevels appends levels as a version 1 page has them: in runs, after the length of those.
func appendLevels(body, levels []byte, highest uint8, allHighest bool) []byte {
	if highest == 0 {
		return body
	}
	start := len(body)
	width := bits.Len8(highest)
	body = binary.LittleEndian.AppendUint32(body, 0) // the length is filled in below
	if allHighest {
		body = rle.AppendRun(body, uint32(highest), len(levels), width)
	} else {
		body = rle.AppendLevels(body, levels, width)
	}
	binary.LittleEndian.PutUint32(body[start:], uint32(len(body)-start-lengthBytes))
	return body
}

// finishPage compresses a body, and puts a header before it.
func (w *Work) finishPage(p *page, kind format.PageType, body codec.Page, s *Scratch) error {
	const maxHeaderBytes = 64
	head, tail, err := w.codec.CompressPage(&s.codec, body)
	if err != nil {
		return err
	}
	bodySize := len(body.Levels) + len(body.Values)
	storedSize := len(head) + len(tail)
	if max(bodySize, storedSize) > math.MaxInt32-maxHeaderBytes {
		return errs.New(errs.Invalid, "column %q: a row is too large for Parquet's pages of 2 GiB", w.leaf.Name)
	}
	crc := crc32.Update(crc32.ChecksumIEEE(head), crc32.IEEETable, tail)
	e := thrift.Encoder{Buf: pool.Get[byte](maxHeaderBytes + storedSize)[:0]}
	e.Begin(thrift.Item)
	e.I32(format.HeaderType, int(kind))
	e.I32(format.HeaderUncompressedSize, bodySize)
	e.I32(format.HeaderCompressedSize, storedSize)
	e.I32(format.HeaderCRC, int(crc))
	if kind == format.DataPage {
		e.Begin(format.HeaderDataPage)
		e.I32(format.DataPageNumValues, p.entries)
		e.I32(format.DataPageEncoding, int(p.encoding))
		e.I32(format.DataPageDefEncoding, int(format.RLE))
		e.I32(format.DataPageRepEncoding, int(format.RLE))
	} else {
		e.Begin(format.HeaderDictionaryPage)
		e.I32(format.DictionaryPageNumValues, p.entries)
		e.I32(format.DictionaryPageEncoding, int(p.encoding))
	}
	e.End()
	e.End()
	p.uncompressed = len(e.Buf) + bodySize
	p.bytes = append(append(e.Buf, head...), tail...)
	p.size = len(p.bytes)
	return nil
}

// hash keeps the hashes of a page's plain values, if the column has a bloom filter.
func (w *Work) hash(p *page, plain []byte, values int) {
	if !w.bloom {
		return
	}
	p.hashes = make([]uint64, values)
	for i := range p.hashes {
		var v []byte
		v, plain = nextValue(plain, w.leaf.Width)
		p.hashes[i] = xxhash.Sum64(v)
	}
}
