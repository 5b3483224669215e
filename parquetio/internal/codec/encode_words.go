package codec

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	trialBytes = 16 << 10
	// maxWordsPage is the largest page that one trial may speak for.
	maxWordsPage = 4 << 20
)

// compressWords is Compress for a page that ends in n values of eight bytes. Times, ids and amounts share their
// high bytes with a value close by. Coding just that is faster than the library's search, which also misses
// matches under six bytes. A trial decides between them.
func (c Compressor) compressWords(scratch *[]byte, src []byte, n int) ([]byte, error) {
	fastestZstd := c.ID == format.Zstd && !hasLibzstd() && zstd.EncoderLevelFromZstd(c.level) == zstd.SpeedFastest
	if c.ID != format.Snappy && !fastestZstd || 8*n < 4*trialBytes || len(src) > maxWordsPage {
		return c.Compress(scratch, src)
	}
	levels, words := src[:len(src)-8*n], src[len(src)-8*n:]
	dst := slices.Grow((*scratch)[:0], s2.MaxEncodedLen(len(src))+n+64)
	sample := words[n/2*8:][:trialBytes]
	*scratch = dst
	coded, _ := simd.AppendSnappyWords(dst, sample)
	own, library := len(coded), len(s2.EncodeSnappy(dst, sample))
	if fastestZstd && own < library*9/10 { // that level of the Go codec misses the same matches
		c.level = thoroughZstdLevel
	}
	if fastestZstd || own > min(library*51/50, trialBytes*15/16) {
		return c.Compress(scratch, src)
	}
	// Snappy's elements follow one another, so those of the levels need only lose their own length.
	packed := s2.EncodeSnappy(nil, levels)
	_, header := binary.Uvarint(packed)
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	dst = append(dst, packed[header:]...)
	dst, repeats := simd.AppendSnappyWords(dst, words)
	if repeats > n/8 { // the library takes a whole run in one copy
		return c.Compress(scratch, src)
	}
	return dst, nil
}
