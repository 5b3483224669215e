// Package plain decodes the PLAIN encoding, and names what the decoders of other encodings produce.
package plain

import (
	"encoding/binary"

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
	data, pos := d.Data, d.pos
	for i := range spans {
		if pos+4 > len(data) {
			return nil, 0, ErrShort
		}
		n := binary.LittleEndian.Uint32(data[pos : pos+4 : pos+4])
		spans[i] = Span{uint32(pos + 4), n}
		pos += 4 + int(n)
	}
	if pos > len(data) {
		return nil, 0, ErrShort
	}
	d.pos = pos
	return data, len(spans), nil
}
