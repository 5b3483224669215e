package simd

import "encoding/binary"

// PackSlack is how many bytes Pack may overwrite past those that it packs.
const PackSlack = 16

// Pack writes values of width bits, 1 to 32, lowest bit first. Their number is a multiple of eight.
func Pack(dst []byte, values []uint32, width int) {
	_ = dst[len(values)/8*width+PackSlack-1]
	if !packGroups(dst, values, width) {
		packGo(dst, values, width)
	}
}

func packGo(dst []byte, values []uint32, width int) {
	var word uint64
	at, held := 0, uint(0)
	for _, v := range values {
		word |= uint64(v) << (held & 7)
		held += uint(width)
		binary.LittleEndian.PutUint64(dst[at:], word)
		at += int(held >> 3)
		word >>= held & 56
		held &= 7
	}
}
