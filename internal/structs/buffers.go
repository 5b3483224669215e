package structs

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// maxSpareBatches bounds the memory that waits to be used again.
const maxSpareBatches = 8

// buffers gives encoders their memory. It takes back that of finished batches, since touching fresh pages costs a
// third as much as filling them. The encoders ask in the same order for each batch, so each gets its own buffer back.
type buffers struct {
	returned chan [][]byte // the buffers of batches that nothing uses any more
	spare    [][]byte      // what is left of one of those
	lent     [][]byte      // to the batch that is being finished
}

func newBuffers() *buffers { return &buffers{returned: make(chan [][]byte, maxSpareBatches)} }

// begin comes before the encoders finish a batch.
func (b *buffers) begin() {
	b.lent = nil
	select {
	case b.spare = <-b.returned:
	default:
		b.spare = nil
	}
}

// end returns a function that gives the batch's buffers back. It may be called once, on any goroutine, or never.
func (b *buffers) end() (giveBack func()) {
	lent := b.lent
	return func() {
		select {
		case b.returned <- lent:
		default:
		}
	}
}

// handOver returns a full buffer, and leaves an empty one in its place.
func handOver[T any](b *buffers, buffer *[]T) []T {
	full := *buffer
	if b.spare != nil {
		*buffer = mem.Cast[T](b.spare[len(b.lent)])[:0]
	} else {
		*buffer = mem.Raw[T](len(full) + len(full)/16)[:0] // the next batch may be a little larger
	}
	b.lent = append(b.lent, mem.Bytes(full))
	return full
}
