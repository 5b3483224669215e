// Package unzstd decompresses a zstd stream within the memory limit.
//
// Each frame of a stream states the size of its window, which the decoder allocates. A few bytes can ask for hundreds
// of megabytes. So the frames go to the decoder one at a time, each after its window is claimed.
package unzstd

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	// decoderBytes is what a decoder holds beside its window.
	decoderBytes = 512 << 10
	// longestRead keeps the time between two looks at the context short.
	longestRead = 1 << 20
)

type reader struct {
	ctx     context.Context
	claim   *mem.Claim
	frame   frame
	decoder *zstd.Decoder
	inFrame bool
	err     error
}

// NewReader returns the content of a stream. Closing it gives back its memory, as does reading it to the end.
func NewReader(ctx context.Context, in io.Reader) io.ReadCloser {
	return &reader{
		ctx:   ctx,
		claim: mem.NewClaim(ctx, "the window of a zstd frame"),
		frame: frame{in: bufio.NewReader(in)},
	}
}

func (r *reader) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && r.err == nil {
		r.err = r.ctx.Err()
		switch {
		case r.err != nil:
		case !r.inFrame:
			r.err = r.startFrame()
		default:
			n, r.err = r.readFrame(p[:min(len(p), longestRead)])
		}
	}
	if r.err != nil {
		r.release()
	}
	return n, r.err
}

func (r *reader) readFrame(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	if err == io.EOF {
		r.inFrame = false
		return n, nil
	}
	return n, err
}

// startFrame gives the next frame to the decoder, or passes over it if it has no content.
func (r *reader) startFrame() error {
	in := r.frame.in
	head, err := in.Peek(zstd.HeaderMaxSize)
	if len(head) == 0 || err != nil && err != io.EOF {
		return err
	}
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return err
	}
	if header.Skippable {
		_, err := in.Discard(header.HeaderSize + int(header.SkippableSize))
		return unexpected(err)
	}
	if err := r.claim.Resize(max(r.claim.Size(), windowBytes(header)+decoderBytes)); err != nil {
		return err
	}
	if r.decoder == nil {
		r.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
	}
	r.frame = frame{in: in, left: header.HeaderSize, hasChecksum: header.HasCheckSum}
	r.inFrame = true
	return r.decoder.Reset(&r.frame)
}

// windowBytes returns how much of its window a frame can fill.
func windowBytes(header zstd.Header) int64 {
	const refusedByDecoder = 1 << 40
	size := cmp.Or(header.WindowSize, header.FrameContentSize) // A frame of one segment states only the latter.
	if header.HasFCS {
		size = min(size, header.FrameContentSize)
	}
	return int64(min(size, refusedByDecoder))
}

func (r *reader) release() {
	if r.decoder != nil {
		r.decoder.Close()
		r.decoder = nil
	}
	r.claim.Release()
}

func (r *reader) Close() error {
	r.err = cmp.Or(r.err, io.ErrClosedPipe)
	r.release()
	return nil
}

// frame gives the bytes of one frame, whose end it finds by the headers of its blocks. See RFC 8878, section 3.1.1.2.
type frame struct {
	in          *bufio.Reader
	left        int // bytes before the next block's header
	isLastBlock bool
	hasChecksum bool
}

func (f *frame) Read(p []byte) (int, error) {
	if f.left == 0 && f.isLastBlock {
		return 0, io.EOF
	}
	if f.left == 0 {
		if err := f.startBlock(); err != nil {
			return 0, err
		}
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, unexpected(err)
}

func (f *frame) startBlock() error {
	const (
		headerBytes   = 3
		checksumBytes = 4
		repeatedByte  = 1 // the type of a block that holds one byte, whatever its size
	)
	head, err := f.in.Peek(headerBytes)
	if err != nil {
		return unexpected(err)
	}
	header := int(head[0]) | int(head[1])<<8 | int(head[2])<<16
	f.isLastBlock = header&1 != 0
	size := header >> 3
	if blockType := header >> 1 & 3; blockType == repeatedByte {
		size = 1
	}
	f.left = headerBytes + size
	if f.isLastBlock && f.hasChecksum {
		f.left += checksumBytes
	}
	return nil
}

func unexpected(err error) error {
	if err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}
