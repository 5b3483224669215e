package codec

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	defaultGzipLevel = 6
	defaultZstdLevel = 2
	highestZstdLevel = 22

	// Without a level from the user, zstd takes the next one for the pages on which that is known to pay. One kind
	// is strings of longTextBytes or more on average, whose repeats lie further apart than the default remembers.
	thoroughZstdLevel = 3
	longTextBytes     = 256
)

// Compressor is a codec at one level. It is safe for concurrent use.
type Compressor struct {
	ID       format.Codec
	level    int
	adaptive bool            // the user named no level, so some pages may get another
	ctx      context.Context // nil if nothing can cancel
}

// New looks up a codec. The empty name is snappy, and level 0 is the codec's default.
func New(name string, level int) (Compressor, error) {
	var c Compressor
	highest := 0
	name = cmp.Or(name, "snappy")
	switch strings.ToLower(name) {
	case "none", "uncompressed":
		c.ID = format.Uncompressed
	case "snappy":
		c.ID = format.Snappy
	case "gzip":
		c = Compressor{ID: format.Gzip, level: cmp.Or(level, defaultGzipLevel)}
		highest = gzip.BestCompression
	case "zstd":
		c = Compressor{ID: format.Zstd, level: cmp.Or(level, defaultZstdLevel), adaptive: level == 0}
		highest = highestZstdLevel
	default:
		return c, errs.New(errs.Invalid, "unknown compression %q: use snappy, zstd, gzip or none", name)
	}
	if level != 0 && highest == 0 {
		return c, errs.New(errs.Invalid, "compression %s takes no level", name)
	}
	if level < 0 || level > highest {
		return c, errs.New(errs.Invalid, "compression level %d is outside 1 to %d, the range of %s", level, highest, name)
	}
	return c, nil
}

// Compresses reports whether c is a codec at all.
func (c Compressor) Compresses() bool { return c.ID != format.Uncompressed }

// Encoders are large, so all writers share them, by level.
var (
	gzips [gzip.BestCompression + 1]sync.Pool
	zstds [zstd.SpeedBestCompression + 1]sync.Pool
)

// CompressPlain is Compress for a page that ends in n PLAIN values, some types of which have a better way.
func (c Compressor) CompressPlain(scratch *[]byte, src []byte, physical format.Type, n int) ([]byte, error) {
	switch physical {
	case format.ByteArray:
		if c.adaptive && len(src) >= longTextBytes*n {
			c.level = thoroughZstdLevel
		}
	case format.Int64, format.Double:
		return c.compressWords(scratch, src, n)
	}
	return c.Compress(scratch, src)
}

// Compress returns src compressed. The result is src itself or lies in *scratch, which grows as needed.
func (c Compressor) Compress(scratch *[]byte, src []byte) ([]byte, error) {
	if c.ctx != nil && c.isSlow(len(src)) {
		return c.compressDetached(scratch, src)
	}
	return c.compress(scratch, src)
}

func (c Compressor) compress(scratch *[]byte, src []byte) (_ []byte, err error) {
	switch c.ID {
	case format.Snappy:
		*scratch = s2.EncodeSnappy((*scratch)[:0], src)
	case format.Zstd:
		*scratch, err = c.zstd((*scratch)[:0], src)
	case format.Gzip:
		*scratch, err = c.gzip((*scratch)[:0], src)
	default:
		return src, nil
	}
	return *scratch, err
}

func (c Compressor) zstd(dst, src []byte) (_ []byte, err error) {
	if hasLibzstd() {
		return compressLibzstd(dst, src, c.level)
	}
	level := zstd.EncoderLevelFromZstd(c.level)
	enc, ok := zstds[level].Get().(*zstd.Encoder)
	if !ok {
		// The page has a CRC of its own. Packed indices have no matches, but often a skew that entropy coding finds.
		enc, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true),
			zstd.WithWindowSize(1<<20))
		if err != nil {
			return nil, err
		}
	}
	dst = enc.EncodeAll(src, dst)
	zstds[level].Put(enc)
	return dst, nil
}

func (c Compressor) gzip(dst, src []byte) (_ []byte, err error) {
	out := bytes.NewBuffer(dst)
	enc, ok := gzips[c.level].Get().(*gzip.Writer)
	if ok {
		enc.Reset(out)
	} else {
		enc, err = gzip.NewWriterLevel(out, c.level)
		if err != nil {
			return nil, err
		}
	}
	err = c.writeInSteps(enc, src)
	if err == nil {
		err = enc.Close()
	}
	gzips[c.level].Put(enc)
	return out.Bytes(), err
}
