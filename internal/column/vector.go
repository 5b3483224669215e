package column

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Layout says how a vector holds its values. Tables store Flat; the others exist while a query runs.
type Layout uint8

// The layouts. Any vector may arrive in any layout that its type allows, batch by batch.
const (
	Flat   Layout = iota // Data holds values, bits, or Len+1 int32 offsets into Chars or Kids[0]
	Const                // every row is the one row of Base
	Dict                 // bytes only: Data holds int32 codes into Base, which is Flat or Views and has no nulls
	Views                // bytes only: Data holds a View per row, over Blocks
	Narrow               // Decimal and Int128 only: Data holds int64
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
	Chars  []byte   // the first offset need not be 0
	Blocks [][]byte //
	Base   *Vector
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
		v.Data = mem.Bytes(make([]uint64, (n*t.Width()+7)/8))[:n*t.Width()]
	}
	for _, f := range t.Fields {
		v.Kids = append(v.Kids, Nulls(f.Type, kidRows))
	}
	return v
}

// Repeat returns row i of v, n times, as a Const vector.
func (v *Vector) Repeat(i, n int) *Vector {
	out := &Vector{Type: v.Type, Len: n, Layout: Const, Base: v.Base}
	switch {
	case v.Layout == Const:
	case v.Len == 1 && v.Layout != Dict:
		out.Base = v
	default:
		out.Base = v.Slice(i, i+1).undict()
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
	if v.Layout == Const {
		v = v.Expand()
	}
	out := *v
	out.Valid = And(v.Valid, valid, v.Len)
	return &out
}

// Field returns field i of a Struct, null where the struct is.
func (v *Vector) Field(i int) *Vector {
	if v.Layout == Const {
		return v.Base.Field(i).Repeat(0, v.Len)
	}
	return v.Kids[i].Masked(v.Valid)
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return !v.Valid.Has(i) }

// NullCount counts the null rows.
func (v *Vector) NullCount() int { return v.Len - v.Valid.Count(v.Len) }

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
	v = v.Expand().undict()
	if v.Layout != Narrow {
		return v
	}
	wide := mem.Raw[seams.Int128](v.Len)
	for i, x := range v.Int64s() {
		wide[i] = seams.Int128{Hi: x >> 63, Lo: uint64(x)}
	}
	return New(v.Type, wide, v.Valid)
}

func (v *Vector) undict() *Vector {
	if v.Layout != Dict {
		return v
	}
	if v.Base.Len == 0 {
		return Nulls(v.Type, v.Len)
	}
	out := v.Base.takeViews(v.Codes())
	out.Type, out.Valid = v.Type, v.Valid
	return out
}

// Narrowed returns a 128-bit vector in the Narrow layout if every slot fits 64 bits, else v as it is.
func (v *Vector) Narrowed() *Vector {
	switch {
	case v.Type.Physical() != Int128 || v.Layout == Narrow:
		return v
	case v.Layout == Const:
		return v.Base.Narrowed().Repeat(0, v.Len)
	}
	narrow := mem.Raw[int64](v.Len)
	var lost int64
	for i, x := range Values[seams.Int128](v) {
		narrow[i] = int64(x.Lo)
		lost |= x.Hi ^ int64(x.Lo)>>63
	}
	if lost != 0 {
		return v
	}
	return New(v.Type, narrow, v.Valid)
}

// Values returns one value per row of a fixed-width vector in any layout. It copies for Const and Narrow.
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
		x := v.Int64s()[i]
		return mem.Cast[T]([]seams.Int128{{Hi: x >> 63, Lo: uint64(x)}})[0]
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
		if v.Base.Len == 0 {
			return nil
		}
		return v.Base.Bytes(int(mem.Cast[int32](v.Data)[i]))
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
		return v.Kids[0], i * int(v.Type.Size), (i + 1) * int(v.Type.Size)
	}
	offsets := v.Offsets()
	return v.Kids[0], int(offsets[i]), int(offsets[i+1])
}

// Map applies f to each column, for a batch of n rows.
func (b *Batch) Map(n int, f func(*Vector) *Vector) *Batch {
	out := &Batch{Cols: make([]*Vector, len(b.Cols)), Len: n}
	for i, c := range b.Cols {
		out.Cols[i] = f(c)
	}
	return out
}
