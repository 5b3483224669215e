//go:build !purego

package simd

// viewShuffles has, for each length up to 13, the shuffles that pick a view's bytes from its value,
// and from the four words offset, length, buffer and zero.
var viewShuffles = func() (t [inlineBytes + 2]struct{ value, header [16]byte }) {
	const none = 0x80
	for n := range t {
		for i := range byte(16) {
			t[n].value[i], t[n].header[i] = none, none
			switch {
			case i < 4:
				t[n].header[i] = 4 + i
			case n > inlineBytes && i >= 8:
				t[n].header[i] = i % 12
			case int(i-4) < n:
				t[n].value[i] = i - 4
			}
		}
	}
	return t
}()

// viewsAVX2 stops at a span that starts after last.
//
//go:noescape
func viewsAVX2(views *[2]uint64, data *byte, last int, spans *[2]uint32, n int, base *[4]uint32, shuffles *[16]byte) (done int, longest uint32)

func viewsFast(views [][2]uint64, data []byte, spans [][2]uint32, buffer, origin uint32) (done int, long bool) {
	if !hasAVX2 || len(spans) == 0 || len(data) < 16 {
		return 0, false
	}
	done, longest := viewsAVX2(&views[0], &data[0], len(data)-16, &spans[0], len(spans), &[4]uint32{-origin, 0, buffer}, &viewShuffles[0].value)
	return done, longest > inlineBytes
}
