package codec

import (
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ZstdContext is the working memory of libzstd, for one goroutine at a time.
type ZstdContext interface {
	// CompressLevel returns src as one frame, in dst if that has the capacity for the worst case.
	CompressLevel(dst, src []byte, level int) ([]byte, error)
	// DecompressInto fails if src holds more than dst does. Neither may be empty.
	DecompressInto(dst, src []byte) (int, error)
}

// libzstd recycles contexts. Its New is nil unless the program links the library.
var libzstd sync.Pool

// LinkZstd is for the init function of package libzstd. It keeps cgo out of the programs that do not ask for it.
func LinkZstd(newContext func() ZstdContext) {
	libzstd.New = func() any { return newContext() }
}

func hasLibzstd() bool { return libzstd.New != nil }

func compressLibzstd(dst, src []byte, level int) ([]byte, error) {
	// This is at least the library's ZSTD_COMPRESSBOUND.
	worstCase := len(src) + len(src)/256 + 64
	ctx := libzstd.Get().(ZstdContext)
	defer libzstd.Put(ctx)
	return ctx.CompressLevel(slices.Grow(dst, worstCase), src, level)
}

// decodeLibzstd fills dst. It allocates no window, whatever the frame asks for, since dst serves as one.
func decodeLibzstd(dst, src []byte) error {
	ctx := libzstd.Get().(ZstdContext)
	defer libzstd.Put(ctx)
	n, err := ctx.DecompressInto(dst, src)
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

// isOneFrame reports whether src is exactly one frame of today's format, as nearly every page is. Only those go to
// libzstd, which would hand any frame from before zstd 1.0 to old decoders that a hostile file should not reach.
func isOneFrame(src []byte) bool {
	const (
		blockHeaderBytes = 3
		checksumBytes    = 4
		repeatedByte     = 1 // the type of a block that stores one byte, whatever its size
	)
	var frame zstd.Header
	if frame.Decode(src) != nil || frame.Skippable {
		return false
	}
	end := frame.HeaderSize
	for last := false; !last; {
		if end+blockHeaderBytes > len(src) {
			return false
		}
		// From its lowest bit, a block's header has the mark of the last block, two bits of type, and the size.
		header := int(src[end]) | int(src[end+1])<<8 | int(src[end+2])<<16
		last = header&1 == 1
		stored := header >> 3
		if header>>1&3 == repeatedByte {
			stored = 1
		}
		end += blockHeaderBytes + stored
	}
	if frame.HasCheckSum {
		end += checksumBytes
	}
	return end == len(src)
}
