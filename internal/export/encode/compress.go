package encode

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// The codecs.
const (
	Gzip = "gzip"
	Zstd = "zstd"
	LZ4  = "lz4"
)

const (
	defaultGzipLevel = 6
	defaultZstdLevel = 3
	maxZstdLevel     = 22
)

func (o Options) checkCompression() error {
	codecs := Gzip + ", " + Zstd
	maxLevels := map[string]int{"": 0, Gzip: gzip.BestCompression, Zstd: maxZstdLevel}
	if o.Format.IsArrow() {
		codecs = Zstd + ", " + LZ4
		maxLevels = map[string]int{"": 0, LZ4: 0, Zstd: maxZstdLevel}
	}
	maxLevel, isKnown := maxLevels[o.Compression]
	switch {
	case !isKnown:
		return errs.New(errs.Invalid, "%s cannot have the compression %q: use %s or none",
			o.Format.Title(), o.Compression, codecs)
	case o.CompressionLevel != 0 && maxLevel == 0:
		return errs.New(errs.Invalid, "the compression %s has no level", cmp.Or(o.Compression, "none"))
	case o.CompressionLevel < 0 || o.CompressionLevel > maxLevel:
		return errs.New(errs.Invalid, "the compression level of %s is from 1 to %d", o.Compression, maxLevel)
	}
	return nil
}

// compressor appends a chunk as one gzip member or zstd frame. Both formats define a run of those as one file,
// which lets chunks be compressed in parallel. It is safe for concurrent use.
type compressor func(dst, chunk []byte) []byte

func newCompressor(o Options) (compressor, error) {
	switch {
	case o.Format.IsArrow() || o.Compression == "":
		return nil, nil
	case o.Compression == Gzip:
		return newGzipCompressor(cmp.Or(o.CompressionLevel, defaultGzipLevel)), nil
	}
	encoder, err := zstd.NewWriter(nil,
		zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(o.CompressionLevel, defaultZstdLevel))),
		zstd.WithEncoderConcurrency(min(o.Threads, maxWorkers)),
		zstd.WithWindowSize(chunkBytes),
		zstd.WithZeroFrames(true))
	return func(dst, chunk []byte) []byte { return encoder.EncodeAll(chunk, dst) }, err
}

func newGzipCompressor(level int) compressor {
	writers := sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, level) // the level has been checked
		return w
	}}
	return func(dst, chunk []byte) []byte {
		out := bytes.NewBuffer(dst)
		w := writers.Get().(*gzip.Writer)
		defer writers.Put(w)
		w.Reset(out)
		_, _ = w.Write(chunk) // a bytes.Buffer does not fail
		_ = w.Close()
		return out.Bytes()
	}
}
