package split

import (
	"encoding/binary"
	"slices"
)

// Append appends values of four or eight bytes, split into that many streams.
func Append(dst, plain []byte, width int) []byte {
	dst = slices.Grow(dst, len(plain))
	streams := dst[len(dst):][:len(plain)]
	count := len(plain) / width
	const group = 8 // so many values give each stream a whole word
	whole := count / group * group
	for lane := 0; lane < width; lane += laneBytes {
		splitLane(streams[lane*count:], plain[min(lane, len(plain)):], width, count, whole)
	}
	for i := whole; i < count; i++ {
		for k := range width {
			streams[k*count+i] = plain[i*width+k]
		}
	}
	return dst[:len(dst)+len(plain)]
}

// laneBytes is how many streams splitLane fills.
const laneBytes = 4

// splitLane moves the first four bytes of n values, a multiple of eight, into four streams of count bytes each.
// It holds two matrices of four by four bytes in four words, and transposes both at once.
func splitLane(streams, plain []byte, width, count, n int) {
	le := binary.LittleEndian
	const evenBytes, evenPairs = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	for i := 0; i < n; i += 8 {
		first, second := plain[i*width:], plain[(i+4)*width:]
		a := uint64(le.Uint32(first)) | uint64(le.Uint32(second))<<32
		b := uint64(le.Uint32(first[width:])) | uint64(le.Uint32(second[width:]))<<32
		c := uint64(le.Uint32(first[2*width:])) | uint64(le.Uint32(second[2*width:]))<<32
		d := uint64(le.Uint32(first[3*width:])) | uint64(le.Uint32(second[3*width:]))<<32
		a, b = exchange(a, b, 8, evenBytes)
		c, d = exchange(c, d, 8, evenBytes)
		a, c = exchange(a, c, 16, evenPairs)
		b, d = exchange(b, d, 16, evenPairs)
		le.PutUint64(streams[i:], a)
		le.PutUint64(streams[count+i:], b)
		le.PutUint64(streams[2*count+i:], c)
		le.PutUint64(streams[3*count+i:], d)
	}
}

// exchange swaps the bits of y under mask with those of x that lie shift bits higher.
func exchange(x, y uint64, shift uint, mask uint64) (_, _ uint64) {
	differing := (x>>shift ^ y) & mask
	return x ^ differing<<shift, y ^ differing
}
