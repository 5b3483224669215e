package simd

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Spread puts the values of src, in order, in the slots of dst whose bit is set in valid, and zeroes the other slots.
// It returns how many values it used. T holds no pointer. It is fastest when src has 32 bytes of spare capacity.
func Spread[T any](dst, src []T, valid []byte) (used int) {
	var one [1]T
	done, used := spreadFast(mem.Bytes(dst), mem.Bytes(src), valid, len(mem.Bytes(one[:])))
	return used + spreadGo(dst[done:], src[used:], valid[done/8:])
}

func spreadGo[T any](dst, src []T, valid []byte) (used int) {
	for at := 0; at < len(dst); at += 64 {
		slots := dst[at:min(at+64, len(dst))]
		word := BitsAt(valid, at, len(slots))
		if bits.OnesCount64(word) == len(slots) {
			used += copy(slots, src[used:][:len(slots)])
			continue
		}
		clear(slots)
		for ; word != 0; word &= word - 1 {
			slots[bits.TrailingZeros64(word)] = src[used]
			used++
		}
	}
	return used
}

// SpreadOffsets is Spread for the offsets at which values start, and then the end of the last.
// A null slot gets the offset of the next value, so that it is empty.
func SpreadOffsets(dst, src []int32, valid []byte) (used int) {
	done, used := spreadOffsetsFast(dst, src, valid)
	return used + spreadOffsetsGo(dst[done:], src[used:], valid[done/8:])
}

func spreadOffsetsGo(dst, src []int32, valid []byte) (used int) {
	for i := range uint(len(dst)) {
		dst[i] = src[used]
		used += int(valid[i/8] >> (i % 8) & 1)
	}
	return used
}
