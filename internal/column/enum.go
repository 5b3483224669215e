package column

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// EnumOf returns the type whose values are these categories, in their order.
func EnumOf(c *Categories) *Type { return &Type{Kind: Enum, Categories: c} }

// ToEnum converts text to the Enum t. A value that t does not list becomes null.
func (v *Vector) ToEnum(t *Type) *Vector {
	codes, unlisted := t.Categories.codes(v)
	out := New(t, codes, v.Valid)
	if unlisted == nil {
		return out
	}
	listed := FullBitmap(v.Len)
	for _, row := range unlisted {
		listed.Clear(int(row))
	}
	return out.Masked(listed)
}

func (v *Vector) mustBeEnum(t *Type) *Vector {
	codes, unlisted := t.Categories.codes(v)
	if unlisted != nil {
		text := v.Text(int(unlisted[0]))
		panic(errs.New(errs.Data, "%.80q is not among the ordered categories that the column started with", text))
	}
	return New(t, codes, v.Valid)
}

// EnumText converts values of the Enum t to text, as a dictionary of its categories.
func (v *Vector) EnumText(t *Type) *Vector {
	values := t.Categories.Values()
	if values.Len == 0 {
		return NewDict(Of(String), make([]int32, v.Len), values, NewBitmap(v.Len))
	}
	codes := Values[int32](v)
	// A slot that no row reaches may hold any number, but a dictionary's codes must all be in bounds.
	stray := func(code int32) bool { return uint32(code) >= uint32(values.Len) }
	if slices.ContainsFunc(codes, stray) {
		codes = collect(codes, func(code int32) int32 { return code * int32(Bit(!stray(code))) })
	}
	return NewDict(Of(String), codes, values, v.Valid)
}

// Category returns row i of an Enum, which is not null, as text.
func (v *Vector) Category(i int) string {
	return v.Type.Categories.Values().Text(int(At[int32](v, i)))
}
