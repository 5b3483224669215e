package iceberg

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// This file charges for compressed metadata before it is decoded. iceberg-go's readers allocate as they go and have no
// hook for that, so a file is first decompressed into nothing, to learn its size.

// These estimate what decoded metadata takes.
const (
	jsonRatio = 4 // for each byte of the table's JSON: the text, and what is parsed from it
	// avroRatio is for each byte of a manifest or of a list. Most are statistics, whose numbers take a byte or two.
	avroRatio = 8
	// blockRatio is added for the largest block, since a single record may fill it with lists that grow by copying.
	blockRatio  = 24
	recordBytes = 512
)

func newClaim(ctx context.Context, path string) *mem.Claim { return mem.NewClaim(ctx, "reading "+path) }

// chargingWriter discards what it is given, and charges a multiple of its size.
type chargingWriter struct {
	ctx   context.Context
	claim *mem.Claim
	ratio int64
}

func (w chargingWriter) Write(p []byte) (int, error) {
	return len(p), cmp.Or(w.ctx.Err(), w.claim.Grow(w.ratio*int64(len(p))))
}

// isRefusal tells the errors of a chargingWriter from those of a damaged file.
func isRefusal(err error) bool {
	kind := errs.KindOf(err)
	return kind == errs.Memory || kind == errs.Cancelled
}

// gunzip decompresses the table's JSON, and charges for it.
func gunzip(ctx context.Context, data []byte, claim *mem.Claim) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	charged := io.MultiWriter(chargingWriter{ctx, claim, jsonRatio}, &text)
	_, err = io.Copy(charged, io.LimitReader(reader, maxMetadataBytes))
	return text.Bytes(), err
}

// chargeAvro charges for decoding an Avro container, and returns how much of that its records will keep.
// It stops at any damage, which the decoder meets in the same place and reports.
func chargeAvro(ctx context.Context, data []byte, claim *mem.Claim) (kept int64, err error) {
	in := &avroInput{data: data}
	codec := blockCodec{name: in.header()}
	defer codec.close()
	out := chargingWriter{ctx, claim, avroRatio}
	var largest int64
	for len(in.data) > 0 {
		records := in.long()
		block := in.take(in.long())
		in.take(avroMarkerBytes)
		size, fault := codec.measure(out, block)
		if isRefusal(fault) {
			return 0, fault
		}
		overhead := recordBytes * min(max(records, 0), size)
		if err := claim.Grow(overhead + blockRatio*max(size-largest, 0)); err != nil {
			return 0, err
		}
		largest = max(largest, size)
		kept += overhead + avroRatio*size
		if fault != nil {
			break
		}
	}
	return kept, nil
}

// avroInput reads the framing of a container. After a fault it is empty.
type avroInput struct{ data []byte }

func (in *avroInput) long() int64 {
	value, n := binary.Varint(in.data)
	if n <= 0 {
		in.data = nil
		return 0
	}
	in.data = in.data[n:]
	return value
}

func (in *avroInput) take(n int64) []byte {
	if n < 0 || n > int64(len(in.data)) {
		in.data = nil
		return nil
	}
	taken := in.data[:n]
	in.data = in.data[n:]
	return taken
}

// header reads the magic, the map of metadata and the marker. It returns the name of the codec.
func (in *avroInput) header() (codec string) {
	const magicBytes = 4
	in.take(magicBytes)
	for count := in.long(); count != 0; count = in.long() {
		if count < 0 { // The entries' size in bytes follows such a count.
			count = -count
			in.long()
		}
		for ; count > 0 && len(in.data) > 0; count-- {
			key := in.take(in.long())
			value := in.take(in.long())
			if string(key) == "avro.codec" {
				codec = string(value)
			}
		}
	}
	in.take(avroMarkerBytes)
	return codec
}

// blockCodec decompresses the blocks of one container.
type blockCodec struct {
	name   string
	flate  io.ReadCloser
	zstd   *zstd.Decoder
	buffer []byte
}

// measure charges for a block as it is decompressed, and returns its size.
func (c *blockCodec) measure(out chargingWriter, block []byte) (int64, error) {
	size := len(block)
	switch c.name {
	case "deflate", "zstandard":
		stream, err := c.open(bytes.NewReader(block))
		if err != nil {
			return 0, err
		}
		if c.buffer == nil {
			c.buffer = make([]byte, 16<<10)
		}
		return io.CopyBuffer(out, stream, c.buffer)
	case "snappy":
		size, _ = s2.DecodedLen(block) // It is 0 for a damaged block.
	}
	return int64(size), out.claim.Grow(out.ratio * int64(size))
}

func (c *blockCodec) open(block io.Reader) (_ io.Reader, err error) {
	const maxWindow = 64 << 20 // as large as a block that the decoder takes
	switch {
	case c.flate != nil:
		return c.flate, c.flate.(flate.Resetter).Reset(block, nil)
	case c.zstd != nil:
		return c.zstd, c.zstd.Reset(block)
	case c.name == "deflate":
		c.flate = flate.NewReader(block)
		return c.flate, nil
	}
	c.zstd, err = zstd.NewReader(block, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return c.zstd, err
}

func (c *blockCodec) close() {
	if c.zstd != nil {
		c.zstd.Close()
	}
}
