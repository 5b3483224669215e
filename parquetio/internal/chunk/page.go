package chunk

import (
	"encoding/binary"
	"hash/crc32"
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
	bytes                      []byte // header and body, in a buffer of the pool
	uncompressed               int    // header included
	rows, entries, nulls, nans int
	indexed                    bool     // whether its values are dictionary indices
	hashes                     []uint64 // for the bloom filter

	levels, indices []byte // the body before compression, of a page that may have to be renumbered
}

func (p *page) encoding() int {
	if p.indexed {
		return int(format.RLEDictionary)
	}
	return int(format.Plain)
}

// Work is what remains to be done on a page, and on the dictionary if the page ends its chunk.
// It shares nothing with its Column.
type Work struct {
	Chunk *Chunk

	leaf       *layout.Leaf
	codec      codec.Compressor
	bloom      bool
	page       *page
	staged     staged
	indexWidth int
	dictionary []byte
	growth     int // stands in for the dictionary's size until that is known
}

// Encode finishes the pages, and returns about how many bytes they add to the file.
// Over a whole chunk the sum is exact, unless its pages are renumbered.
func (w *Work) Encode(s *Scratch) (int64, error) {
	size := w.growth
	if p := w.page; p != nil {
		st := &w.staged
		if err := w.finishPage(p, format.DataPage, w.body(s), s); err != nil {
			return 0, err
		}
		if !p.indexed && st.values > 0 {
			if !p.bounded && p.nans == 0 {
				boundPlain(p, w.leaf, st.plain)
			}
			w.hash(p, st.plain, st.values)
		}
		size += len(p.bytes)
		pool.Put(st.def)
		pool.Put(st.rep)
		pool.Put(st.plain)
		pool.Put(st.ids)
	}
	if w.Chunk != nil && w.Chunk.dictionary != nil {
		p := w.Chunk.dictionary
		if err := w.finishPage(p, format.DictionaryPage, w.dictionary, s); err != nil {
			return 0, err
		}
		w.hash(p, w.dictionary, p.entries)
		size += len(p.bytes)
	}
	pool.Put(w.dictionary)
	return int64(size), nil
}

// body returns a data page before compression.
func (w *Work) body(s *Scratch) []byte {
	st := &w.staged
	body := s.body[:0]
	body = appendLevels(body, st.rep, w.leaf.MaxRep, false)
	body = appendLevels(body, st.def, w.leaf.MaxDef, st.values == st.entries)
	switch {
	case w.page.indexed:
		levels := len(body)
		body = appendIndices(body, st.ids, w.indexWidth)
		if w.leaf.Categorical && !w.leaf.Ordered {
			kept := slices.Clone(body)
			w.page.levels, w.page.indices = kept[:levels], kept[levels:]
		}
	case w.leaf.Physical == format.Boolean:
		body = rle.AppendBytesPacked(body, st.plain, 1)
	case len(body) == 0: // with no levels before them, the values need no copy
		return st.plain
	default:
		body = append(body, st.plain...)
	}
	s.body = body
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
func (w *Work) finishPage(p *page, kind format.PageType, body []byte, s *Scratch) (err error) {
	const maxHeaderBytes = 64
	var stored []byte
	if p.indexed {
		stored, err = w.codec.Compress(&s.compressed, body)
	} else {
		stored, err = w.codec.CompressPlain(&s.compressed, body, w.leaf.Physical, p.entries-p.nulls)
	}
	if err != nil {
		return err
	}
	if max(len(body), len(stored)) > math.MaxInt32-maxHeaderBytes {
		return errs.New(errs.Invalid, "column %q: a row is too large for Parquet's pages of 2 GiB", w.leaf.Name)
	}
	e := thrift.Encoder{Buf: pool.Get[byte](maxHeaderBytes + len(stored))[:0]}
	e.Begin(thrift.Item)
	e.I32(format.HeaderType, int(kind))
	e.I32(format.HeaderUncompressedSize, len(body))
	e.I32(format.HeaderCompressedSize, len(stored))
	e.I32(format.HeaderCRC, int(crc32.ChecksumIEEE(stored)))
	if kind == format.DataPage {
		e.Begin(format.HeaderDataPage)
		e.I32(format.DataPageNumValues, p.entries)
		e.I32(format.DataPageEncoding, p.encoding())
		e.I32(format.DataPageDefEncoding, int(format.RLE))
		e.I32(format.DataPageRepEncoding, int(format.RLE))
	} else {
		e.Begin(format.HeaderDictionaryPage)
		e.I32(format.DictionaryPageNumValues, p.entries)
		e.I32(format.DictionaryPageEncoding, p.encoding())
	}
	e.End()
	e.End()
	p.uncompressed = len(e.Buf) + len(body)
	p.bytes = append(e.Buf, stored...)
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
