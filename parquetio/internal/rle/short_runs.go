package rle

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// Scattered nulls, and keys that repeat a few times, make runs of a few values each. Such runs cost more to start than
// to decode, so the loops here take whole runs without touching the decoder's state. They stop at any run that is long,
// damaged or near an end, and leave it to nextRun.

const (
	// longHeader is the first byte of a header that has further bytes.
	longHeader = 0x80
	// shortRun is more than the values of a repeated run whose header has one byte.
	shortRun = longHeader >> 1
	// groupValues is how many values are packed together.
	groupValues = 8
	// valueBytes is the most that a repeated value takes.
	valueBytes = 4
)

// bitsAsBytes has, for each byte, a word whose bytes are its bits.
var bitsAsBytes = func() (table [256]uint64) {
	for b := range table {
		for bit := range groupValues {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

// readShortBits decodes whole runs of one-bit values to the start of dst, and returns the rest of dst, to which it may
// write too. The decoder must be between two runs.
func (d *Decoder) readShortBits(dst []uint8) []uint8 {
	data := d.data
	for len(data) >= 2 && len(dst) >= shortRun && data[0] < longHeader {
		count := int(data[0] >> 1)
		if data[0]&packedFlag == 0 {
			if data[1] > 1 {
				break
			}
			*(*[shortRun]uint8)(dst) = repeatedBits[data[1]]
			dst = dst[count:]
			data = data[2:]
			continue
		}
		if count >= len(data) || count*groupValues > len(dst) {
			break
		}
		for _, group := range data[1 : 1+count] {
			binary.LittleEndian.PutUint64(dst, bitsAsBytes[group])
			dst = dst[groupValues:]
		}
		data = data[1+count:]
	}
	d.data = data
	return dst
}

// repeatedBits has a run of zeros and a run of ones.
var repeatedBits = func() (runs [2][shortRun]uint8) {
	for i := range runs[1] {
		runs[1][i] = 1
	}
	return runs
}()

// readShort is readShortBits for values of any width.
func (d *Decoder) readShort(dst []uint32) []uint32 {
	data := d.data
	size := (d.width + 7) / 8
	mask := uint64(1)<<(8*size) - 1
	for len(data) > valueBytes && len(dst) >= shortRun && data[0] < longHeader {
		count := int(data[0] >> 1)
		if data[0]&packedFlag == 0 {
			value := uint64(binary.LittleEndian.Uint32(data[1:])) & mask
			if value>>d.width != 0 {
				break
			}
			v := uint32(value)
			group := [groupValues]uint32{v, v, v, v, v, v, v, v}
			// Two groups are written whatever the count, so that most runs take no branch that depends on it.
			*(*[groupValues]uint32)(dst) = group
			*(*[groupValues]uint32)(dst[groupValues:]) = group
			for i := 2 * groupValues; i < count; i += groupValues {
				*(*[groupValues]uint32)(dst[i:]) = group
			}
			dst = dst[count:]
			data = data[1+size:]
			continue
		}
		if count*d.width >= len(data) || count*groupValues > len(dst) {
			break
		}
		simd.Unpack32(dst[:count*groupValues], data[1:], 0, d.width)
		dst = dst[count*groupValues:]
		data = data[1+count*d.width:]
	}
	d.data = data
	return dst
}
