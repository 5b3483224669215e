package chunk

import (
	"io"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/bloom"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Chunk is the pages of one leaf in one row group. Its methods need all Work on them to be done.
type Chunk struct {
	leaf          *layout.Leaf
	codec         codec.Compressor
	dictionary    *page
	pages         []*page
	mayHaveUnused bool     // an input's dictionary was written whole, with entries that perhaps no row uses
	hasNullArray  bool     // a fixed-size list above the leaf is null
	newIDs        []uint32 // for each id in the pages, if the dictionary was sorted after they were made

	extent *wkb.Extent // nil until it holds a geometry
}

// Summary is what a file keeps of a chunk until it writes its footer: three encoded structs.
type Summary struct {
	Metadata, ColumnIndex, OffsetIndex []byte // ColumnIndex is empty if some page has no bounds
	Compressed, Uncompressed           int64
	Extent                             *wkb.Extent // nil if it holds no geometry
	HasNaN, HasNullArray               bool
}

// all returns the pages in the order of the file, where the dictionary comes first.
func (c *Chunk) all() []*page {
	if c.dictionary == nil {
		return c.pages
	}
	return append([]*page{c.dictionary}, c.pages...)
}

// Size returns the bytes of all pages.
func (c *Chunk) Size() (size int64) {
	for _, p := range c.all() {
		size += int64(p.size)
	}
	return size
}

// WritePages writes the pages, but for the leading ones that are written already, and recycles them.
func (c *Chunk) WritePages(w io.Writer) error {
	for _, p := range c.all() {
		if _, err := p.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}

// BloomFilter returns the chunk's filter, or nil if its column has none.
func (c *Chunk) BloomFilter() []byte {
	var hashes [][]uint64
	for _, p := range c.all() {
		if p.hashes != nil {
			hashes = append(hashes, p.hashes)
			p.hashes = nil
		}
	}
	if hashes == nil {
		return nil
	}
	return bloom.Build(hashes)
}

// Summarise describes the chunk, given the offsets that its pages and its bloom filter will have.
// The summary lies in e's buffer.
func (c *Chunk) Summarise(e *thrift.Encoder, offset, filterOffset int64, filterSize int) Summary {
	s := Summary{HasNullArray: c.hasNullArray, Extent: c.extent}
	var entries int64
	for _, p := range c.all() {
		s.Compressed += int64(p.size)
		s.Uncompressed += int64(p.uncompressed)
	}
	for _, p := range c.pages {
		entries += int64(p.entries)
		s.HasNaN = s.HasNaN || p.nans > 0
	}
	dataOffset := offset
	if c.dictionary != nil {
		dataOffset += int64(c.dictionary.size)
	}

	e.Buf = e.Buf[:0]
	e.Begin(thrift.Item)
	e.I32(format.ColumnType, int(c.leaf.Physical))
	c.encodeEncodings(e)
	e.List(format.ColumnPath, thrift.Binary, len(c.leaf.Path))
	for _, name := range c.leaf.Path {
		e.String(thrift.Item, name)
	}
	e.I32(format.ColumnCodec, int(c.codec.ID))
	e.I64(format.ColumnNumValues, entries)
	e.I64(format.ColumnUncompressedSize, s.Uncompressed)
	e.I64(format.ColumnCompressedSize, s.Compressed)
	e.I64(format.ColumnDataPageOffset, dataOffset)
	if c.dictionary != nil {
		e.I64(format.ColumnDictionaryPageOffset, offset)
	}
	c.encodeStatistics(e)
	c.encodePageCounts(e)
	if filterSize > 0 {
		e.I64(format.ColumnBloomOffset, filterOffset)
		e.I32(format.ColumnBloomLength, filterSize)
	}
	c.encodeGeoStatistics(e)
	e.End()
	metadataEnd := len(e.Buf)
	c.encodeColumnIndex(e)
	indexEnd := len(e.Buf)
	c.encodeOffsetIndex(e, dataOffset)

	s.Metadata = e.Buf[:metadataEnd]
	s.ColumnIndex = e.Buf[metadataEnd:indexEnd]
	s.OffsetIndex = e.Buf[indexEnd:]
	return s
}

func (c *Chunk) encodeEncodings(e *thrift.Encoder) {
	encodings := []format.Encoding{format.Plain, format.RLE}
	for _, p := range c.pages {
		if !slices.Contains(encodings, p.encoding) {
			encodings = append(encodings, p.encoding)
		}
	}
	e.List(format.ColumnEncodings, thrift.I32, len(encodings))
	for _, encoding := range encodings {
		e.I32(thrift.Item, int(encoding))
	}
}

// encodePageCounts tells readers whether the dictionary holds every value of the chunk.
func (c *Chunk) encodePageCounts(e *thrift.Encoder) {
	type count struct {
		kind     format.PageType
		encoding format.Encoding
		pages    int
	}
	counts := make([]count, 0, 4)
	if c.dictionary != nil {
		counts = append(counts, count{format.DictionaryPage, c.dictionary.encoding, 1})
	}
	for _, p := range c.pages {
		at := slices.IndexFunc(counts, func(n count) bool { return n.kind == format.DataPage && n.encoding == p.encoding })
		if at < 0 {
			at = len(counts)
			counts = append(counts, count{format.DataPage, p.encoding, 0})
		}
		counts[at].pages++
	}
	e.List(format.ColumnEncodingStats, thrift.Struct, len(counts))
	for _, n := range counts {
		e.Begin(thrift.Item)
		e.I32(format.EncodingStatsPageType, int(n.kind))
		e.I32(format.EncodingStatsEncoding, int(n.encoding))
		e.I32(format.EncodingStatsCount, n.pages)
		e.End()
	}
}

// encodeStatistics merges the pages' bounds and counts.
func (c *Chunk) encodeStatistics(e *thrift.Encoder) {
	var whole bounds
	var nulls, nans int64
	for _, p := range c.pages {
		nulls += int64(p.nulls)
		nans += int64(p.nans)
		if p.bounded && (!whole.bounded || compare(c.leaf, p.min, whole.min) < 0) {
			whole.min = p.min
		}
		if p.bounded && (!whole.bounded || compare(c.leaf, p.max, whole.max) > 0) {
			whole.max = p.max
		}
		whole.bounded = whole.bounded || p.bounded
	}
	e.Begin(format.ColumnStatistics)
	e.I64(format.StatsNullCount, nulls)
	allIndexed := c.pages[len(c.pages)-1].indexed() // no page is indexed after one that is not
	if allIndexed && !c.mayHaveUnused && c.leaf.Order != layout.Float {
		e.I64(format.StatsDistinctCount, int64(c.dictionary.entries))
	}
	if b := whole.shorten(c.leaf, chunkBoundLimit); b.bounded && nans == 0 {
		e.Bytes(format.StatsMax, b.max)
		e.Bytes(format.StatsMin, b.min)
		e.Bool(format.StatsMaxExact, len(whole.max) <= chunkBoundLimit)
		e.Bool(format.StatsMinExact, len(whole.min) <= chunkBoundLimit)
	}
	if c.leaf.Order == layout.Float {
		e.I64(format.StatsNaNCount, nans)
	}
	e.End()
}

// The values of the format's BoundaryOrder.
const (
	boundsUnordered  = 0
	boundsAscending  = 1
	boundsDescending = 2
)

// encodeColumnIndex lists the bounds of each page. It writes nothing if some page has values but no bounds.
func (c *Chunk) encodeColumnIndex(e *thrift.Encoder) {
	short := make([]bounds, len(c.pages))
	rising, falling := true, true
	var previous bounds
	for i, p := range c.pages {
		if p.nulls == p.entries {
			continue
		}
		b := p.shorten(c.leaf, pageBoundLimit)
		if !b.bounded {
			return
		}
		if previous.bounded {
			lo, hi := compare(c.leaf, previous.min, b.min), compare(c.leaf, previous.max, b.max)
			rising = rising && lo <= 0 && hi <= 0
			falling = falling && lo >= 0 && hi >= 0
		}
		short[i] = b
		previous = b
	}
	order := boundsUnordered
	if rising {
		order = boundsAscending
	} else if falling {
		order = boundsDescending
	}

	e.Begin(thrift.Item)
	e.List(format.ColumnIndexNullPages, thrift.Bool, len(short))
	for _, b := range short {
		e.Bool(thrift.Item, !b.bounded)
	}
	e.List(format.ColumnIndexMins, thrift.Binary, len(short))
	for _, b := range short {
		e.Bytes(thrift.Item, b.min)
	}
	e.List(format.ColumnIndexMaxes, thrift.Binary, len(short))
	for _, b := range short {
		e.Bytes(thrift.Item, b.max)
	}
	e.I32(format.ColumnIndexBoundaryOrder, order)
	e.List(format.ColumnIndexNullCounts, thrift.I64, len(short))
	for _, p := range c.pages {
		e.I64(thrift.Item, int64(p.nulls))
	}
	if c.leaf.Order == layout.Float {
		e.List(format.ColumnIndexNaNCounts, thrift.I64, len(short))
		for _, p := range c.pages {
			e.I64(thrift.Item, int64(p.nans))
		}
	}
	e.End()
}

// encodeOffsetIndex lists where each data page lies, given the offset of the first.
func (c *Chunk) encodeOffsetIndex(e *thrift.Encoder, offset int64) {
	var row int64
	e.Begin(thrift.Item)
	e.List(format.OffsetIndexLocations, thrift.Struct, len(c.pages))
	for _, p := range c.pages {
		e.Begin(thrift.Item)
		e.I64(format.LocationOffset, offset)
		e.I32(format.LocationCompressedSize, p.size)
		e.I64(format.LocationFirstRow, row)
		e.End()
		offset += int64(p.size)
		row += int64(p.rows)
	}
	e.End()
}
