package ipcio

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

const (
	maxBuffer     = 8 << 30
	maxRatio      = 1 << 15   // the most that zstd compresses by, which is more than LZ4 can
	maxZstdWindow = 128 << 20 // that of its highest level

	// A claim up to this size or this ratio is cheap to be wrong about, and is left for arrow-go to find out.
	credibleSize  = 1 << 20
	credibleRatio = 32

	notCompressed = -1 // stands in place of the size
)

// decompressedSize returns the size that a buffer of a compressed batch states in its first bytes. arrow-go allocates
// that much before it decompresses anything, so a large claim must be borne out first.
func decompressedSize(codec int, buffer []byte) (int, error) {
	if len(buffer) < longSize {
		return 0, damaged("a compressed buffer has only %d bytes", len(buffer))
	}
	claim := int64(binary.LittleEndian.Uint64(buffer))
	frame := buffer[longSize:]
	stored := int64(len(frame))
	if claim == notCompressed {
		return len(frame), nil
	}
	possible := claim >= 0 && claim <= min(maxRatio*stored, maxBuffer)
	credible := claim <= max(credibleSize, credibleRatio*stored)
	if !possible || !credible && !expandsTo(codec, frame, claim) {
		return 0, damaged("a buffer of %d bytes does not decompress to the %d that it claims", stored, claim)
	}
	return int(claim), nil
}

// expandsTo asks the frame's own header if that states a size, and else decompresses without keeping the result.
func expandsTo(codec int, frame []byte, size int64) bool {
	if codec == flatbuf.CodecLZ4Frame {
		return yields(lz4.NewReader(bytes.NewReader(frame)), size)
	}
	var header zstd.Header
	if header.Decode(frame) == nil && header.FrameContentSize == uint64(size) {
		return true
	}
	r, err := zstd.NewReader(bytes.NewReader(frame),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return false
	}
	defer r.Close()
	return yields(r, size)
}

func yields(r io.Reader, size int64) bool {
	_, err := io.CopyN(io.Discard, r, size)
	return err == nil
}
