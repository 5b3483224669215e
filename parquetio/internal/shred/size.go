package shred

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
)

// Huge is where Size stops counting. Lists of shared items can describe more than could ever be counted.
const Huge = 1 << 31

// lengthSize is what a string or a list costs besides its contents.
const lengthSize = 4

// Size returns the bytes that rows lo to hi of a valid array take when plainly encoded, or at least Huge.
// The sizes of adjoining ranges add up, so cuts made by size do not depend on where batches end.
func Size(data arrow.ArrayData, lo, hi int) int64 {
	rows := int64(hi - lo)
	if rows == 0 || rows >= Huge {
		return rows
	}
	t := arrowbuf.Storage(data.DataType())
	if width := layout.Width(layout.Unwrap(t)); width > 0 {
		return min(rows*int64(width), Huge)
	}
	lo, hi = lo+data.Offset(), hi+data.Offset()
	var size int64
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		offsets := Buffer[int32](data, 1)
		size = int64(offsets[hi] - offsets[lo])
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets := Buffer[int64](data, 1)
		size = offsets[hi] - offsets[lo]
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		size = viewsSize(Buffer[arrowbuf.View](data, 1)[lo:hi], arrowbuf.Validity(data), lo)
	case arrow.LIST, arrow.MAP:
		offsets := Buffer[int32](data, 1)
		size = Size(data.Children()[0], int(offsets[lo]), int(offsets[hi]))
	case arrow.LARGE_LIST:
		offsets := Buffer[int64](data, 1)
		size = Size(data.Children()[0], int(offsets[lo]), int(offsets[hi]))
	case arrow.FIXED_SIZE_LIST:
		n := int(t.(*arrow.FixedSizeListType).Len())
		size = Size(data.Children()[0], lo*n, hi*n)
	case arrow.LIST_VIEW:
		size = listViewsSize[int32](data, lo, hi)
	case arrow.LARGE_LIST_VIEW:
		size = listViewsSize[int64](data, lo, hi)
	case arrow.STRUCT:
		for _, child := range data.Children() {
			size += Size(child, lo, hi)
		}
		return size
	case arrow.DICTIONARY:
		return dictionarySize(data, lo, hi)
	case arrow.RUN_END_ENCODED:
		r := runs{ends: data.Children()[0]}
		for ; lo < hi && size < Huge; lo = r.end {
			r.seek(lo)
			size += int64(min(r.end, hi)-lo) * min(Size(data.Children()[1], r.index, r.index+1), Huge)
		}
		return size
	}
	return size + lengthSize*rows
}

// viewsSize sums the lengths of the views that are not null. first is the slot of the first one.
func viewsSize(views []arrowbuf.View, bitmap []byte, first int) (size int64) {
	if bitmap == nil {
		for i := range views {
			size += int64(views[i].Len())
		}
		return size
	}
	for i := range views {
		size += int64(views[i].Len()) & -int64(bit(bitmap, first+i))
	}
	return size
}

func listViewsSize[O int32 | int64](data arrow.ArrayData, lo, hi int) (size int64) {
	offsets, lengths := Buffer[O](data, 1), Buffer[O](data, 2)
	bitmap := arrowbuf.Validity(data)
	for slot := lo; slot < hi && size < Huge; slot++ {
		if bitmap == nil || bit(bitmap, slot) == 1 {
			size += Size(data.Children()[0], int(offsets[slot]), int(offsets[slot]+lengths[slot]))
		}
	}
	return size
}

func dictionarySize(data arrow.ArrayData, lo, hi int) (size int64) {
	values := data.Dictionary()
	bitmap := arrowbuf.Validity(data)
	var block [256]int
	for ; lo < hi && size < Huge; lo += len(block) {
		indices := block[:min(len(block), hi-lo)]
		Indices(indices, data, Slots{Base: lo})
		if bitmap != nil {
			kept := 0
			for i, index := range indices {
				indices[kept] = index
				kept += bit(bitmap, lo+i)
			}
			size += lengthSize * int64(len(indices)-kept)
			indices = indices[:kept]
		}
		if len(indices) > 0 {
			size += pickedSize(values, indices)
		}
	}
	return size
}

// pickedSize sums the sizes of single rows, with a loop of its own for each usual kind of dictionary.
func pickedSize(values arrow.ArrayData, rows []int) (size int64) {
	id := values.DataType().ID()
	switch {
	case id == arrow.STRING || id == arrow.BINARY:
		return pickedOffsetsSize(Buffer[int32](values, 1)[values.Offset():], rows)
	case id == arrow.LARGE_STRING || id == arrow.LARGE_BINARY:
		return pickedOffsetsSize(Buffer[int64](values, 1)[values.Offset():], rows)
	case (id == arrow.STRING_VIEW || id == arrow.BINARY_VIEW) && arrowbuf.Validity(values) == nil:
		views := Buffer[arrowbuf.View](values, 1)[values.Offset():]
		for _, row := range rows {
			size += lengthSize + int64(views[row].Len())
		}
	default:
		for i := 0; i < len(rows) && size < Huge; i++ {
			size += Size(values, rows[i], rows[i]+1)
		}
	}
	return size
}

func pickedOffsetsSize[O int32 | int64](offsets []O, rows []int) (size int64) {
	for _, row := range rows {
		size += int64(offsets[row+1] - offsets[row])
	}
	return size + lengthSize*int64(len(rows))
}
