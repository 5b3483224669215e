package simd

import "encoding/binary"

// maxWordWidth is the greatest width at which a packed value lies within eight bytes, wherever it starts.
const maxWordWidth = 57

// Undelta fills dst with a running sum that starts after last, and returns its new last value. Each term is step plus
// a value of width bits, 0 to 64, packed in src from value number pos on. The sums wrap.
// It is fastest when src goes on for eight bytes past the values.
func Undelta[T uint32 | uint64](dst []T, src []byte, pos, width int, last, step T) T {
	bit := pos * width
	wordsFit := width <= maxWordWidth && (bit+len(dst)*width)/8+8 <= len(src)
	switch {
	case len(dst) == 0:
		return last
	case !wordsFit:
		for i := range dst {
			last += step + T(BitsAt(src, bit+i*width, width))
			dst[i] = last
		}
	case !undeltaFast(dst, src, bit, width, last, step):
		undeltaGo(dst, src, bit, width, last, step)
	}
	return dst[len(dst)-1]
}

// undeltaGo loads a whole word for each value.
func undeltaGo[T uint32 | uint64](dst []T, src []byte, bit, width int, last, step T) {
	mask := uint64(1)<<width - 1
	for i := range dst {
		word := binary.LittleEndian.Uint64(src[uint(bit)/8:])
		last += step + T(word>>(uint(bit)%8)&mask)
		dst[i] = last
		bit += width
	}
}
