package simd

import "encoding/binary"

// PackSlack is how many bytes Pack may overwrite past those that it packs.
const PackSlack = 16

// groupValues is how many packed values always fill whole bytes: as many bytes as each has bits.
const groupValues = 8

// Pack writes values of width bits, 1 to 32, lowest bit first. Their number is a multiple of eight.
func Pack(dst []byte, values []uint32, width int) {
	_ = dst[len(values)/groupValues*width+PackSlack-1] // The assembly checks no bounds itself.
	if !packFast(dst, values, width) {
		packGo(dst, values, width)
	}
}

// packGo stores a whole word after each value, and then advances by the bytes that are complete.
func packGo(dst []byte, values []uint32, width int) {
	var word uint64  // the bits from dst[at] on
	var pending uint // how many of them are in use; fewer than 8 between values
	at := 0
	for _, v := range values {
		word |= uint64(v) << (pending & 7)
		pending += uint(width)
		binary.LittleEndian.PutUint64(dst[at:], word)
		at += int(pending >> 3)
		word >>= pending & 56 // the bits of the complete bytes
		pending &= 7
	}
}
