// Package plain decodes the PLAIN encoding, and names what the decoders of other encodings produce.
package plain

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// ErrShort is the fault of a page whose values end too soon.
var ErrShort = format.Damaged("a page has fewer values than it claims")

// FixedDecoder reads a page of fixed-width values.
type FixedDecoder interface {
	// Next returns the next n values in the plain encoding, in a buffer that the next call may reuse.
	Next(n int) ([]byte, error)
}

// Span places one byte array in a buffer.
type Span struct{ Start, Len uint32 }

// BytesDecoder reads a page of byte arrays.
type BytesDecoder interface {
	// Next fills at least the first of spans, in ascending order. It returns how many it filled,
	// and their buffer: the page, or new memory. Either has pool.Slack bytes of spare capacity.
	Next(spans []Span) (buf []byte, n int, err error)
}

// Fixed is the FixedDecoder of plain values.
type Fixed struct {
	Data  []byte
	Width int
}

// Next implements FixedDecoder.
func (d *Fixed) Next(n int) ([]byte, error) {
	if n*d.Width > len(d.Data) {
		return nil, ErrShort
	}
	values := d.Data[:n*d.Width]
	d.Data = d.Data[len(values):]
	return values, nil
}

// Bytes is the BytesDecoder of plain values, each of which follows its length.
type Bytes struct {
	Data []byte
	pos  int
}

// Next implements BytesDecoder.
func (d *Bytes) Next(spans []Span) ([]byte, int, error) {
	data := d.Data
	pos := simd.FindSpans(mem.Cast[[2]uint32](spans), data, d.pos)
	if pos > len(data) {
		return nil, 0, ErrShort
	}
	d.pos = pos
	return data, len(spans), nil
}
