package seams

import (
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Inert wraps bytes in a buffer on which Retain and Release do nothing. The garbage collector alone decides
// its lifetime, so the bytes must never be recycled or written again.
func Inert(b []byte) *memory.Buffer { return memory.NewBufferBytes(b) }
