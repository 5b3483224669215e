package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return !v.Valid.Has(i) }

// NullCount counts the null rows.
func (v *Vector) NullCount() int { return v.Len - v.Valid.Count(v.Len) }

// Values returns one value for each row of a fixed-width vector in any layout. It copies unless that is Flat.
func Values[T any](v *Vector) []T {
	if v.Layout != Flat {
		v = v.Plain()
	}
	return mem.Cast[T](v.Data)[:v.Len]
}

// At returns row i of a fixed-width vector in any layout. In a loop, use Values.
func At[T any](v *Vector, i int) T {
	switch v.Layout {
	case Const:
		return At[T](v.Base, 0)
	case Narrow:
		wide := []seams.Int128{widen(v.Int64s()[i])}
		return mem.Cast[T](wide)[0]
	case AsArrow:
		return Values[T](v.Slice(i, i+1))[0]
	}
	return mem.Cast[T](v.Data)[i]
}

// Int64s returns the values of a Narrow vector.
func (v *Vector) Int64s() []int64 { return mem.Cast[int64](v.Data)[:v.Len] }

// Codes returns the codes of a Dict vector.
func (v *Vector) Codes() []int32 { return mem.Cast[int32](v.Data)[:v.Len] }

// Offsets returns the Len+1 offsets of Flat bytes, or of a Flat List or Map.
func (v *Vector) Offsets() []int32 { return mem.Cast[int32](v.Data)[:v.Len+1] }

// Bits returns the values of a Bool vector in any layout.
func (v *Vector) Bits() Bitmap {
	switch {
	case v.Layout != Const:
		return v.Data
	case v.Base.Bool(0):
		return FullBitmap(v.Len)
	}
	return NewBitmap(v.Len)
}

// Bool returns row i of a Bool vector in any layout.
func (v *Vector) Bool(i int) bool {
	if v.Layout == Const {
		return v.Base.Bool(0)
	}
	return Bitmap(v.Data).Get(i)
}

// TrueRows lists the rows of a Bool vector that are true and not null.
func (v *Vector) TrueRows() []int32 { return And(v.Bits(), v.Valid, v.Len).Rows(v.Len) }

// Bytes returns row i of a String, Blob or Categorical vector in any layout. The caller must not change it.
func (v *Vector) Bytes(i int) []byte {
	switch v.Layout {
	case Flat:
		offsets := mem.Cast[int32](v.Data)
		return v.Chars[offsets[i]:offsets[i+1]]
	case Views:
		return mem.Cast[View](v.Data)[i].Bytes(v.Blocks)
	case Dict:
		if v.Base.Len == 0 { // every row is null
			return nil
		}
		code := mem.Cast[int32](v.Data)[i]
		return v.Base.Bytes(int(code))
	}
	return v.Base.Bytes(0)
}

// Text is Bytes as a string, without a copy. Keeping it pins the vector's characters.
func (v *Vector) Text(i int) string { return mem.String(v.Bytes(i)) }

// Span returns the child of a List, Map or Array in any layout, and the child's rows that make up row i.
func (v *Vector) Span(i int) (elems *Vector, lo, hi int) {
	switch {
	case v.Layout == Const:
		return v.Base.Span(0)
	case v.Type.Kind == Array:
		size := int(v.Type.Size)
		return v.Kids[0], i * size, (i + 1) * size
	}
	offsets := v.Offsets()
	return v.Kids[0], int(offsets[i]), int(offsets[i+1])
}

// extent returns the first and the last offset of Flat bytes or of a list.
func (v *Vector) extent() (lo, hi int) {
	offsets := v.Offsets()
	return int(offsets[0]), int(offsets[v.Len])
}

// elems returns the part of a list's child that its rows span.
func (v *Vector) elems() *Vector { return v.Kids[0].Slice(v.extent()) }

// stride returns the bytes of Data for each row, in the layouts where that is fixed.
func (v *Vector) stride() int {
	switch {
	case v.Layout == Dict:
		return offsetBytes
	case v.Layout == Views:
		return viewBytes
	case v.Layout == Narrow:
		return arrow.Int64SizeBytes
	case v.Layout == AsArrow && v.Type.Kind == Time:
		return arrow.Time32SizeBytes
	}
	return v.Type.Width()
}

// hasOffsets reports whether Data holds offsets.
func (v *Vector) hasOffsets() bool {
	return v.Layout == Flat && (v.Type.IsBytes() || v.Type.Physical() == List)
}
