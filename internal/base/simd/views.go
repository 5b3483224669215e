package simd

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

const inlineBytes = arrowbuf.InlineBytes

// Views makes Arrow's string views of spans of data, each a start and a length. The view of a long value points
// into a buffer that starts at origin, and Views reports whether there is one. data holds 12 bytes from each start.
func Views(views [][2]uint64, data []byte, spans [][2]uint32, buffer, origin uint32) (long bool) {
	done, long := viewsFast(views[:len(spans)], data, spans, buffer, origin)
	return viewsGo(views[done:], data, spans[done:], buffer, origin) || long
}

// viewMask says which bits of a view come from where.
type viewMask struct {
	prefix    uint64 // in the first word, the value's first four bytes
	rest      uint64 // in the second word, the other bytes of an inline value
	reference uint64 // in the second word, the buffer and the offset of a long value
}

// viewMasks has a mask for each inline length, and then one for all longer values. Its size is a power of two, so that
// a masked index needs no bounds check.
var viewMasks = func() (masks [16]viewMask) {
	for n := range inlineBytes + 1 {
		masks[n].prefix = (1<<(8*min(n, 4)) - 1) << 32
		masks[n].rest = 1<<(8*max(n-4, 0)) - 1
	}
	masks[inlineBytes+1] = viewMask{prefix: 0xffffffff << 32, reference: 1<<64 - 1}
	return masks
}()

// viewsGo computes both forms of each view, and lets the masks choose, so that it has no branch on the length.
func viewsGo(views [][2]uint64, data []byte, spans [][2]uint32, buffer, origin uint32) bool {
	var anyLong uint64
	views = views[:len(spans)]
	for i, span := range spans {
		start, length := span[0], span[1]
		mask := &viewMasks[min(length, inlineBytes+1)&15]
		value := (*[inlineBytes]byte)(data[start:])
		prefix := binary.LittleEndian.Uint64(value[:]) << 32
		rest := binary.LittleEndian.Uint64(value[4:])
		reference := uint64(buffer) | uint64(start-origin)<<32
		views[i] = [2]uint64{
			uint64(length) | prefix&mask.prefix,
			rest&mask.rest | reference&mask.reference,
		}
		anyLong |= mask.reference
	}
	return anyLong != 0
}
