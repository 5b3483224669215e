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

// viewMasks keeps, for each length up to 13, the bits of a view that hold its first bytes and its reference.
var viewMasks = func() (masks [16]struct{ prefix, rest, reference uint64 }) {
	for n := range inlineBytes + 1 {
		masks[n].prefix, masks[n].rest = (1<<(8*min(n, 4))-1)<<32, 1<<(8*max(n-4, 0))-1
	}
	masks[inlineBytes+1].prefix, masks[inlineBytes+1].reference = 0xffffffff<<32, 1<<64-1
	return masks
}()

func viewsGo(views [][2]uint64, data []byte, spans [][2]uint32, buffer, origin uint32) bool {
	var references uint64
	views = views[:len(spans)]
	for i, s := range spans {
		m, value := &viewMasks[min(s[1], inlineBytes+1)&15], (*[inlineBytes]byte)(data[s[0]:])
		views[i] = [2]uint64{
			uint64(s[1]) | binary.LittleEndian.Uint64(value[:])<<32&m.prefix,
			binary.LittleEndian.Uint64(value[4:])&m.rest | (uint64(buffer)|uint64(s[0]-origin)<<32)&m.reference,
		}
		references |= m.reference
	}
	return references != 0
}
