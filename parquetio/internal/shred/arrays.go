package shred

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Slots picks N slots of an array: a range from Base or, if Pos is not nil, Base plus each of Pos.
type Slots struct {
	Base, N int
	Pos     []int
}

// At returns the i-th slot.
func (s Slots) At(i int) int {
	if s.Pos != nil {
		i = s.Pos[i]
	}
	return s.Base + i
}

// Cut returns the first n slots, and the others.
func (s Slots) Cut(n int) (head, tail Slots) {
	if s.Pos == nil {
		return Slots{Base: s.Base, N: n}, Slots{Base: s.Base + n, N: s.N - n}
	}
	return Slots{Base: s.Base, N: n, Pos: s.Pos[:n]}, Slots{Base: s.Base, N: s.N - n, Pos: s.Pos[n:s.N]}
}

// Buffer returns an array's i-th buffer, whole: the array's offset is not applied.
func Buffer[T any](data arrow.ArrayData, i int) []T {
	return mem.Cast[T](arrowbuf.Bytes(data, i))
}

// Bytes returns the value in a slot of a string or binary array with offsets or views.
func Bytes(data arrow.ArrayData, slot int) []byte {
	switch arrowbuf.Storage(data.DataType()).ID() {
	case arrow.STRING, arrow.BINARY:
		offsets := Buffer[int32](data, 1)
		return Buffer[byte](data, 2)[offsets[slot]:offsets[slot+1]]
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets := Buffer[int64](data, 1)
		return Buffer[byte](data, 2)[offsets[slot]:offsets[slot+1]]
	}
	return Buffer[arrowbuf.View](data, 1)[slot].In(data)
}

// Integer is any type that Gather converts between.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~int | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Gather converts the picked slots of src into dst. A slot is stride elements, of which the first is taken.
func Gather[To, From Integer](dst []To, src []From, slots Slots, stride int) {
	if len(dst) == 0 {
		return
	}
	src = src[slots.Base*stride:]
	if slots.Pos == nil && stride == 1 {
		for i, v := range src[:len(dst)] { // This form needs no bounds checks.
			dst[i] = To(v)
		}
		return
	}
	if slots.Pos == nil {
		for i := range dst {
			dst[i] = To(src[i*stride])
		}
		return
	}
	for i, p := range slots.Pos[:len(dst)] {
		dst[i] = To(src[p*stride])
	}
}

// Indices gathers the picked indices of a dictionary array.
func Indices[To Integer](dst []To, data arrow.ArrayData, slots Slots) {
	indexType := arrowbuf.Storage(data.DataType()).(*arrow.DictionaryType).IndexType
	switch indexType.(arrow.FixedWidthDataType).Bytes() {
	case 1:
		Gather(dst, Buffer[uint8](data, 1), slots, 1)
	case 2:
		Gather(dst, Buffer[uint16](data, 1), slots, 1)
	case 4:
		if same, ok := any(dst).([]uint32); ok && slots.Pos == nil {
			copy(same, Buffer[uint32](data, 1)[slots.Base:])
			return
		}
		Gather(dst, Buffer[uint32](data, 1), slots, 1)
	default:
		Gather(dst, Buffer[uint64](data, 1), slots, 1)
	}
}

func bit(bitmap []byte, i int) int { return int(bitmap[i>>3] >> (i & 7) & 1) }

// isBytes reports whether an array holds strings or binary values itself, with no dictionary or runs between.
func isBytes(data arrow.ArrayData) bool {
	_, ok := arrowbuf.Storage(data.DataType()).(arrow.BinaryDataType)
	return ok
}

// runs finds the run that holds a slot of a run-end encoded array.
type runs struct {
	ends       arrow.ArrayData
	index      int // the latest run found, which covers the slots from start to end
	start, end int
}

func (r *runs) endOf(run int) int {
	run += r.ends.Offset()
	switch r.ends.DataType().ID() {
	case arrow.INT16:
		return int(Buffer[int16](r.ends, 1)[run])
	case arrow.INT32:
		return int(Buffer[int32](r.ends, 1)[run])
	}
	return int(Buffer[int64](r.ends, 1)[run])
}

// seek finds the run of a slot. Slots mostly come in order, so it tries the same run and the next before it searches.
func (r *runs) seek(slot int) {
	switch {
	case r.start <= slot && slot < r.end:
		return
	case slot == r.end && slot > 0:
		r.index++
	default:
		r.index = sort.Search(r.ends.Len(), func(run int) bool { return r.endOf(run) > slot })
	}
	r.start, r.end = slot, r.endOf(r.index)
}
