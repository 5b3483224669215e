package column

import (
	"encoding/binary"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Builder makes a vector of any type a row at a time. Kernels on fixed-width values fill a slice and call New.
type Builder struct {
	typ   *Type
	n     int
	nulls []int32
	data  []byte
	arena Arena
	kids  []*Builder
}

// NewBuilder returns a builder with room for about that many rows.
func NewBuilder(t *Type, rows int) *Builder {
	b := &Builder{typ: t}
	switch t.Physical() {
	case String:
		b.data = mem.RawBytes(rows * viewBytes)[:0]
	case List:
		b.data = mem.RawBytes((rows + 1) * offsetBytes)[:0]
		b.appendOffset(0)
	default:
		b.data = mem.RawBytes(rows * t.Width())[:0]
	}
	for _, f := range t.Fields {
		b.kids = append(b.kids, NewBuilder(f.Type, rows))
	}
	return b
}

// Len returns the rows appended so far.
func (b *Builder) Len() int { return b.n }

// Append adds a fixed-width value. T is the kind's Go type: seams.Int128 for a decimal.
func Append[T any](b *Builder, value T) {
	b.extend(b.typ.Width())
	mem.Cast[T](b.data)[b.n-1] = value
}

// extend adds a row, and returns its bytes, which are not cleared.
func (b *Builder) extend(width int) []byte {
	at := len(b.data)
	if cap(b.data)-at < width {
		b.data = append(mem.RawBytes(2*at + 4*width)[:0], b.data...)
	}
	b.data = b.data[:at+width]
	b.n++
	return b.data[at:]
}

// AppendBool adds a Bool.
func (b *Builder) AppendBool(value bool) {
	if b.n%8 == 0 {
		b.data = append(b.data, 0)
	}
	Bitmap(b.data).Put(b.n, value)
	b.n++
}

// AppendBytes adds a copy of a String, Blob or Categorical value.
func (b *Builder) AppendBytes(value []byte) { b.arena.Add((*View)(b.extend(viewBytes)), value) }

// AppendString is AppendBytes for a string.
func (b *Builder) AppendString(value string) { b.AppendBytes([]byte(value)) }

// Kid returns the builder of child i. Fill the children, then call EndRow.
func (b *Builder) Kid(i int) *Builder { return b.kids[i] }

// EndRow adds a nested row, made of what its children have gained.
func (b *Builder) EndRow() {
	if b.typ.Physical() == List {
		b.appendOffset(checkedLen(b.kids[0].n))
	}
	b.n++
}

func (b *Builder) appendOffset(offset int) {
	b.data = binary.LittleEndian.AppendUint32(b.data, uint32(offset))
}

// AppendNull adds a null.
func (b *Builder) AppendNull() {
	b.nulls = append(b.nulls, int32(b.n))
	switch b.typ.Physical() {
	case Bool:
		b.AppendBool(false)
	case String:
		clear(b.extend(viewBytes))
	case Array:
		for range b.typ.Size {
			b.kids[0].AppendNull()
		}
		b.EndRow()
	case Struct:
		for _, k := range b.kids {
			k.AppendNull()
		}
		b.EndRow()
	case List:
		b.EndRow()
	default:
		clear(b.extend(b.typ.Width()))
	}
}

// AppendFrom adds a copy of row i of v, which has the builder's type in any layout.
func (b *Builder) AppendFrom(v *Vector, i int) {
	if v.IsNull(i) {
		b.AppendNull()
		return
	}
	if v.Layout == Const {
		v, i = v.Base, 0
	}
	if v.Layout == AsArrow {
		v, i = v.Slice(i, i+1).Plain(), 0
	}
	switch b.typ.Physical() {
	case Bool:
		b.AppendBool(v.Bool(i))
	case String:
		b.AppendBytes(v.Bytes(i))
	case Int128:
		Append(b, At[seams.Int128](v, i))
	case List, Array:
		for elems, lo, hi := v.Span(i); lo < hi; lo++ {
			b.kids[0].AppendFrom(elems, lo)
		}
		b.EndRow()
	case Struct:
		for f, k := range b.kids {
			k.AppendFrom(v.Kids[f], i)
		}
		b.EndRow()
	default:
		width := b.typ.Width()
		copy(b.extend(width), v.Data[i*width:])
	}
}

// Finish returns the rows so far. The builder may go on: it only ever appends.
func (b *Builder) Finish() *Vector {
	v := &Vector{Type: b.typ, Len: b.n, Data: b.data, Kids: collect(b.kids, (*Builder).Finish)}
	switch b.typ.Physical() {
	case String:
		v.Layout = Views
		v.Blocks = slices.Clone(b.arena.Blocks)
	case Bool:
		v.Data = Bitmap(b.data).Clone(b.n) // the builder may yet change the last byte
	}
	if len(b.nulls) > 0 {
		v.Valid = FullBitmap(b.n)
		for _, i := range b.nulls {
			v.Valid.Clear(int(i))
		}
	}
	return v
}

// Scalar returns one fixed-width value as a vector of one row, which is how constants are held.
func Scalar[T any](t *Type, value T) *Vector { return New(t, []T{value}, nil) }

// BoolScalar returns one Bool as a vector of one row.
func BoolScalar(value bool) *Vector { return NewBool(Bitmap{Bit(value)}, 1, nil) }

// Strings returns the values as a Flat vector of a bytes type.
func Strings(t *Type, values ...string) *Vector {
	offsets := make([]int32, len(values)+1)
	chars := []byte{}
	for i, s := range values {
		chars = append(chars, s...)
		offsets[i+1] = int32(checkedLen(len(chars)))
	}
	return NewStrings(t, offsets, chars, nil)
}
