package codec

import (
	"context"
	"io"
	"runtime"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// These are about the most that a codec compresses in a few tens of milliseconds. Snappy is about as fast as the copy
// that leaving it behind would take.
const (
	highestFastZstdLevel = 5
	fastZstdBytes        = 4 << 20
	slowCodecBytes       = 8 << 10
)

// Until returns a compressor that gives up a page once ctx ends. One page can take seconds at the highest levels.
func (c Compressor) Until(ctx context.Context) Compressor {
	if ctx.Done() != nil {
		c.ctx = ctx
	}
	return c
}

func (c Compressor) isSlow(bytes int) bool {
	if c.ID == format.Zstd && c.level <= highestFastZstdLevel {
		return bytes > fastZstdBytes
	}
	return (c.ID == format.Zstd || c.ID == format.Gzip) && bytes > slowCodecBytes
}

// compressDetached gives the codec, which cannot be stopped, buffers of its own, so that it can be left behind.
func (c Compressor) compressDetached(scratch *[]byte, src []byte) (_ []byte, err error) {
	ownSource := slices.Clone(src)
	ownScratch := *scratch
	*scratch, err = detach.Call(c.ctx, func() ([]byte, error) { return c.compress(&ownScratch, ownSource) })
	return *scratch, err
}

// writeInSteps keeps a streaming codec that was left behind from taking a processor for long.
func (c Compressor) writeInSteps(codec io.Writer, src []byte) error {
	const stepBytes = 8 << 10
	for step := range slices.Chunk(src, stepBytes) {
		if c.ctx != nil && c.ctx.Err() != nil {
			return c.ctx.Err()
		}
		if _, err := codec.Write(step); err != nil {
			return err
		}
		runtime.Gosched() // The goroutines that pass a cancellation on would otherwise each wait for a preemption.
	}
	return nil
}
