package column

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// An encoded vector is its layout and length, its Valid, Data and Chars buffers, then its Base or Kids. Each
// piece is padded to eight bytes, so that reading it back copies nothing. Only the process that wrote it reads it.

func appendWord(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

func padded(dst []byte) []byte { return append(dst, make([]byte, -len(dst)&7)...) }

func appendBuffer(dst, data []byte) []byte {
	return padded(append(appendWord(dst, len(data)), data...))
}

// AppendEncoded appends v in the form that scratch files hold.
func AppendEncoded(dst []byte, v *Vector) []byte {
	if v.Layout == Dict && 2*v.Base.Len > v.Len {
		v = v.Plain()
	}
	if v.Type.Physical() == List && v.Layout == Flat {
		if offsets := v.Offsets(); int(offsets[v.Len]-offsets[0]) < v.Kids[0].Len {
			v = v.Take(Sequence(0, v.Len))
		}
	}
	if v.Type.Physical() == Int128 {
		v = v.Narrowed()
	}
	strings := v.Type.IsBytes() && (v.Layout == Flat || v.Layout == Views)
	layout := v.Layout
	if strings {
		layout = Flat
	}
	dst = appendBuffer(appendWord(dst, v.Len<<8|int(layout)), v.Valid.Slice(0, v.Len))
	switch {
	case strings:
		return appendStrings(dst, v)
	case v.Base != nil:
		return AppendEncoded(appendBuffer(appendBuffer(dst, v.Data), nil), v.Base)
	}
	dst = appendBuffer(appendBuffer(dst, v.Data), nil)
	for _, kid := range v.Kids {
		dst = AppendEncoded(dst, kid)
	}
	return dst
}

// appendStrings writes offsets, and just the characters in use.
func appendStrings(dst []byte, v *Vector) []byte {
	v = v.ToViews()
	views, offsets, total := v.Views(), make([]int32, v.Len+1), 0
	for i := range views {
		if v.Valid.Has(i) {
			total += views[i].Len()
		}
		offsets[i+1] = int32(total)
	}
	if total > math.MaxInt32 {
		panic(errs.New(errs.Memory, "%d rows with %d bytes of text are too large to spill: raise ursus.memory_limit", v.Len, total))
	}
	dst = slices.Grow(appendWord(appendBuffer(dst, mem.Bytes(offsets)), total), total)
	for i := range views {
		if v.Valid.Has(i) {
			dst = append(dst, views[i].Bytes(v.Blocks)...)
		}
	}
	return padded(dst)
}

// Decoder is what is left of bytes from AppendEncoded. It trusts them, and they must be aligned to eight.
type Decoder []byte

func (s *Decoder) word() int {
	n := binary.LittleEndian.Uint64(*s)
	*s = (*s)[8:]
	return int(n)
}

func (s *Decoder) buffer() []byte {
	n := s.word()
	if n == 0 {
		return nil
	}
	room := (n + 7) &^ 7
	data := (*s)[:n:room]
	*s = (*s)[room:]
	return data
}

// Vector decodes the next vector, which shares the bytes.
func (s *Decoder) Vector(t *Type) *Vector {
	head := s.word()
	v := &Vector{Type: t, Len: head >> 8, Layout: Layout(head & 0xff)}
	v.Valid, v.Data, v.Chars = s.buffer(), s.buffer(), s.buffer()
	if v.Layout == Const || v.Layout == Dict {
		v.Base = s.Vector(t)
		return v
	}
	for _, f := range t.Fields {
		v.Kids = append(v.Kids, s.Vector(f.Type))
	}
	return v
}
