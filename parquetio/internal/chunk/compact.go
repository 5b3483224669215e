package chunk

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/delta"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/split"
)

// A compact column encodes and compresses a sample of each chunk in every way that suits its type,
// and keeps the smallest.

const (
	// A sample is this part of the chunk, within these limits.
	sampleShare    = 64
	minSampleBytes = 2 << 10
	maxSampleBytes = 64 << 10
	// An encoding must bring a sample down to this share of the best so far, since those that come later cost more.
	worthwhileShare = 0.97
	// From this length, a page's streams get codes of their own from zstd or gzip. So must those of its sample.
	longStream = 24 << 10
)

// compactEncodings returns the encodings that may replace PLAIN. The format also allows BYTE_STREAM_SPLIT for
// integers, and both it and DELTA_BYTE_ARRAY for values of fixed length, but not every reader does.
func compactEncodings(physical format.Type) []format.Encoding {
	switch physical {
	case format.Int32, format.Int64:
		return []format.Encoding{format.DeltaBinaryPacked}
	case format.Float, format.Double:
		return []format.Encoding{format.ByteStreamSplit}
	case format.ByteArray:
		return []format.Encoding{format.DeltaLengthByteArray, format.DeltaByteArray}
	}
	return nil
}

// encodeValues turns n PLAIN values into the values of a page. The result is plain itself, or lies in s.
func encodeValues(s *Scratch, leaf *layout.Leaf, encoding format.Encoding, plain []byte, n int) codec.Page {
	switch encoding {
	case format.DeltaBinaryPacked:
		if leaf.Physical == format.Int32 {
			s.values = delta.AppendInts(s.values[:0], mem.Cast[int32](plain))
		} else {
			s.values = delta.AppendInts(s.values[:0], mem.Cast[int64](plain))
		}
		return codec.Page{Values: s.values}
	case format.ByteStreamSplit:
		s.values = split.Append(s.values[:0], plain, leaf.Width)
		return codec.Page{Values: s.values, Streams: leaf.Width}
	case format.DeltaLengthByteArray:
		s.values = delta.AppendLengths(s.values[:0], plain, n)
	case format.DeltaByteArray:
		s.values = delta.AppendPrefixed(s.values[:0], plain, n)
	default:
		return codec.Page{Values: plain, Type: leaf.Physical, Count: n}
	}
	return codec.Page{Values: s.values, Type: leaf.Physical, Count: n}
}

// sample returns the first staged values, for a chunk of about so many such pages, and their number.
func (c *Column) sample(pages float64) (plain []byte, n int) {
	plain = c.page.plainValues()
	limit := int(min(max(float64(len(plain))*pages/sampleShare, minSampleBytes), maxSampleBytes))
	if width := c.leaf.Width; width > 0 {
		n = min(len(plain), limit) / width
		return plain[:n*width], n
	}
	rest := plain
	for len(rest) > 0 && len(plain)-len(rest) < limit {
		_, rest = nextValue(rest, 0)
		n++
	}
	return plain[:len(plain)-len(rest)], n
}

// storedSize returns the bytes that a sample takes when it is compressed.
func (c *Column) storedSize(s *Scratch, p codec.Page) (size float64) {
	if p.Streams > 0 && c.page.values >= longStream {
		for stream := range slices.Chunk(p.Values, len(p.Values)/p.Streams) {
			size += c.storedSize(s, codec.Page{Values: stream})
		}
		return size
	}
	head, tail, err := c.codec.CompressPage(&s.codec, p)
	if err != nil {
		return math.Inf(1) // If the codec is at fault, it fails on the whole page too.
	}
	return float64(len(head) + len(tail))
}

func (c *Column) mustChooseEncoding() bool {
	return c.Compact && !c.encodingChosen && compactEncodings(c.leaf.Physical) != nil
}

// chooseEncoding settles how the chunk stores values outside its dictionary, and returns what each is likely to take.
// The staged page has one PLAIN value or more.
func (c *Column) chooseEncoding(s *Scratch, pages float64) (valueBytes float64) {
	plain, n := c.sample(pages)
	size := func(encoding format.Encoding) float64 {
		return c.storedSize(s, encodeValues(s, c.leaf, encoding, plain, n))
	}
	best := size(format.Plain)
	for _, encoding := range compactEncodings(c.leaf.Physical) {
		if tried := size(encoding); tried < worthwhileShare*best {
			best = tried
			c.encoding = encoding
		}
	}
	c.encodingChosen = true
	return best / float64(n)
}

// beatsDictionary reports whether a compact column of numbers takes less room without the dictionary that its first
// page has started.
func (c *Column) beatsDictionary(s *Scratch, entries int, pages float64) bool {
	if !c.mustChooseEncoding() || c.leaf.Physical == format.ByteArray {
		return false
	}
	valueBytes := c.chooseEncoding(s, pages)
	ids := c.page.ids
	distinct := extrapolate(float64(entries), float64(rle.CountRuns(ids)), pages)
	_, n := c.sample(pages)
	s.values = appendIndices(s.values[:0], ids[:n], indexWidth(distinct))
	indexBytes := c.storedSize(s, codec.Page{Values: s.values}) / float64(n)
	entryBytes := compressedEntry(float64(c.leaf.Width))
	return valueBytes < worthwhileShare*(indexBytes+distinct*entryBytes/(float64(len(ids))*pages))
}
