package simd

import "encoding/binary"

// Unpack32 fills dst from the values of width bits, 0 to 32, that are packed in src lowest bit first.
// It starts at value number pos. It is fastest when src goes on for 32 bytes past the values.
func Unpack32(dst []uint32, src []byte, pos, width int) {
	if width == 0 {
		clear(dst)
		return
	}
	// The assembly must start at a whole byte, so the twin takes the values up to the next group.
	head := min(-pos&(groupValues-1), len(dst))
	unpack32Go(dst[:head], src, pos, width)
	if head < len(dst) {
		dst = dst[head:]
		src = src[(pos+head)/groupValues*width:]
		done := unpack32Fast(dst, src, width)
		unpack32Go(dst[done:], src, done, width)
	}
}

func unpack32Go(dst []uint32, src []byte, pos, width int) {
	mask := uint64(1)<<width - 1
	bit := uint(pos * width)
	i := 0
	for ; i < len(dst) && int(bit/8)+8 <= len(src); i++ {
		word := binary.LittleEndian.Uint64(src[bit/8:])
		dst[i] = uint32(word >> (bit % 8) & mask)
		bit += uint(width)
	}
	// Near the end of src, there is no whole word left to load.
	for ; i < len(dst); i++ {
		dst[i] = uint32(BitsAt(src, int(bit), width))
		bit += uint(width)
	}
}

// BitsAt returns width bits of src, 0 to 64, from a bit position on. Bits past its end are 0.
func BitsAt(src []byte, bit, width int) uint64 {
	const maxBytes = 9 // that 64 bits can touch
	src = src[bit/8:]
	if len(src) < maxBytes {
		var padded [maxBytes]byte
		copy(padded[:], src)
		src = padded[:]
	}
	shift := uint(bit) % 8
	return (binary.LittleEndian.Uint64(src)>>shift | uint64(src[8])<<(64-shift)) & (1<<uint(width) - 1)
}

// Fill32 sets every element of dst to value.
func Fill32(dst []uint32, value uint32) {
	// A loop fills the start, and copies then double it.
	const byLoop = 32
	n := min(len(dst), byLoop)
	for i := range dst[:n] {
		dst[i] = value
	}
	for n < len(dst) {
		n += copy(dst[n:], dst[:n])
	}
}

// AllBelow reports whether every value is less than limit.
func AllBelow(values []uint32, limit uint32) bool {
	top, done := highest32Fast(values)
	return len(values) == 0 || max(top, highest32Go(values[done:])) < limit
}

func highest32Go(values []uint32) (top uint32) {
	for _, v := range values {
		top = max(top, v)
	}
	return top
}
