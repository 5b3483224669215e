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

// arraySize leaves room for the buffers that a layout needs and arrow-go omits, and for the sizes of a view's.
func arraySize(data arrow.ArrayData) int {
	size := C.sizeof_struct_ArrowArray + wordSize*(2*len(data.Buffers())+3) + childrenSize(data.Children())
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

func isView(id arrow.Type) bool { return id == arrow.STRING_VIEW || id == arrow.BINARY_VIEW }

func (p *pinnedRecord) write(data arrow.ArrayData, out *cArray) {
	id, buffers := storageOf(data.DataType()).ID(), data.Buffers()
	out.length = C.int64_t(data.Len())
	if data.Len() == 0 {
		buffers = nil // an empty slice may lie past the end of buffers that are themselves empty
	} else {
		out.offset = C.int64_t(data.Offset())
	}

	count, first := bufferCount(id), 1
	if isView(id) {
		count = max(count, len(buffers)+1)
	}
	pointers := take[unsafe.Pointer](&p.block, count)
	switch {
	case id == arrow.NULL:
		out.null_count = out.length
	case id == arrow.SPARSE_UNION || id == arrow.DENSE_UNION:
		buffers, first = buffers[min(1, len(buffers)):], 0 // arrow-go keeps a slot for a validity that unions lack
	case count > 0 && data.NullN() != 0 && len(bytesAt(buffers, 0)) > 0:
		out.null_count, pointers[0] = C.int64_t(data.NullN()), p.pin(bytesAt(buffers, 0))
	}
	for i := first; i < count; i++ {
		pointers[i] = p.pin(bytesAt(buffers, i))
	}
	if isView(id) {
		sizes := take[int64](&p.block, count-3)
		for i := range sizes {
			sizes[i] = int64(len(bytesAt(buffers, i+2)))
		}
		pointers[count-1] = unsafe.Pointer(unsafe.SliceData(sizes))
	}
	out.n_buffers, out.buffers = C.int64_t(count), unsafe.SliceData(pointers)

	if id == arrow.DICTIONARY {
		out.dictionary = &take[cArray](&p.block, 1)[0]
		p.write(data.Dictionary(), out.dictionary)
	}
	// These children are not sliced with their parent, so its offset applies to them exactly once.
	p.finish(out, data.Children())
}

func (p *pinnedRecord) finish(out *cArray, children []arrow.ArrayData) {
	pointers, nodes := take[*cArray](&p.block, len(children)), take[cArray](&p.block, len(children))
	for i, child := range children {
		pointers[i] = &nodes[i]
		p.write(child, pointers[i])
	}
	p.head.nodes++
	out.n_children, out.children = C.int64_t(len(children)), unsafe.SliceData(pointers)
	out.private_data, out.release = unsafe.Pointer(p.head), (*[0]byte)(C.ursus_release_array)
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
