package capi

// #include "capi.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// pinnedRecord keeps a record's buffers in place while C points at them.
type pinnedRecord struct {
	block
	rec    arrow.RecordBatch
	pinner runtime.Pinner
}

func (p *pinnedRecord) close() error {
	p.pinner.Unpin()
	p.rec.Release()
	return nil
}

// exportRecord hands rec to C as a struct array, with one allocation there and no copy of a buffer.
func exportRecord(rec arrow.RecordBatch, out *cArray) {
	columns := make([]arrow.ArrayData, rec.NumCols())
	for i, column := range rec.Columns() {
		columns[i] = column.Data()
	}
	p := &pinnedRecord{rec: rec, block: newBlock(wordSize + childrenSize(columns))}
	rec.Retain()
	p.head.pins = newHandle(p) // first, because a Pinner that is dropped while it pins kills the process
	root := cArray{length: C.int64_t(rec.NumRows()), n_buffers: 1, buffers: &take[unsafe.Pointer](&p.block, 1)[0]}
	p.finish(&root, columns)
	zero(out)
	*out = root
}

func childrenSize(children []arrow.ArrayData) (size int) {
	for _, child := range children {
		size += wordSize + arraySize(child)
	}
	return size
}

// maxFixedBuffers is the most that bufferCount gives.
const maxFixedBuffers = 3

// arraySize is an upper bound on the C memory of an array. It allows a pointer and a size for each buffer, as views
// need, and pointers for the buffers that arrow-go may omit.
func arraySize(data arrow.ArrayData) int {
	words := 2*len(data.Buffers()) + maxFixedBuffers
	size := C.sizeof_struct_ArrowArray + wordSize*words + childrenSize(data.Children())
	if storageOf(data.DataType()).ID() == arrow.DICTIONARY {
		size += arraySize(data.Dictionary())
	}
	return size
}

// bufferCount is the C interface's number of buffers for a type. A view's data buffers come on top.
func bufferCount(id arrow.Type) int {
	switch id {
	case arrow.NULL, arrow.RUN_END_ENCODED:
		return 0
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST, arrow.SPARSE_UNION:
		return 1
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY,
		arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		return 3
	}
	return 2
}

// A view array has its validity, its views, any number of data buffers, and last the sizes of those.
const (
	firstViewData    = 2
	viewFixedBuffers = 3
)

func isView(id arrow.Type) bool { return id == arrow.STRING_VIEW || id == arrow.BINARY_VIEW }

func (p *pinnedRecord) write(data arrow.ArrayData, out *cArray) {
	id := storageOf(data.DataType()).ID()
	buffers := data.Buffers()
	out.length = C.int64_t(data.Len())
	if data.Len() == 0 {
		buffers = nil // an empty slice may lie past the end of buffers that are themselves empty
	} else {
		out.offset = C.int64_t(data.Offset())
	}

	count := bufferCount(id)
	first := 1 // the first buffer that is not the validity
	if isView(id) {
		count = max(count, len(buffers)+1)
	}
	pointers := take[unsafe.Pointer](&p.block, count)
	switch {
	case id == arrow.NULL:
		out.null_count = out.length
	case id == arrow.SPARSE_UNION || id == arrow.DENSE_UNION:
		buffers = buffers[min(1, len(buffers)):] // arrow-go keeps a slot for a validity that unions lack
		first = 0
	case count > 0 && data.NullN() != 0 && len(bytesAt(buffers, 0)) > 0:
		out.null_count = C.int64_t(data.NullN())
		pointers[0] = p.pin(bytesAt(buffers, 0))
	}
	for i := first; i < count; i++ {
		pointers[i] = p.pin(bytesAt(buffers, i))
	}
	if isView(id) {
		sizes := take[int64](&p.block, count-viewFixedBuffers)
		for i := range sizes {
			sizes[i] = int64(len(bytesAt(buffers, firstViewData+i)))
		}
		pointers[count-1] = unsafe.Pointer(unsafe.SliceData(sizes))
	}
	out.n_buffers = C.int64_t(count)
	out.buffers = unsafe.SliceData(pointers)

	if id == arrow.DICTIONARY {
		out.dictionary = &take[cArray](&p.block, 1)[0]
		p.write(data.Dictionary(), out.dictionary)
	}
	// These children are not sliced with their parent, so its offset applies to them exactly once.
	p.finish(out, data.Children())
}

// finish writes an array's children and its release callback.
func (p *pinnedRecord) finish(out *cArray, children []arrow.ArrayData) {
	pointers := take[*cArray](&p.block, len(children))
	nodes := take[cArray](&p.block, len(children))
	for i, child := range children {
		pointers[i] = &nodes[i]
		p.write(child, pointers[i])
	}
	p.head.nodes++
	out.n_children = C.int64_t(len(children))
	out.children = unsafe.SliceData(pointers)
	out.private_data = unsafe.Pointer(p.head)
	out.release = (*[0]byte)(C.ursus_release_array)
}

func (p *pinnedRecord) pin(b []byte) unsafe.Pointer {
	if len(b) == 0 {
		return unsafe.Pointer(&C.ursus_zeros)
	}
	p.pinner.Pin(&b[0])
	return unsafe.Pointer(&b[0])
}

func bytesAt(buffers []*memory.Buffer, i int) []byte {
	if i >= len(buffers) || buffers[i] == nil {
		return nil
	}
	return buffers[i].Bytes()
}
