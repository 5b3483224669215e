package codec

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// Page is the body of a page before compression.
type Page struct {
	Levels, Values []byte

	// Where Values holds whole values of a type, one after another, these are that type and their number.
	// For anything else, such as packed bits, they are zero.
	Type  format.Type
	Count int

	// Streams is how many parts of equal length Values has, if they have nothing in common, and else zero.
	Streams int
}

// Scratch is the working memory of one goroutine.
type Scratch struct {
	joined, head, tail []byte
}

// CompressPage returns a page's compressed body in two parts, which lie in the page itself or in s.
func (c Compressor) CompressPage(s *Scratch, p Page) (head, tail []byte, err error) {
	switch {
	case c.ID == format.Uncompressed:
		return p.Levels, p.Values, nil
	case c.ID == format.Snappy:
		return c.snappyPage(s, p)
	case len(p.Levels) > 0:
		s.joined = append(append(s.joined[:0], p.Levels...), p.Values...)
		p.Values = s.joined
	}
	tail, err = c.CompressPlain(&s.tail, p.Values, p.Type, p.Count)
	return nil, tail, err
}

// snappyPage compresses the levels and the values apart, which spares copying them together. A Snappy block is its
// length and then a series of elements, so the elements of two blocks make one.
func (c Compressor) snappyPage(s *Scratch, p Page) (head, tail []byte, err error) {
	s.joined = s2.EncodeSnappy(s.joined[:0], p.Levels)
	s.head = binary.AppendUvarint(s.head[:0], uint64(len(p.Levels)+len(p.Values)))
	s.head = append(s.head, snappyElements(s.joined)...)
	if p.Type == format.ByteArray && !mayShrink(&s.tail, p.Values) {
		const fourByteLiteral = 63 << 2 // the tag of a literal whose length, less one, follows in four bytes
		s.head = append(s.head, fourByteLiteral)
		s.head = binary.LittleEndian.AppendUint32(s.head, uint32(len(p.Values)-1))
		return s.head, p.Values, nil
	}
	if p.Type == format.FixedLenByteArray && p.Count > 0 && codeDecimals(&s.tail, p.Values, len(p.Values)/p.Count) {
		return s.head, s.tail, nil
	}
	if p.Streams > 0 && len(p.Values) > 0 {
		// After a stream of noise, the encoder would be skipping too fast to notice that the next one has matches.
		s.tail = s.tail[:0]
		for stream := range slices.Chunk(p.Values, len(p.Values)/p.Streams) {
			s.joined = s2.EncodeSnappy(s.joined[:0], stream)
			s.tail = append(s.tail, snappyElements(s.joined)...)
		}
		return s.head, s.tail, nil
	}
	block, err := c.CompressPlain(&s.tail, p.Values, p.Type, p.Count)
	return s.head, snappyElements(block), err
}

// snappyElements returns a block without the length that opens it.
func snappyElements(block []byte) []byte {
	_, size := binary.Uvarint(block)
	return block[size:]
}

const (
	minSampledBytes = 32 << 10 // a smaller page is simply compressed
	firstSample     = 2 << 10  // which is enough to show that most text shrinks
	samples         = 4        // that are spread over a page, if the first one does not shrink
	sampledShare    = 8        // together they are this part of the page,
	maxSample       = 32 << 10 // but none is longer than this
	leastGainShare  = 16       // a sample must shrink by this part
)

// mayShrink judges from samples whether Snappy would gain enough on strings. It passes quickly over random bytes. But
// random text, such as hexadecimal ids, has just enough matches to keep it at its slowest, for a gain of a few percent.
func mayShrink(scratch *[]byte, values []byte) bool {
	shrinks := func(sample []byte) bool {
		*scratch = s2.EncodeSnappy((*scratch)[:0], sample)
		return len(*scratch) <= len(sample)-len(sample)/leastGainShare
	}
	if len(values) < minSampledBytes || shrinks(values[:firstSample]) {
		return true
	}
	size := min(len(values)/(samples*sampledShare), maxSample)
	for i := 1; i <= samples; i++ {
		end := len(values) / samples * i
		if shrinks(values[end-size : end]) {
			return true
		}
	}
	return false
}
