package ipcio

import (
	"bufio"
	"cmp"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/unzstd"
)

const (
	noCodec       = -1
	notCompressed = -1 // stands in place of a buffer's size

	maxRatio = 1 << 15 // the most that zstd compresses by, which is more than LZ4 can

	// A stated size up to this size or this ratio is cheap to be wrong about.
	credibleSize  = 1 << 20
	credibleRatio = 32

	// longestAtOnce is the most that is decompressed in one call, which cannot be cancelled.
	longestAtOnce = 32 << 20
	// longestFetch is the most that a decoder reads ahead of itself in a file.
	longestFetch = 1 << 20
)

// mostContent returns the most that a compressed buffer can hold.
func mostContent(storedSize int) int { return maxRatio * min(storedSize, maxBody/maxRatio) }

func (b *buffer) falseSize() error {
	return damaged("a buffer of %d bytes does not decompress to the %d that it claims", b.storedSize, b.size)
}

// sureSize returns how much may be allocated for the content before any more of it is seen.
func (b *buffer) sureSize() int {
	var header zstd.Header
	if b.codec == flatbuf.CodecZstd && header.Decode(b.inMemory) == nil && header.FrameContentSize == uint64(b.size) {
		return b.size
	}
	return max(credibleSize, credibleRatio*b.storedSize, b.taken)
}

// zstdDecoders decode a whole frame, and fail where that is longer than the room that they are given.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // valid options
	return decoder
}}

// decompress returns the whole content.
func (b *buffer) decompress(u *usage) (content []byte, err error) {
	if b.inFile != nil && b.size <= longestAtOnce {
		b.inMemory, err = u.read(&u.pieceBytes, b.stored(), b.storedSize, b.storedSize)
		if err != nil {
			return nil, err
		}
		inFile := b.inFile
		b.inFile = nil
		defer func() { b.inMemory, b.inFile = nil, inFile }()
	}
	if b.codec == flatbuf.CodecZstd && b.size <= min(b.sureSize(), longestAtOnce) {
		return b.decodeAll(u)
	}
	decoder := b.newDecoder(u)
	defer decoder.Close()
	b.stream = decoder
	defer func() { b.stream = nil }()
	return b.readContent(u, &u.batchBytes, b.size)
}

func (b *buffer) decodeAll(u *usage) ([]byte, error) {
	if err := cmp.Or(u.ctx.Err(), u.add(&u.batchBytes, b.size)); err != nil {
		return nil, err
	}
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	content, err := decoder.DecodeAll(b.inMemory, mem.RawBytes(b.size)[:0])
	if err != nil || len(content) != b.size {
		return nil, b.falseSize()
	}
	return content, nil
}

// startDecoder makes the stream of a buffer that is decompressed a piece at a time.
func (b *buffer) startDecoder(u *usage) error {
	size := b.fetchSize()
	if b.codec == flatbuf.CodecLZ4Frame { // The decoder of zstd makes its own claim.
		size += b.lz4BlockSize(u)
	}
	if err := u.add(&u.batchBytes, size); err != nil {
		return err
	}
	decoder := b.newDecoder(u)
	b.decoder = decoder
	u.streamed = append(u.streamed, b)
	b.stream = decoder
	return nil
}

// fetchSize returns how much a decoder reads at once.
func (b *buffer) fetchSize() int {
	const fetchesOfBuffer = 8
	if b.inFile == nil {
		return 0
	}
	return min(max(b.storedSize/fetchesOfBuffer, minFirstRead), longestFetch)
}

// lz4BlockSize returns the size of the blocks that the frame's descriptor states. Its decoder holds two of them.
func (b *buffer) lz4BlockSize(u *usage) int {
	const descriptorAt = 5
	head := make([]byte, descriptorAt+1)
	_ = u.fill(b.stored(), head) // a fault shows again when the frame is read
	sizeCode := head[descriptorAt] >> 4 & 7
	return 256 << (2 * sizeCode)
}

func (b *buffer) newDecoder(u *usage) io.ReadCloser {
	frame := b.stored()
	if b.inFile != nil {
		frame = bufio.NewReaderSize(frame, b.fetchSize())
	}
	if b.codec == flatbuf.CodecZstd {
		return unzstd.NewReader(u.ctx, frame)
	}
	return lz4Decoder{lz4.NewReader(frame)}
}

type lz4Decoder struct{ *lz4.Reader }

// Close gives the blocks back to the library's pool.
func (d lz4Decoder) Close() error {
	d.Reset(nil)
	return nil
}

// readContent reads the next n bytes of the buffer's stream.
func (b *buffer) readContent(u *usage, counter *int, n int) ([]byte, error) {
	content, err := u.read(counter, b.stream, n, b.sureSize())
	if b.codec == noCodec {
		return content, err
	}
	if err == nil && b.taken+n == b.size {
		err = expectEnd(b.stream)
	}
	if err != nil && errs.KindOf(errs.Default(errs.Data, err)) == errs.Data {
		return nil, b.falseSize()
	}
	return content, err
}

// expectEnd reads past the last byte of a frame's content, which also tests its checksum.
func expectEnd(decoder io.Reader) error {
	n, err := io.ReadFull(decoder, make([]byte, 1))
	switch {
	case n > 0:
		return errDamaged
	case err == io.EOF:
		return nil
	}
	return err
}
