// Package arrowbuf reads the buffers of Arrow arrays with their offsets applied, for every layout.
// It is also the home of Arrow's string view (view.go), and of the marks on records that are valid (seal.go).
// maps.go refuses the types whose arrays would take too long to make, and extension.go names extension types.
package arrowbuf

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Storage returns the type that lays out dt's values: itself, unless it is an extension.
func Storage(dt arrow.DataType) arrow.DataType {
	for {
		ext, ok := dt.(arrow.ExtensionType)
		if !ok {
			return dt
		}
		dt = ext.StorageType()
	}
}

// Bytes returns buffer i whole, or nil if the array lacks it.
func Bytes(d arrow.ArrayData, i int) []byte {
	if buffers := d.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// Slots returns one element of buffer i for each row.
func Slots[T any](d arrow.ArrayData, i int) []T {
	if d.Len() == 0 {
		return nil
	}
	return mem.Cast[T](Bytes(d, i))[d.Offset():][:d.Len()]
}

// SlotBytes returns the values of a fixed-width array's rows, each of which has width bytes.
func SlotBytes(d arrow.ArrayData, width int) []byte {
	if d.Len() == 0 {
		return nil
	}
	return Bytes(d, 1)[d.Offset()*width:][:d.Len()*width]
}

// Offsets returns the offsets of strings or lists, one more than there are rows.
func Offsets[T int32 | int64](d arrow.ArrayData) []T {
	if d.Len() == 0 {
		return []T{0}
	}
	return mem.Cast[T](Bytes(d, 1))[d.Offset():][:d.Len()+1]
}

// Validity returns the validity bitmap, in which row i is bit Offset()+i, or nil if no row is null.
func Validity(d arrow.ArrayData) []byte {
	if b := Bytes(d, 0); d.NullN() != 0 && len(b) > 0 {
		return b
	}
	return nil
}

// IsNull reports whether the array's own bitmap marks row i as null.
func IsNull(d arrow.ArrayData, i int) bool {
	b := Validity(d)
	return b != nil && !bitutil.BitIsSet(b, d.Offset()+i)
}

// Dictionary returns the values of a dictionary array, or nil.
func Dictionary(d arrow.ArrayData) arrow.ArrayData {
	values := d.Dictionary()
	if data, ok := values.(*array.Data); ok && data == nil {
		return nil
	}
	return values
}

// Ints returns a reader of buffer 1 as integers of a type: dictionary indices, or run ends.
func Ints(d arrow.ArrayData, dt arrow.DataType) func(i int) int {
	switch dt.ID() {
	case arrow.INT8:
		return ints[int8](d)
	case arrow.UINT8:
		return ints[uint8](d)
	case arrow.INT16:
		return ints[int16](d)
	case arrow.UINT16:
		return ints[uint16](d)
	case arrow.INT32:
		return ints[int32](d)
	case arrow.UINT32:
		return ints[uint32](d)
	}
	return ints[int64](d)
}

func ints[T arrow.IntType | arrow.UintType](d arrow.ArrayData) func(int) int {
	slots := Slots[T](d, 1)
	return func(i int) int { return int(slots[i]) }
}

// Span returns where row i of strings with offsets lies in the characters, or of any list in its child.
func Span(d arrow.ArrayData, i int) (lo, hi int) {
	dt := Storage(d.DataType())
	switch dt.ID() {
	case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST:
		offsets := Offsets[int64](d)
		return int(offsets[i]), int(offsets[i+1])
	case arrow.LIST_VIEW:
		lo = int(Slots[int32](d, 1)[i])
		return lo, lo + int(Slots[int32](d, 2)[i])
	case arrow.LARGE_LIST_VIEW:
		lo = int(Slots[int64](d, 1)[i])
		return lo, lo + int(Slots[int64](d, 2)[i])
	case arrow.FIXED_SIZE_LIST:
		size := int(dt.(*arrow.FixedSizeListType).Len())
		return (d.Offset() + i) * size, (d.Offset() + i + 1) * size
	}
	offsets := Offsets[int32](d)
	return int(offsets[i]), int(offsets[i+1])
}

// Run returns the run that row i of a run-end encoded array lies in.
func Run(d arrow.ArrayData, i int) int {
	ends := d.Children()[0]
	end := Ints(ends, ends.DataType())
	return sort.Search(ends.Len(), func(run int) bool { return end(run) > d.Offset()+i })
}
