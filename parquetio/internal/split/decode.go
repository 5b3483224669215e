// Package split encodes and decodes BYTE_STREAM_SPLIT, which stores the first bytes of all values, then the second,
// and so on.
package split

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
)

type decoder struct {
	data, out         []byte
	width, count, pos int
}

// NewDecoder reads a page of values that are width bytes wide.
func NewDecoder(data []byte, width int) (plain.FixedDecoder, error) {
	if len(data)%width != 0 {
		return nil, format.Damaged("%d bytes do not split into %d streams", len(data), width)
	}
	return &decoder{data: data, width: width, count: len(data) / width}, nil
}

func (d *decoder) Next(n int) ([]byte, error) {
	if n > d.count-d.pos {
		return nil, plain.ErrShort
	}
	d.out = slices.Grow(d.out[:0], n*d.width)[:n*d.width]
	simd.Unsplit(d.out, d.data[d.pos:], d.count, d.width)
	d.pos += n
	return d.out, nil
}
