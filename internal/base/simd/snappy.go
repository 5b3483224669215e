package simd

// A Snappy block is a series of elements. Each starts with a tag byte, whose low two bits give its kind.
const (
	snappyLiteral = 0 // bytes as they are; the tag's upper six bits hold the length less one, up to 60 bytes
	snappyCopy1   = 1 // 4 to 11 earlier bytes; the tag holds the length less 4 and the offset's top three of eleven bits
	snappyCopy2   = 2 // earlier bytes; the tag holds the length less one, and an offset of two bytes follows
	snappyCopy4   = 3 // the same, with an offset of four bytes

	snappyKindBits = 2
	snappyKindMask = 1<<snappyKindBits - 1
	minCopy1Length = 4
)
