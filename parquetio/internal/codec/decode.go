// Package codec compresses and decompresses pages.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// The most that each codec can expand by.
const (
	maxSnappyRatio = 22 // its densest element makes 64 bytes out of 3
	maxLZ4Ratio    = 255
	maxZstdRatio   = 1 << 15 // a block of 4 bytes makes at most 128 KiB
)

// A stream decoder allocates its window, so that is held to the one of zstd's highest level.
// A frame that is decoded at once needs none.
const (
	maxStreamWindow = 128 << 20
	maxFrameWindow  = 1 << 31
)

const lz4FrameMagic = "\x04\x22\x4d\x18"

var errPageSize = errors.New("its size is not the one in its header")

// Decompress expands src to exactly size bytes in *dst, a buffer of package pool.
// words is a hint that the page holds PLAIN integers of eight bytes.
func Decompress(c format.Codec, dst *[]byte, src []byte, size int, words bool) error {
	var err error
	switch {
	case size == 0:
		pool.Resize(dst, 0)
	case c == format.Uncompressed && size == len(src):
		copy(pool.Resize(dst, size), src)
	case c == format.Uncompressed:
		err = errPageSize
	case c == format.Snappy:
		err = decodeSnappy(dst, src, size, words)
	case c == format.Zstd:
		err = decodeZstd(dst, src, size)
	case c == format.Gzip:
		err = decodeGzip(dst, src, size)
	case c == format.Brotli:
		err = drain(dst, brotli.NewReader(bytes.NewReader(src)), len(src), size)
	case c == format.LZ4 || c == format.LZ4Raw:
		err = decodeLZ4(dst, src, size, c == format.LZ4)
	default:
		return errs.New(errs.Unsupported, "the compression codec %v is not supported", c)
	}
	if err != nil {
		return format.Damaged("a page does not decompress as %v: %v", c, err)
	}
	return nil
}

// credible returns the size that a page may claim before its bytes have borne the claim out.
func credible(compressed int) int {
	const anySize, usualRatio = 4 << 20, 32
	return max(anySize, usualRatio*compressed)
}

// drainGrowth is the factor by which the buffer of a stream grows.
const drainGrowth = 8

// WorkingMemory returns what Decompress takes besides the size of the page, where that is more than a few megabytes.
func WorkingMemory(c format.Codec, src []byte, size int) int {
	if size <= credible(len(src)) {
		return 0
	}
	switch c {
	case format.Gzip, format.Brotli, format.LZ4:
		return size / drainGrowth
	case format.Zstd:
		var frame zstd.Header
		if frame.Decode(src) != nil || frame.FrameContentSize != uint64(size) {
			return size/drainGrowth + int(min(max(frame.WindowSize, frame.FrameContentSize), maxStreamWindow))
		}
	}
	return 0
}

func decodeSnappy(dst *[]byte, src []byte, size int, words bool) error {
	n, header := binary.Uvarint(src)
	if n != uint64(size) || size > maxSnappyRatio*len(src) {
		return errPageSize
	}
	if simd.Unsnappy(pool.Resize(dst, size), src[header:], words) {
		return nil
	}
	_, err := s2.Decode(*dst, src)
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(runtime.GOMAXPROCS(0)),
		zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(maxFrameWindow))
})

func decodeZstd(dst *[]byte, src []byte, size int) error {
	if size/maxZstdRatio > len(src) {
		return errPageSize
	}
	var frame zstd.Header
	if size > credible(len(src)) && (frame.Decode(src) != nil || frame.FrameContentSize != uint64(size)) {
		r, err := zstd.NewReader(bytes.NewReader(src),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxStreamWindow))
		if err != nil {
			return err
		}
		defer r.Close()
		return drain(dst, r, len(src), size)
	}
	if hasLibzstd() && isOneFrame(src) {
		return decodeLibzstd(pool.Resize(dst, size), src)
	}
	d, err := zstdDecoder()
	if err != nil {
		return err
	}
	buf := pool.Resize(dst, size)
	out, err := d.DecodeAll(src, buf[:0])
	if err == nil && len(out) != size {
		return errPageSize
	}
	if err == nil && &out[0] != &buf[0] {
		copy(buf, out)
	}
	return err
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decodeGzip(dst *[]byte, src []byte, size int) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(src)); err != nil {
		return err
	}
	return drain(dst, r, len(src), size)
}

// drain reads a stream to its end. The buffer grows only as fast as the stream fills it.
func drain(dst *[]byte, r io.Reader, compressed, size int) error {
	// The steps are counted back from the size, so that the last buffer but one is small.
	first := size
	for first > credible(compressed) {
		first = first/drainGrowth + 1
	}
	if _, err := io.ReadFull(r, pool.Resize(dst, first)); err != nil {
		return err
	}
	for len(*dst) < size {
		old := *dst
		*dst = pool.Get[byte](min(size, drainGrowth*len(old)))
		n := copy(*dst, old)
		pool.Put(old)
		if _, err := io.ReadFull(r, (*dst)[n:]); err != nil {
			return err
		}
	}
	// Reading on verifies the checksum in the stream's trailer.
	var extra [1]byte
	if _, err := io.ReadFull(r, extra[:]); err != io.EOF {
		return errors.Join(errPageSize, err)
	}
	return nil
}

// decodeLZ4 reads a bare block. Under the old codec, writers also used Hadoop's framing and LZ4's own.
func decodeLZ4(dst *[]byte, src []byte, size int, old bool) error {
	if size > maxLZ4Ratio*len(src) {
		return errPageSize
	}
	buf := pool.Resize(dst, size)
	if old && decodeHadoop(buf, src) {
		return nil
	}
	n, err := lz4.UncompressBlock(src, buf)
	switch {
	case err == nil && n == size:
		return nil
	case old && bytes.HasPrefix(src, []byte(lz4FrameMagic)):
		return drain(dst, lz4.NewReader(bytes.NewReader(src)), len(src), size)
	case err == nil:
		return errPageSize
	}
	return err
}

// decodeHadoop reads frames that each hold their expanded size, then one or more sized blocks.
func decodeHadoop(dst, src []byte) bool {
	next := func() int {
		if len(src) < 4 {
			return -1
		}
		n := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return n
	}
	for len(src) > 0 {
		want := next()
		if want < 0 || want > len(dst) {
			return false
		}
		for want > 0 {
			size := next()
			if size <= 0 || size > len(src) {
				return false
			}
			n, err := lz4.UncompressBlock(src[:size], dst[:want])
			if err != nil {
				return false
			}
			src = src[size:]
			dst = dst[n:]
			want -= n
		}
	}
	return len(dst) == 0
}
