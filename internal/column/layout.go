package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Expand resolves the Const layout, and leaves the others alone.
func (v *Vector) Expand() *Vector {
	switch {
	case v.Layout != Const:
		return v
	case v.Len == 1:
		return v.Base
	case v.Type.IsBytes() && !v.Base.IsNull(0):
		return NewDict(v.Type, make([]int32, v.Len), v.Base, nil)
	}
	return v.Base.Take(make([]int32, v.Len))
}

// Plain returns v as Flat, or as Views for bytes. It does not descend into children.
func (v *Vector) Plain() *Vector {
	v = v.Expand().withoutDict()
	if v.Layout != Narrow && v.Layout != AsArrow {
		return v
	}
	data := mem.RawBytes(v.Len * v.Type.Width())
	v.CopyValues(data)
	return &Vector{Type: v.Type, Len: v.Len, Valid: v.Valid, Data: data}
}

// CopyValues writes the slots of a fixed-width vector in any layout to dst, as Flat holds them.
// This is where values cross the seams on their way in.
func (v *Vector) CopyValues(dst []byte) {
	v = v.Expand()
	switch {
	case v.Layout == Narrow:
		wide := mem.Cast[seams.Int128](dst)[:v.Len]
		for i, x := range v.Int64s() {
			wide[i] = widen(x)
		}
	case v.Layout == AsArrow && v.Type.Kind == Time:
		seams.WidenTime(mem.Cast[int64](dst), mem.Cast[arrow.Time32](v.Data)[:v.Len])
	case v.Layout == AsArrow:
		seams.SwapIn(mem.Cast[seams.Int128](dst), mem.Cast[decimal128.Num](v.Data)[:v.Len])
	default:
		copy(dst, v.Data)
	}
}

// ToUrsus resolves the AsArrow layout at every depth, so that kernels may compute on the vector.
// It returns v itself if there is none.
func (v *Vector) ToUrsus() *Vector {
	if v.Layout == AsArrow {
		return v.Plain()
	}
	return v.mapKids((*Vector).ToUrsus)
}

func widen(x int64) seams.Int128 { return seams.Int128{Hi: x >> 63, Lo: uint64(x)} }

// Narrowed returns a 128-bit vector in the Narrow layout if every slot fits 64 bits, else v as it is.
func (v *Vector) Narrowed() *Vector {
	switch {
	case v.Type.Physical() != Int128 || v.Layout == Narrow:
		return v
	case v.Layout == Const:
		return v.Base.Narrowed().Repeat(0, v.Len)
	}
	narrow := mem.Raw[int64](v.Len)
	var lost int64 // the bits of high words that do not merely extend the sign
	for i, x := range Values[seams.Int128](v) {
		narrow[i] = int64(x.Lo)
		lost |= x.Hi ^ int64(x.Lo)>>63
	}
	if lost != 0 {
		return v
	}
	return New(v.Type, narrow, v.Valid)
}

// withoutDict resolves the Dict layout into views of the dictionary's characters.
func (v *Vector) withoutDict() *Vector {
	if v.Layout != Dict {
		return v
	}
	if v.Base.Len == 0 {
		return Nulls(v.Type, v.Len)
	}
	out := v.Base.takeViews(v.Codes())
	out.Type = v.Type
	out.Valid = v.Valid
	return out
}

// ToDict returns bytes of any layout in the Dict layout.
func (v *Vector) ToDict() *Vector {
	v = v.Expand()
	if v.Layout == Dict {
		return v
	}
	distinct := newInterner(v.Type)
	codes := distinct.codes(v)
	return NewDict(v.Type, codes, distinct.values.Finish(), v.Valid)
}

// ToViews returns bytes of any layout as Views, over the characters that they already have.
func (v *Vector) ToViews() *Vector {
	v = v.Plain()
	if v.Layout == Views {
		return v
	}
	views := mem.Raw[View](v.Len)
	offsets := v.Offsets()
	for i := range views {
		views[i].Set(v.Chars, 0, int(offsets[i]), int(offsets[i+1]-offsets[i]))
	}
	return v.withViews(views, v.Valid)
}

// ToOffsets returns bytes of any layout as Flat. It fails if the characters pass 2 GiB.
func (v *Vector) ToOffsets() (*Vector, bool) { return v.toOffsets(maxLen) }

func (v *Vector) toOffsets(maxChars int) (*Vector, bool) {
	v = v.Expand()
	if v.Layout == Flat {
		return v, true
	}
	if v.Layout == Dict && v.Base.Layout == Flat && v.Base.Len > 0 && v.Valid == nil {
		out, ok := v.Base.copyStrings(v.Codes(), maxChars)
		if ok {
			out.Type = v.Type
		}
		return out, ok
	}
	v = v.ToViews()
	offsets, total := v.viewOffsets()
	if total > maxChars {
		return nil, false
	}
	views := v.Views()
	chars := mem.Raw[byte](total + copySlack)
	for i := range views {
		w := &views[i]
		dst := chars[offsets[i]:]
		if w.Len() <= InlineBytes { // a move of fixed size is faster, and the next value overwrites the excess
			*(*[InlineBytes]byte)(dst) = *w.Inline()
		} else {
			copy(dst[:offsets[i+1]-offsets[i]], w.Bytes(v.Blocks))
		}
	}
	return NewStrings(v.Type, offsets, chars[:total], v.Valid), true
}

// viewOffsets returns the offsets that the values of Views would have end to end, where a null takes no room.
// They are of no use if total does not fit them.
func (v *Vector) viewOffsets() (offsets []int32, total int) {
	views := v.Views()
	offsets = mem.Raw[int32](v.Len + 1)
	offsets[0] = 0
	for i := range views {
		if v.Valid.Has(i) {
			total += views[i].Len()
		}
		offsets[i+1] = int32(total)
	}
	return offsets, total
}

// trimmed returns a list whose child holds just the rows that it spans.
func (v *Vector) trimmed() *Vector {
	offsets := v.Offsets()
	if offsets[0] != 0 {
		offsets = rebased(offsets)
	}
	return NewList(v.Type, offsets, v.elems(), v.Valid)
}

// rebased returns offsets that start at 0.
func rebased[T int32 | int64](offsets []T) []int32 {
	first := offsets[0]
	out := mem.Raw[int32](len(offsets))[:len(offsets)]
	for i, offset := range offsets {
		out[i] = int32(offset - first)
	}
	return out
}
