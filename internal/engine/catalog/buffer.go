package catalog

import (
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Copies reports whether a Writer copies values of a type as it gets them, so that they may be borrowed memory.
func Copies(t *column.Type) bool {
	return t.Width() > 0 || t.Kind == column.String || t.Kind == column.Blob
}

// buffer gathers one column of a segment. Plain types go straight to their final place, in one copy.
type buffer struct {
	typ         *column.Type
	rows        int
	data, chars []byte
	valid       column.Bitmap
	parts       []*column.Vector // types that are not copied
	// The last segment's sizes, so that the next needs no growing.
	lastData, lastChars int
}

// grow returns b with n more bytes, uncleared. It keeps 16 spare bytes, for copies of a fixed size.
func grow(b []byte, n, expected int) []byte {
	need := len(b) + n
	if need+16 > cap(b) {
		size := max(need, 2*len(b), expected) + 16
		b = append(mem.Bytes(mem.Raw[uint64]((size + 7) / 8))[:0], b...)
	}
	return b[:need]
}

// add appends v. expect is how many rows the segment is likely to get.
func (b *buffer) add(v *column.Vector, expect int) {
	if !Copies(b.typ) {
		b.parts = append(b.parts, v.Compact())
		return
	}
	if v.Type.Kind == column.Null {
		v = column.Nulls(b.typ, v.Len)
	}
	b.addValidity(v)
	if width := b.typ.Width(); width > 0 {
		at := len(b.data)
		b.data = grow(b.data, v.Len*width, max(b.lastData, expect*width))
		v.CopyValues(b.data[at:])
	} else {
		b.addStrings(v.Expand(), expect)
	}
	b.rows += v.Len
}

func (b *buffer) addValidity(v *column.Vector) {
	if b.valid == nil && v.NullCount() == 0 {
		return
	}
	for len(b.valid)*8 < b.rows+v.Len {
		b.valid = append(b.valid, column.FullBitmap(max(b.rows+v.Len, 64))...)
	}
	if v.Valid != nil {
		bitutil.CopyBitmap(v.Valid, 0, v.Len, b.valid, b.rows)
	}
}

func (b *buffer) addStrings(v *column.Vector, expect int) {
	at, n := len(b.chars), int(v.CharCount())
	b.data = grow(b.data, 4*(b.rows+v.Len+1)-len(b.data), max(b.lastData, 4*expect+4))
	guess := max(b.lastChars, int(min(int64(n)*int64(expect)/int64(v.Len), segmentBytes)))
	if expect > v.Len {
		guess += guess / 32
	}
	b.chars = grow(b.chars, n, guess)
	offsets := mem.Cast[int32](b.data)[b.rows:]
	offsets[0] = int32(at)
	offsets = offsets[1:]
	if v.Layout == column.Flat {
		src := v.Offsets()
		copy(b.chars[at:], v.Chars[src[0]:src[v.Len]])
		shift := int32(at) - src[0]
		for i, end := range src[1:] {
			offsets[i] = end + shift
		}
		return
	}
	v = v.ToViews()
	chars, views := b.chars[:cap(b.chars)], v.Views()
	for i := range views {
		if w := &views[i]; w.Len() <= column.InlineBytes {
			*(*[column.InlineBytes]byte)(chars[at:]) = [column.InlineBytes]byte(w[4:])
			at += w.Len()
		} else {
			at += copy(chars[at:], w.Bytes(v.Blocks))
		}
		offsets[i] = int32(at)
	}
}

// take returns the column, and leaves the buffer empty.
func (b *buffer) take() *column.Vector {
	defer func() { *b = buffer{typ: b.typ, lastData: len(b.data), lastChars: len(b.chars)} }()
	if !Copies(b.typ) {
		v := column.Concat(b.typ, b.parts)
		return column.Store(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len})[0].Cols[0]
	}
	v := &column.Vector{Type: b.typ, Len: b.rows, Data: trim(b.data), Chars: trim(b.chars)}
	if b.valid != nil {
		v.Valid = append(column.NewBitmap(b.rows)[:0], b.valid[:(b.rows+7)/8]...)
	}
	v = v.Scrubbed()
	v.Held = true
	return v.Vouched()
}

// trim moves bytes that leave much of their allocation unused.
func trim(b []byte) []byte {
	if cap(b)-len(b) > 64+len(b)/4 {
		b = append(grow(nil, len(b), 0)[:0], b...)
	}
	return b
}
