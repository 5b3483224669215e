package column

import (
	"encoding/binary"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// An encoded vector is its layout and length, its Valid, Data and Chars buffers, then its Base or Kids. Each
// piece is padded to eight bytes, so that reading it back copies nothing. Only the process that wrote it reads it.

const (
	wordBytes  = 8
	layoutBits = 8 // the low bits of the first word; the others hold the length
)

func appendWord(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }

// padding returns the bytes that fill up n to whole words.
func padding(n int) int { return -n & (wordBytes - 1) }

func padded(dst []byte) []byte { return append(dst, make([]byte, padding(len(dst)))...) }

func appendBuffer(dst, data []byte) []byte {
	dst = appendWord(dst, len(data))
	return padded(append(dst, data...))
}

// AppendEncoded appends v in the form that scratch files hold.
func AppendEncoded(dst []byte, v *Vector) []byte {
	v = v.smallest()
	isStrings := v.Type.IsBytes() && (v.Layout == Flat || v.Layout == Views)
	layout := v.Layout
	if isStrings {
		layout = Flat
	}
	dst = appendWord(dst, v.Len<<layoutBits|int(layout))
	dst = appendBuffer(dst, v.Valid.Slice(0, v.Len))
	if isStrings {
		return appendStrings(dst, v)
	}
	dst = appendBuffer(dst, v.Data)
	dst = appendBuffer(dst, nil) // no Chars
	if v.Base != nil {
		return AppendEncoded(dst, v.Base)
	}
	for _, kid := range v.Kids {
		dst = AppendEncoded(dst, kid)
	}
	return dst
}

// smallest returns v in the layout that takes least room in a file, where nothing is shared.
func (v *Vector) smallest() *Vector {
	switch {
	case v.Layout == Dict && 2*v.Base.Len > v.Len:
		return v.Plain()
	case v.Type.Physical() == List && v.Layout == Flat:
		if lo, hi := v.extent(); hi-lo < v.Kids[0].Len {
			return v.Take(Sequence(0, v.Len))
		}
	}
	return v.Narrowed()
}

// appendStrings writes offsets, and just the characters in use.
func appendStrings(dst []byte, v *Vector) []byte {
	v = v.ToViews()
	offsets, total := v.viewOffsets()
	if total > maxLen {
		panic(errs.New(errs.Memory, "%d rows with %d bytes of text are too large to spill: raise ursus.memory_limit",
			v.Len, total))
	}
	dst = appendBuffer(dst, mem.Bytes(offsets))
	dst = appendWord(dst, total)
	dst = slices.Grow(dst, total)
	views := v.Views()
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
	*s = (*s)[wordBytes:]
	return int(n)
}

func (s *Decoder) buffer() []byte {
	n := s.word()
	if n == 0 {
		return nil
	}
	end := n + padding(n)
	data := (*s)[:n:end]
	*s = (*s)[end:]
	return data
}

// Vector decodes the next vector, which shares the bytes.
func (s *Decoder) Vector(t *Type) *Vector {
	head := s.word()
	v := &Vector{Type: t, Len: head >> layoutBits, Layout: Layout(head & (1<<layoutBits - 1))}
	v.Valid = s.buffer()
	v.Data = s.buffer()
	v.Chars = s.buffer()
	if v.Layout == Const || v.Layout == Dict {
		v.Base = s.Vector(t)
		return v
	}
	for _, f := range t.Fields {
		v.Kids = append(v.Kids, s.Vector(f.Type))
	}
	return v
}
