//go:build !purego

package simd

// viewLoad is how many bytes the assembly reads from the start of each value.
const viewLoad = 16

// viewShuffles has two shuffles for each inline length, and then two for all longer values. One picks a view's bytes
// from its value. The other picks them from a header of four 32-bit words: the offset, the length, the buffer and 0.
var viewShuffles = func() (shuffles [inlineBytes + 2]struct{ value, header [16]byte }) {
	const (
		zero = 0x80 // the index for which a shuffle gives 0

		// These are where the header's words start.
		headerOffset = 0
		headerLength = 4
		headerBuffer = 8
	)
	for n := range shuffles {
		s := &shuffles[n]
		long := n > inlineBytes
		for i := range byte(16) {
			s.value[i] = zero
			s.header[i] = zero
			switch {
			case i < 4:
				s.header[i] = headerLength + i
			case long && i >= 12:
				s.header[i] = headerOffset + i - 12
			case long && i >= 8:
				s.header[i] = headerBuffer + i - 8
			case int(i-4) < n:
				s.value[i] = i - 4
			}
		}
	}
	return shuffles
}()

//go:noescape
func viewsAVX2(
	views *[2]uint64, data *byte, last int, spans *[2]uint32, n int, base *[4]uint32, shuffles *[16]byte,
) (done int, longest uint32)

// viewsFast makes views until it meets a span too near the end of data to load. It returns how many it made.
func viewsFast(views [][2]uint64, data []byte, spans [][2]uint32, buffer, origin uint32) (done int, long bool) {
	if !hasAVX2 || len(spans) == 0 || len(data) < viewLoad {
		return 0, false
	}
	lastStart := len(data) - viewLoad
	base := [4]uint32{-origin, 0, buffer} // Added to a span, this gives the header.
	done, longest := viewsAVX2(&views[0], &data[0], lastStart, &spans[0], len(spans), &base, &viewShuffles[0].value)
	return done, longest > inlineBytes
}
