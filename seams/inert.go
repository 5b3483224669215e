package seams

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Inert wraps bytes in a buffer on which Retain and Release do nothing. The garbage collector alone decides
// its lifetime, so the bytes must never be recycled or written again.
func Inert(b []byte) *memory.Buffer { return memory.NewBufferBytes(b) }

// sealed ignores reference counts, as its buffers do.
type sealed struct{ arrow.RecordBatch }

func (sealed) Retain()  {}
func (sealed) Release() {}

// Seal vouches that a record would pass [Validate], and that its buffers are inert. Check and Validate
// then skip it, ingest shares its buffers, and releasing it does nothing.
func Seal(rec arrow.RecordBatch) arrow.RecordBatch {
	if Sealed(rec) {
		return rec
	}
	return sealed{rec}
}

// Sealed reports whether the record came from [Seal].
func Sealed(rec arrow.RecordBatch) bool {
	_, ok := rec.(sealed)
	return ok
}
