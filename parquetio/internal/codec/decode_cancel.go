package codec

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// These are about the most that a codec expands in a few tens of milliseconds.
const (
	slowDecoderBytes = 2 << 20
	fastDecoderBytes = 16 << 20
)

// DecompressUntil is Decompress, but gives up a huge page once ctx ends. The codec cannot be stopped, so it is left
// behind. After that error the caller may free src, but must not write to it.
func DecompressUntil(ctx context.Context, c format.Codec, dst *[]byte, src []byte, size int, words bool) (err error) {
	quickBytes := fastDecoderBytes
	if c == format.Gzip || c == format.Brotli {
		quickBytes = slowDecoderBytes
	}
	if size <= quickBytes || ctx.Done() == nil {
		return Decompress(c, dst, src, size, words)
	}
	if len(src) <= pool.Largest { // The pool would hand its buffer to another reader.
		src = slices.Clone(src)
	}
	buffer := *dst
	*dst, err = detach.Call(ctx, func() ([]byte, error) {
		err := Decompress(c, &buffer, src, size, words)
		return buffer, err
	})
	return err
}
