package column

import (
	"bytes"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// A kernel makes a row null by clearing one bit, and the value stays in its slot. An Arrow stream carries whole
// buffers, so such values are erased before a vector is stored or exported.

// Vouched returns v marked as a table's whole column, which holds nothing to erase. Exporting it then reads none
// of its rows. The mark is the vector's own address, so no vector that is derived from it by copying has the mark.
func (v *Vector) Vouched() *Vector {
	out := *v
	out.vouched = &out
	return &out
}

func (v *Vector) isVouched() bool { return v.vouched == v }

// Scrubbed returns v with no value in a null slot, or beneath a null row. That is v itself if it has none.
func (v *Vector) Scrubbed() *Vector {
	if v.isVouched() {
		return v
	}
	v = v.Expand()
	kind := v.Type.Physical()
	switch {
	case kind == Bool:
		return v.scrubbedBools()
	case kind == List:
		return v.scrubbedList()
	case kind == Struct || kind == Array:
		return v.scrubbedKids()
	case kind == Null || v.Valid == nil:
		return v
	case kind == String && v.Layout == Flat:
		return v.scrubbedOffsets()
	}
	switch v.stride() {
	case 1:
		return zeroNulls[uint8](v)
	case 2:
		return zeroNulls[uint16](v)
	case 4:
		return zeroNulls[uint32](v)
	case 8:
		return zeroNulls[uint64](v)
	}
	if !anyWideInNulls(mem.Cast[[2]uint64](v.Data)[:v.Len], v.Valid) {
		return v
	}
	return withZeroNulls[[2]uint64](v)
}

// zeroNulls clears the null slots of a vector whose values, codes or views are as wide as T.
func zeroNulls[T word](v *Vector) *Vector {
	if !anyInNulls(mem.Cast[T](v.Data)[:v.Len], v.Valid) {
		return v
	}
	return withZeroNulls[T](v)
}

// withZeroNulls returns a copy of v whose null slots are zero.
func withZeroNulls[T any](v *Vector) *Vector {
	slots := slices.Clone(mem.Cast[T](v.Data)[:v.Len])
	for _, i := range v.Valid.nullRows(v.Len) {
		clear(slots[i : i+1])
	}
	return v.withData(mem.Bytes(slots))
}

// cleanNulls zeroes the null slots, in a copy, if any holds something that may not stay.
func cleanNulls[T any](slots []T, valid Bitmap, mayStay func(T) bool) []T {
	nulls := valid.nullRows(len(slots))
	if !slices.ContainsFunc(nulls, func(i int32) bool { return !mayStay(slots[i]) }) {
		return slots
	}
	slots = slices.Clone(slots)
	for _, i := range nulls {
		clear(slots[i : i+1])
	}
	return slots
}

// scrubbedBools also clears the bits after the last row, which belong to the rows that a slice left out.
func (v *Vector) scrubbedBools() *Vector {
	bits := And(v.Data, v.Valid, v.Len).Clone(v.Len)
	if unused := -v.Len & 7; unused > 0 {
		bits[len(bits)-1] &= 0xff >> unused
	}
	if bytes.Equal(bits, v.Data[:len(bits)]) {
		return v
	}
	return v.withData(bits)
}

// scrubbedOffsets lets a null keep a run of zeros, as it must where all values have one width.
func (v *Vector) scrubbedOffsets() *Vector {
	if !anySpanInNulls(v.Offsets(), v.Valid) {
		return v
	}
	holdsValue := func(row int32) bool {
		return slices.ContainsFunc(v.Bytes(int(row)), func(b byte) bool { return b != 0 })
	}
	if !slices.ContainsFunc(v.Valid.nullRows(v.Len), holdsValue) {
		return v
	}
	flat, _ := v.ToViews().ToOffsets() // fewer characters than before always fit
	return flat
}

func (v *Vector) scrubbedList() *Vector {
	if v.Valid != nil && anySpanInNulls(v.Offsets(), v.Valid) {
		v = v.withEmptyNulls()
	}
	elems := v.elems()
	clean := elems.Scrubbed()
	if clean == elems {
		return v
	}
	return NewList(v.Type, rebased(v.Offsets()), clean, v.Valid)
}

// withEmptyNulls returns a list whose null rows span no elements.
func (v *Vector) withEmptyNulls() *Vector {
	rows := v.Valid.Rows(v.Len)
	return Scatter(v.Type, v.Len, []*Vector{v.Take(rows)}, [][]int32{rows})
}

// scrubbedKids makes the children of a Struct or an Array null wherever it is.
func (v *Vector) scrubbedKids() *Vector {
	shown := v.Valid
	if v.Type.Kind == Array && shown != nil {
		size := int(v.Type.Size)
		shown = FullBitmap(v.Len * size)
		for _, row := range v.Valid.nullRows(v.Len) {
			for i := range size {
				shown.Clear(int(row)*size + i)
			}
		}
	}
	return v.mapKids(func(kid *Vector) *Vector {
		if masked := kid.Masked(shown); shown != nil && masked.NullCount() > kid.NullCount() {
			kid = masked
		}
		return kid.Scrubbed()
	})
}

// tightViews returns scrubbed bytes of any layout as views, over blocks that hold nothing but their values.
func (v *Vector) tightViews() *Vector {
	if v.Layout == Flat {
		lo, hi := v.extent()
		own := NewStrings(v.Type, rebased(v.Offsets()), v.Chars[lo:hi], v.Valid)
		return own.ToViews().Scrubbed()
	}
	full := func(block []byte, live int) bool { return live == len(block) }
	return v.ToViews().Scrubbed().repacked(full, maxBlockBytes)
}
