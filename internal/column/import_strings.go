package column

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// strings fills in the values of a bytes vector.
func (im *Importer) strings(v *Vector, d arrow.ArrayData, dt arrow.DataType) *Vector {
	v.Held = im.Held && !im.Copy
	switch dt.ID() {
	case arrow.STRING, arrow.BINARY:
		v.Data = mem.Bytes(arrowbuf.Offsets[int32](d))
		v.Chars = arrowbuf.Bytes(d, 2)
		if im.Copy {
			return v.copiedFlat()
		}
		return v
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return im.largeStrings(v, arrowbuf.Offsets[int64](d), arrowbuf.Bytes(d, 2), maxLen)
	case arrow.FIXED_SIZE_BINARY, arrow.DECIMAL256:
		width := int64(dt.(arrow.FixedWidthDataType).Bytes())
		offsets := make([]int64, d.Len()+1)
		for i := range offsets {
			offsets[i] = int64(d.Offset()+i) * width
		}
		return im.largeStrings(v, offsets, arrowbuf.Bytes(d, 1), maxLen)
	}
	return im.views(v, d)
}

// largeStrings narrows 64-bit offsets. Where there are more than maxChars, it makes views of blocks of that size.
func (im *Importer) largeStrings(v *Vector, offsets []int64, chars []byte, maxChars int64) *Vector {
	first, last := offsets[0], offsets[v.Len]
	if last-first <= maxChars {
		v.Data = mem.Bytes(rebased(offsets))
		v.Chars = im.own(chars[first:last])
		return v
	}
	views := make([]View, v.Len)
	for lo := 0; lo < v.Len; {
		start := offsets[lo]
		checkedLen(int(offsets[lo+1] - start))
		hi := lo + 1
		for hi < v.Len && offsets[hi+1]-start <= maxChars {
			hi++
		}
		block := im.own(chars[start:offsets[hi]:offsets[hi]])
		for i := lo; i < hi; i++ {
			views[i].Set(block, len(v.Blocks), int(offsets[i]-start), int(offsets[i+1]-offsets[i]))
		}
		v.Blocks = append(v.Blocks, block)
		lo = hi
	}
	v.Layout = Views
	v.Data = mem.Bytes(views)
	return v
}

func (im *Importer) views(v *Vector, d arrow.ArrayData) *Vector {
	// Nothing has checked what the view of a null points at.
	views := cleanNulls(arrowbuf.Slots[View](d, 1), v.Valid, func(w View) bool { return w == View{} })
	v.Layout = Views
	v.Data = mem.Bytes(views)
	v.Blocks = arrowbuf.Blocks(d)
	if !im.Copy {
		return v
	}
	if flat, ok := v.ToOffsets(); ok {
		return flat
	}
	v.Data = im.own(v.Data)
	v.Blocks = collect(v.Blocks, bytes.Clone)
	return v
}
