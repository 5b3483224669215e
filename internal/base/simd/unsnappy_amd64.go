//go:build !purego

package simd

// unsnappyTables is laid out for the assembly.
type unsnappyTables struct {
	// tags decodes a tag byte. A copy's offset is offset + (the next 16 bits & mask).
	tags [256]struct{ length, offset, mask, _ uint16 }
	// A copy with an offset n below 16 repeats n bytes. patterns[n] is the shuffle that fills 16 bytes with them,
	// and strides[n] is how far to advance after storing those: the largest multiple of n up to 16.
	patterns [16][16]byte
	strides  [16]byte
}

// literalOffset is the offset in a literal's entry. It is never used to copy. It only has to pass the main loop's test
// that the offset is no less than the length.
const literalOffset = 64

var snappyTables = func() (t unsnappyTables) {
	for tag := range uint16(len(t.tags)) {
		entry := &t.tags[tag]
		upper := tag >> snappyKindBits
		switch tag & snappyKindMask {
		case snappyLiteral:
			entry.length = upper + 1
			entry.offset = literalOffset
		case snappyCopy1:
			entry.length = upper&7 + minCopy1Length
			entry.offset = upper >> 3 << 8
			entry.mask = 0xff
		case snappyCopy2:
			entry.length = upper + 1
			entry.mask = 0xffff
		case snappyCopy4:
			// The offset comes out as 0, which sends this rare kind down the slow path.
			entry.length = upper + 1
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

// unsnappySlack is how far the assembly may read or write past the end of a slice.
const unsnappySlack = 64

// Unsnappy expands the elements of a Snappy block, which follow its length, to exactly dst. It needs AVX2, and 64
// bytes of spare capacity in both slices. Without them, or for a malformed block, it returns false, and the caller
// turns to a portable decoder. words is a hint that dst holds values of eight bytes.
func Unsnappy(dst, src []byte, words bool) bool {
	if !hasAVX2 || len(dst) == 0 || len(src) == 0 {
		return false
	}
	if cap(dst)-len(dst) < unsnappySlack || cap(src)-len(src) < unsnappySlack {
		return false
	}
	return unsnappyAVX2(&dst[0], len(dst), &src[0], len(src), &snappyTables, words)
}

//go:noescape
func unsnappyAVX2(dst *byte, dstLen int, src *byte, srcLen int, tables *unsnappyTables, words bool) bool
