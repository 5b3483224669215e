package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// nested fills in the offsets and the children of a nested vector.
func (im *Importer) nested(v *Vector, d arrow.ArrayData, dt arrow.DataType) {
	switch dt.ID() {
	case arrow.STRUCT:
		for i, f := range v.Type.Fields {
			v.Kids = append(v.Kids, im.child(d, i, d.Offset(), d.Offset()+d.Len(), f.Type))
		}
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		im.listViews(v, d)
	default:
		im.lists(v, d, dt)
	}
}

// child converts rows lo to hi of child i.
func (im *Importer) child(d arrow.ArrayData, i, lo, hi int, t *Type) *Vector {
	child := d.Children()[i]
	if lo != 0 || hi != child.Len() {
		child = array.NewSliceData(child, int64(lo), int64(hi))
		defer child.Release()
	}
	if t.IsVariant() && arrowbuf.Storage(child.DataType()).ID() == arrow.STRUCT {
		return im.variants(child, true)
	}
	return im.vector(child, t)
}

func (im *Importer) lists(v *Vector, d arrow.ArrayData, dt arrow.DataType) {
	elem := v.Type.Elem()
	lo, _ := arrowbuf.Span(d, 0)
	_, hi := arrowbuf.Span(d, d.Len()-1)
	// Sharing the offsets keeps the child's rows before the first list, which must not be most of the work.
	costlyToShare := lo > hi-lo && !sameBytes(elem)
	switch {
	case dt.ID() == arrow.FIXED_SIZE_LIST:
	case dt.ID() == arrow.LARGE_LIST:
		v.Data = mem.Bytes(rebased(arrowbuf.Offsets[int64](d)))
	case im.Copy || costlyToShare:
		v.Data = mem.Bytes(rebased(arrowbuf.Offsets[int32](d)))
	default:
		v.Data = mem.Bytes(arrowbuf.Offsets[int32](d))
		lo = 0
	}
	v.Kids = []*Vector{im.child(d, 0, lo, hi, elem)}
}

// sameBytes reports whether a type has no seam at any depth, so that rows that nobody reads cost nothing.
func sameBytes(t *Type) bool {
	if t.Physical() == Int128 || t.Kind == Time || t.Kind == Categorical || t.Kind == Enum || t.IsVariant() {
		return false
	}
	return !slices.ContainsFunc(t.Fields, func(f Field) bool { return !sameBytes(f.Type) })
}

// listViews puts the elements of lists that may overlap, or lie in any order, one after another.
func (im *Importer) listViews(v *Vector, d arrow.ArrayData) {
	offsets := make([]int32, v.Len+1)
	total := 0
	first, end := d.Children()[0].Len(), 0 // the rows of the child that any list uses
	for i := range v.Len {
		if lo, hi := arrowbuf.Span(d, i); !v.IsNull(i) && lo < hi {
			total = checkedLen(total + hi - lo)
			first = min(first, lo)
			end = max(end, hi)
		}
		offsets[i+1] = int32(total)
	}
	elems := make([]int32, 0, total)
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		for lo, hi := arrowbuf.Span(d, i); lo < hi; lo++ {
			elems = append(elems, int32(lo-first))
		}
	}
	used := im.child(d, 0, min(first, end), end, v.Type.Elem())
	v.Data = mem.Bytes(offsets)
	v.Kids = []*Vector{used.Take(elems)}
}
