//go:build !purego

package simd

// unsnappyTables is laid out for the assembly.
type unsnappyTables struct {
	tags     [256]struct{ length, offset, mask, _ uint16 } // a copy's offset is offset + the next 16 bits & mask
	patterns [16][16]byte                                  // shuffles that repeat the first n bytes
	strides  [16]byte                                      // the largest multiple of n that one of those stores
}

var snappyTables = func() (t unsnappyTables) {
	for tag := range uint16(256) {
		switch e := &t.tags[tag]; tag & 3 {
		case 0: // a literal's offset only has to pass for that of an easy copy
			e.length, e.offset = tag>>2+1, 64
		case 1:
			e.length, e.offset, e.mask = tag>>2&7+4, tag>>5<<8, 0xff
		case 2:
			e.length, e.mask = tag>>2+1, 0xffff
		case 3: // offset 0 sends it down the slow path
			e.length = tag>>2 + 1
		}
	}
	for n := 1; n < 16; n++ {
		for i := range 16 {
			t.patterns[n][i] = byte(i % n)
		}
		t.strides[n] = byte(16 / n * n)
	}
	return t
}()

// Unsnappy expands the elements of a Snappy block, which follow its length, to exactly dst. It needs
// AVX2 and 64 bytes of spare capacity in both slices. Without them, or for a malformed block,
// it returns false, and the caller turns to a portable decoder. words is a hint that dst holds values of eight bytes.
func Unsnappy(dst, src []byte, words bool) bool {
	const spare = 64
	return hasAVX2 && len(dst) > 0 && len(src) > 0 && cap(dst)-len(dst) >= spare && cap(src)-len(src) >= spare &&
		unsnappyAVX2(&dst[0], len(dst), &src[0], len(src), &snappyTables, words)
}

//go:noescape
func unsnappyAVX2(dst *byte, dstLen int, src *byte, srcLen int, tables *unsnappyTables, words bool) bool
