package catalog

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Copies reports whether a Writer copies values of a type as it gets them, so that they may be borrowed memory.
func Copies(t *column.Type) bool {
	return t.Width() > 0 || t.Kind == column.String || t.Kind == column.Blob
}

const (
	offsetBytes = arrow.Int32SizeBytes
	// copySlack is the spare capacity of a buffer, which lets a short value be copied by one move of a fixed size.
	copySlack = 16
	// minValidBits is the least by which a validity bitmap grows.
	minValidBits = 64
	// A guess of a segment's characters gets this part more, so that a slightly larger segment need not be moved.
	guessMarginPart = 32
	// A finished buffer may leave a quarter of its length unused, and so many bytes more.
	unusedBytes = 64
)

// buffer gathers one column of a segment. Plain types go straight to their final place, in one copy.
type buffer struct {
	typ      *column.Type
	maxChars int64 // that it is worth guessing
	rows     int
	data     []byte
	chars    []byte
	valid    column.Bitmap    // nil until there is a null
	parts    []*column.Vector // of a type that is not copied

	// The last segment's sizes, so that the next needs no growing.
	lastData, lastChars int
}

// grow returns b with n more bytes, which are not cleared. If it must move, it makes room for the size expected.
func grow(b []byte, n, expected int) []byte {
	need := len(b) + n
	if need+copySlack > cap(b) {
		size := max(need, 2*len(b), expected) + copySlack
		b = append(mem.RawBytes(size)[:0], b...)
	}
	return b[:need]
}

// add appends v. expectedRows is how many the segment is likely to get.
func (b *buffer) add(v *column.Vector, expectedRows int) {
	v.Verify()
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
		b.data = grow(b.data, v.Len*width, max(b.lastData, expectedRows*width))
		v.CopyValues(b.data[at:])
	} else {
		b.addStrings(v.Expand(), expectedRows)
	}
	b.rows += v.Len
}

func (b *buffer) addValidity(v *column.Vector) {
	if b.valid == nil && v.NullCount() == 0 {
		return
	}
	rows := b.rows + v.Len
	if len(b.valid)*8 < rows {
		b.valid = append(b.valid, column.FullBitmap(max(rows, minValidBits))...)
	}
	if v.Valid != nil {
		bitutil.CopyBitmap(v.Valid, 0, v.Len, b.valid, b.rows)
	}
}

func (b *buffer) addStrings(v *column.Vector, expectedRows int) {
	at := len(b.chars)
	b.growStrings(v, expectedRows)
	offsets := mem.Cast[int32](b.data)[b.rows:]
	offsets[0] = int32(at)
	ends := offsets[1:]
	if v.Layout == column.Flat {
		src := v.Offsets()
		copy(b.chars[at:], v.Chars[src[0]:src[v.Len]])
		shift := int32(at) - src[0]
		for i, end := range src[1:] {
			ends[i] = end + shift
		}
		return
	}
	v = v.ToViews()
	chars := b.chars[:cap(b.chars)]
	views := v.Views()
	for i := range views {
		if w := &views[i]; w.Len() <= column.InlineBytes {
			*(*[column.InlineBytes]byte)(chars[at:]) = *w.Inline()
			at += w.Len()
		} else {
			at += copy(chars[at:], w.Bytes(v.Blocks))
		}
		ends[i] = int32(at)
	}
}

// growStrings lengthens the offsets and the characters by those of v.
func (b *buffer) growStrings(v *column.Vector, expectedRows int) {
	newOffsets := offsetBytes*(b.rows+v.Len+1) - len(b.data)
	b.data = grow(b.data, newOffsets, max(b.lastData, offsetBytes*(expectedRows+1)))

	newChars := v.CharCount()
	extrapolated := min(newChars*int64(expectedRows)/int64(v.Len), b.maxChars)
	guess := max(b.lastChars, int(extrapolated))
	if expectedRows > v.Len {
		guess += guess / guessMarginPart
	}
	b.chars = grow(b.chars, int(newChars), guess)
}

// take returns the column, and leaves the buffer empty.
func (b *buffer) take() *column.Vector {
	full := *b
	*b = buffer{typ: b.typ, maxChars: b.maxChars, lastData: len(b.data), lastChars: len(b.chars)}
	if !Copies(full.typ) {
		v := column.Concat(full.typ, full.parts)
		return column.Store(&column.Batch{Cols: []*column.Vector{v}, Len: v.Len})[0].Cols[0]
	}
	v := &column.Vector{Type: full.typ, Len: full.rows, Data: trim(full.data), Chars: trim(full.chars)}
	if full.valid != nil {
		v.Valid = full.valid.Clone(full.rows)
	}
	v = v.Scrubbed()
	v.Held = true
	return v.Vouched()
}

// trim moves bytes that leave much of their allocation unused.
func trim(b []byte) []byte {
	if cap(b)-len(b) <= unusedBytes+len(b)/4 {
		return b
	}
	return append(grow(nil, len(b), 0)[:0], b...)
}
