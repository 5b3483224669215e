package column

import (
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Layout says how a vector holds its values. Tables store Flat; the others exist while a query runs.
type Layout uint8

// The layouts. A kernel may get any of them but AsArrow that the type allows, batch by batch.
const (
	// Flat is ursus's layout. Data holds values, bits, or Len+1 int32 offsets into Chars or Kids[0].
	Flat Layout = iota
	// Const makes every row the one row of Base.
	Const
	// Dict is for bytes. Data holds int32 codes into Base, which is Flat or Views and has no nulls.
	Dict
	// Views is for bytes. Data holds a View for each row, over Blocks.
	Views
	// Narrow is for Decimal and Int128. Data holds int64.
	Narrow
	// AsArrow is for the two seams. Data holds valid values as Arrow does: 128 bits with the low word first, or a time
	// in 32 bits. Only an Importer with KeepArrow makes it, for rows on which nothing will compute.
	AsArrow
)

// Vector is a column of one batch. It is never changed once made, so it is shared freely.
//
// Valid is right in every layout. A null slot holds an arbitrary value, which a kernel may compute on but
// must not report an error for. Its offsets, code or view are still in bounds. The children of a null row
// are arbitrary too, and need not be null.
type Vector struct {
	Type   *Type
	Len    int
	Layout Layout
	Held   bool // a table or a source keeps Chars or Blocks alive anyway, so they pin nothing
	Valid  Bitmap
	Data   []byte
	Chars  []byte   // of Flat bytes, whose first offset need not be 0
	Blocks [][]byte // the characters of Views
	Base   *Vector  // of Const and Dict
	Kids   []*Vector

	vouched *Vector // the vector itself, if it came from Vouched
}

// Batch is a run of rows. It has a length even with no columns.
type Batch struct {
	Cols []*Vector
	Len  int
}

// BatchRows is the size of batch that operators aim for: its columns stay in the second-level cache.
const BatchRows = 8192

// New wraps fixed-width values, without copying them. int64 values of a 128-bit type make a Narrow vector.
func New[T any](t *Type, values []T, valid Bitmap) *Vector {
	v := &Vector{Type: t, Len: len(values), Valid: valid, Data: mem.Bytes(values)}
	if _, is64 := any(values).([]int64); is64 && t.Physical() == Int128 {
		v.Layout = Narrow
	}
	return v
}

// NewBool wraps n bits. Nil bits are all true.
func NewBool(bits Bitmap, n int, valid Bitmap) *Vector {
	if bits == nil {
		bits = FullBitmap(n)
	}
	return &Vector{Type: Of(Bool), Len: n, Valid: valid, Data: bits}
}

// NewStrings wraps offsets, one more than there are rows, and the characters that they point into.
func NewStrings(t *Type, offsets []int32, chars []byte, valid Bitmap) *Vector {
	return &Vector{Type: t, Len: len(offsets) - 1, Valid: valid, Data: mem.Bytes(offsets), Chars: chars}
}

// NewDict wraps codes into base, which has no nulls.
func NewDict(t *Type, codes []int32, base *Vector, valid Bitmap) *Vector {
	return &Vector{Type: t, Len: len(codes), Layout: Dict, Valid: valid, Data: mem.Bytes(codes), Base: base}
}

// NewList wraps the offsets of a List or a Map, one more than there are rows.
func NewList(t *Type, offsets []int32, elems *Vector, valid Bitmap) *Vector {
	return &Vector{Type: t, Len: len(offsets) - 1, Valid: valid, Data: mem.Bytes(offsets), Kids: []*Vector{elems}}
}

// NewNested wraps the children of a Struct or an Array of n rows.
func NewNested(t *Type, n int, kids []*Vector, valid Bitmap) *Vector {
	return &Vector{Type: t, Len: n, Valid: valid, Kids: kids}
}

// Nulls returns n nulls of a type, in the Flat layout.
func Nulls(t *Type, n int) *Vector {
	v := &Vector{Type: t, Len: n, Valid: NewBitmap(n)}
	kidRows := 0
	switch t.Physical() {
	case Bool:
		v.Data = v.Valid
	case String, List:
		v.Data = mem.Bytes(make([]int32, n+1))
	case Array:
		kidRows = checkedLen(n * int(t.Size))
	case Struct:
		kidRows = n
	default:
		size := n * t.Width()
		words := make([]uint64, (size+7)/8) // whole words, so that the values are aligned
		v.Data = mem.Bytes(words)[:size]
	}
	for _, f := range t.Fields {
		v.Kids = append(v.Kids, Nulls(f.Type, kidRows))
	}
	return v
}

// EmptyBatch returns a batch of these fields that has no rows.
func EmptyBatch(fields []Field) *Batch {
	return &Batch{Cols: collect(fields, func(f Field) *Vector { return Nulls(f.Type, 0) })}
}

// Repeat returns row i of v, n times, as a Const vector.
func (v *Vector) Repeat(i, n int) *Vector {
	out := &Vector{Type: v.Type, Len: n, Layout: Const}
	switch {
	case v.Layout == Const:
		out.Base = v.Base
	case v.Len == 1 && v.Layout != Dict:
		out.Base = v
	default:
		out.Base = v.Slice(i, i+1).withoutDict()
	}
	if v.IsNull(i) {
		out.Valid = NewBitmap(n)
	}
	return out
}

// As returns the same buffers under another type with the same physical layout.
func (v *Vector) As(t *Type) *Vector {
	out := *v
	out.Type = t
	if v.Layout == Const {
		out.Base = v.Base.As(t)
	}
	return &out
}

// Masked returns v with every row null whose bit in valid is clear.
func (v *Vector) Masked(valid Bitmap) *Vector {
	if valid == nil {
		return v
	}
	out := *v.Expand()
	out.Valid = And(out.Valid, valid, out.Len)
	return &out
}

// Field returns field i of a Struct, null where the struct is.
func (v *Vector) Field(i int) *Vector {
	if v.Layout == Const {
		return v.Base.Field(i).Repeat(0, v.Len)
	}
	return v.Kids[i].Masked(v.Valid)
}

// withData returns v over other values, in the same layout.
func (v *Vector) withData(data []byte) *Vector {
	out := *v
	out.Data = data
	return &out
}

// mapKids returns v with f applied to each child. That is v itself if f changes none.
func (v *Vector) mapKids(f func(*Vector) *Vector) *Vector {
	kids := collect(v.Kids, f)
	if slices.Equal(kids, v.Kids) {
		return v
	}
	out := *v
	out.Kids = kids
	return &out
}

// Map applies f to each column, for a batch of n rows.
func (b *Batch) Map(n int, f func(*Vector) *Vector) *Batch {
	return &Batch{Cols: collect(b.Cols, f), Len: n}
}

// collect applies f to each item.
func collect[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// maxLen bounds a value's bytes, and the characters or elements that one vector's 32-bit offsets reach.
// The functions that split text at this limit take it as an argument, so that tests can pass a small one.
const maxLen = math.MaxInt32

func checkedLen(n int) int {
	if n > maxLen {
		panic(errTooLong(n))
	}
	return n
}

func errTooLong(n int) error {
	return errs.New(errs.Invalid, "%d bytes in one value, or list elements in one batch, is past the limit of %d",
		n, maxLen)
}
