package capi

// #include "capi.h"
import "C"

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/lease"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// maxExtent bounds each length, offset and buffer size. It is past any real memory, and sums of it cannot overflow.
const maxExtent = 1 << 44

// importRecord wraps a struct array without copying it, and on success takes it over. The C interface gives no
// buffer sizes, so this checks everything that one is derived from. The values are left to seams.Validate.
// The producer's memory goes back when the record and its slices have been released.
func importRecord(schema *arrow.Schema, in *cArray) (arrow.RecordBatch, error) {
	if in == nil || in.release == nil {
		return nil, errs.New(errs.Invalid, "the array is NULL or released")
	}
	if err := checkNode(in, arrow.STRUCT, schema.NumFields()); err != nil {
		return nil, errs.New(errs.Data, "bound batch: %w", err)
	}
	if _, nulls, err := validity(in); err != nil || nulls > 0 {
		return nil, errs.New(errs.Data, "bound batch: a whole row cannot be null")
	}
	columns := make([]arrow.Array, schema.NumFields())
	for i, child := range unsafe.Slice(in.children, in.n_children) {
		var err error
		columns[i], err = importColumn(schema.Field(i).Type, child, int64(in.offset), int64(in.length))
		if err != nil {
			return nil, errs.New(errs.Data, "column %q: %w", schema.Field(i).Name, err)
		}
	}
	rec := array.NewRecordBatch(schema, columns, int64(in.length))
	owner := move(in)
	return lease.Record(rec, func() {
		rec.Release()
		C.ursus_call_release_array(owner)
		C.free(unsafe.Pointer(owner))
	}), nil
}

func importColumn(dt arrow.DataType, in *cArray, offset, rows int64) (column arrow.Array, err error) {
	defer func() {
		if r := recover(); r != nil { // how arrow-go's constructors refuse an array
			err = fmt.Errorf("%v", r)
		}
	}()
	data, err := importData(dt, in)
	if err != nil {
		return nil, err
	}
	if int64(data.Len()) < offset+rows {
		return nil, fmt.Errorf("it has %d rows, but its batch has %d", data.Len(), offset+rows)
	}
	if int64(data.Len()) != rows {
		data = array.NewSliceData(data, offset, offset+rows)
	}
	return array.MakeFromData(data), nil
}

// checkNode checks the counts and pointers of one ArrowArray, without those of its children.
func checkNode(in *cArray, id arrow.Type, children int) error {
	if in == nil {
		return fmt.Errorf("an array is NULL")
	}
	want := C.int64_t(bufferCount(id))
	hasViewData := isView(id) && in.n_buffers > want && in.n_buffers <= math.MaxInt32
	switch {
	case in.length < 0 || in.offset < 0 || in.length > maxExtent || in.offset > maxExtent:
		return fmt.Errorf("length %d at offset %d is out of range", in.length, in.offset)
	case in.n_children != C.int64_t(children) || (children > 0 && in.children == nil):
		return fmt.Errorf("a %s array needs %d children, but has %d", id, children, in.n_children)
	case id == arrow.NULL: // Polars sends one buffer, which nobody reads
		return nil
	case in.n_buffers != want && !hasViewData:
		return fmt.Errorf("a %s array needs %d buffers, but has %d", id, want, in.n_buffers)
	case in.n_buffers > 0 && in.buffers == nil:
		return fmt.Errorf("the list of buffers is NULL")
	}
	return nil
}

// validity counts the nulls itself unless the producer says there are none: kernels trust the count.
func validity(in *cArray) (*memory.Buffer, int, error) {
	switch {
	case in.null_count == 0 || in.length == 0 || (*in.buffers == nil && in.null_count < 0):
		return nil, 0, nil
	case *in.buffers == nil:
		return nil, 0, fmt.Errorf("it has %d nulls, but no validity buffer", in.null_count)
	}
	bits := unsafe.Slice((*byte)(*in.buffers), bitutil.BytesForBits(int64(in.offset+in.length)))
	nulls := int(in.length) - bitutil.CountSetBits(bits, int(in.offset), int(in.length))
	return memory.NewBufferBytes(bits), nulls, nil
}

func importData(dt arrow.DataType, in *cArray) (arrow.ArrayData, error) {
	storage := storageOf(dt)
	var fields []arrow.Field
	if nested, ok := storage.(arrow.NestedType); ok {
		fields = nested.Fields()
	}
	if err := checkNode(in, storage.ID(), len(fields)); err != nil {
		return nil, err
	}
	length, offset := int(in.length), int(in.offset)
	if length == 0 {
		offset = 0
	}
	buffers, nulls, err := importBuffers(storage, in, offset, length)
	if err != nil {
		return nil, err
	}
	if dictionary, ok := storage.(*arrow.DictionaryType); ok {
		values, err := importData(dictionary.ValueType, in.dictionary)
		if err != nil {
			return nil, fmt.Errorf("dictionary: %w", err)
		}
		return array.NewDataWithDictionary(dt, length, buffers, nulls, offset, values.(*array.Data)), nil
	}
	children := make([]arrow.ArrayData, len(fields))
	for i, child := range unsafe.Slice(in.children, len(fields)) {
		children[i], err = importData(fields[i].Type, child)
		if err != nil {
			return nil, err
		}
	}
	return array.NewData(dt, length, buffers, children, nulls, offset), nil
}

// importBuffers returns an array's buffers, each with the size that its type implies, and its number of nulls.
func importBuffers(dt arrow.DataType, in *cArray, offset, length int) ([]*memory.Buffer, int, error) {
	switch dt.ID() {
	case arrow.NULL:
		return []*memory.Buffer{nil}, length, nil
	case arrow.RUN_END_ENCODED:
		return []*memory.Buffer{nil}, 0, nil
	}
	bits, nulls, err := validity(in)
	b := bufferList{pointers: unsafe.Slice(in.buffers, in.n_buffers), buffers: []*memory.Buffer{bits}, err: err}
	end := offset + length
	switch dt.ID() {
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
	case arrow.BOOL:
		b.add(int(bitutil.BytesForBits(int64(end))), 1)
	case arrow.STRING, arrow.BINARY:
		b.add(addOffsets[int32](&b, offset, length), 1)
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		b.add(addOffsets[int64](&b, offset, length), 1)
	case arrow.LIST, arrow.MAP:
		addOffsets[int32](&b, offset, length)
	case arrow.LARGE_LIST:
		addOffsets[int64](&b, offset, length)
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		width := dt.Layout().Buffers[1].ByteWidth
		b.add(end, width)
		b.add(end, width)
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		b.add(end, arrow.ViewHeaderSizeBytes)
		sizes := b.view(len(b.pointers)-1, len(b.pointers)-viewFixedBuffers, arrow.Int64SizeBytes)
		for _, size := range mem.Cast[int64](sizes) {
			b.add(int(size), 1)
		}
	default:
		b.add(end, dt.(arrow.FixedWidthDataType).BitWidth()/8)
	}
	return b.buffers, nulls, b.err
}

// bufferList gives a node's pointers their sizes, in order. After an error it reads no more memory.
type bufferList struct {
	pointers []unsafe.Pointer
	buffers  []*memory.Buffer
	err      error
}

// view returns buffer i as count values of a width.
func (b *bufferList) view(i, count, width int) []byte {
	switch {
	case b.err != nil || count == 0 || width == 0:
	case count < 0 || count > maxExtent/width:
		b.err = fmt.Errorf("buffer %d would hold %d values of %d bytes", i, count, width)
	case b.pointers[i] == nil:
		b.err = fmt.Errorf("buffer %d is NULL, but must hold %d bytes", i, count*width)
	default:
		return unsafe.Slice((*byte)(b.pointers[i]), count*width)
	}
	return nil
}

// add takes the next buffer.
func (b *bufferList) add(count, width int) []byte {
	bytes := b.view(len(b.buffers), count, width)
	b.buffers = append(b.buffers, memory.NewBufferBytes(bytes))
	return bytes
}

// addOffsets returns the last offset. That none lies beyond it is left to seams.Validate.
func addOffsets[T int32 | int64](b *bufferList, offset, length int) int {
	if length == 0 { // producers may leave out an empty array's one offset
		b.buffers = append(b.buffers, memory.NewBufferBytes(mem.Bytes([]T{0})))
		return 0
	}
	bytes := b.add(offset+length+1, int(unsafe.Sizeof(T(0))))
	if b.err != nil {
		return 0
	}
	offsets := mem.Cast[T](bytes)[offset:]
	if offsets[0] < 0 || offsets[length] < offsets[0] {
		b.err = fmt.Errorf("its offsets are negative or out of order")
	}
	return int(offsets[length])
}
