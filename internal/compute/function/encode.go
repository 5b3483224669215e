package function

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// Aggregates and sets keep values of any type as bytes, which pin no vector and are easy to measure.

// The first byte of an encoded value.
const (
	nullTag  = 0
	valueTag = 1
)

// appendValue writes row i so that readValue can restore it.
func appendValue(dst []byte, v *vector, i int) []byte { return new(poller).appendValue(dst, v, i) }

// appendValue polls within a long list.
func (p *poller) appendValue(dst []byte, v *vector, i int) []byte {
	if v.Layout == column.Const {
		v, i = v.Base, 0
	}
	if v.IsNull(i) {
		return append(dst, nullTag)
	}
	dst = append(dst, valueTag)
	switch v.Type.Physical() {
	case column.Bool:
		return append(dst, column.Bit(v.Bool(i)))
	case column.String:
		value := v.Bytes(i)
		return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
	case column.List, column.Array:
		elems, lo, hi := v.Span(i)
		dst = binary.AppendUvarint(dst, uint64(hi-lo))
		for ; lo < hi; lo++ {
			p.step()
			dst = p.appendValue(dst, elems, lo)
		}
		return dst
	case column.Struct:
		for _, kid := range v.Kids {
			dst = p.appendValue(dst, kid, i)
		}
		return dst
	case column.Int128:
		x := spell.StoredInteger(v, i)
		dst = binary.NativeEndian.AppendUint64(dst, uint64(x.Hi))
		return binary.NativeEndian.AppendUint64(dst, x.Lo)
	}
	width := v.Type.Width()
	return append(dst, v.Data[i*width:][:width]...)
}

// readValue appends the first value of src to b, and returns the rest. No bytes at all stand for null.
func readValue(b *column.Builder, t *typ, src []byte) []byte { return new(poller).readValue(b, t, src) }

// readValue polls within a long list.
func (p *poller) readValue(b *column.Builder, t *typ, src []byte) []byte {
	if len(src) == 0 || src[0] == nullTag {
		b.AppendNull()
		return src[min(len(src), 1):]
	}
	src = src[1:]
	switch t.Physical() {
	case column.Bool:
		b.AppendBool(src[0] != 0)
		return src[1:]
	case column.String:
		size, n := binary.Uvarint(src)
		b.AppendBytes(src[n:][:size])
		return src[n:][size:]
	case column.List, column.Array:
		count, n := binary.Uvarint(src)
		src = src[n:]
		for range count {
			p.step()
			src = p.readValue(b.Kid(0), t.Elem(), src)
		}
		b.EndRow()
		return src
	case column.Struct:
		for i, f := range t.Fields {
			src = p.readValue(b.Kid(i), f.Type, src)
		}
		b.EndRow()
		return src
	}
	switch t.Width() {
	case 1:
		column.Append(b, src[0])
	case 2:
		column.Append(b, mem.Cast[[2]byte](src)[0])
	case 4:
		column.Append(b, mem.Cast[[4]byte](src)[0])
	case 8:
		column.Append(b, mem.Cast[[8]byte](src)[0])
	default:
		column.Append(b, mem.Cast[[16]byte](src)[0])
	}
	return src[t.Width():]
}
