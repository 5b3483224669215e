package simd

import (
	"bytes"
	"encoding/binary"
)

// Between sets bit i of out where lo <= values[i] <= hi, and clears the others. lo is at most hi.
func Between[T int32 | int64](out []uint64, values []T, lo, hi T) {
	done := betweenFast(out, values, lo, hi)
	betweenGo(out[done/64:], values[done:], lo, hi)
}

func betweenGo[T int32 | int64](out []uint64, values []T, lo, hi T) {
	span := uint64(int64(hi) - int64(lo))
	for w := 0; w*64 < len(values); w++ {
		var word uint64
		for i, v := range values[w*64 : min(w*64+64, len(values))] {
			var bit uint64
			if uint64(int64(v)-int64(lo)) <= span {
				bit = 1
			}
			word |= bit << (i & 63)
		}
		out[w] = word
	}
}

// AtLeast has a bit for each level that reaches a floor from 0 to 128.
func AtLeast(levels *[64]uint8, floor int) uint64 { return atLeastFast(levels, uint8(floor)) }

// atLeastGo compares eight levels at once. The product gathers the top bit of each byte in its own top byte.
func atLeastGo(levels *[64]uint8, floor uint8) (word uint64) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	lift := uint64(128-floor) * ones
	for i := 0; i < 64; i += 8 {
		eight := binary.LittleEndian.Uint64(levels[i:])
		word |= (eight&^tops + lift | eight) & tops * 0x0002040810204081 >> 56 << i
	}
	return word
}

// Index is bytes.Index, for a long text in which the needle's first byte is common.
func Index(text, needle []byte) int {
	at := 0
	// After a few false candidates in a row, bytes.Index takes over: its worst case is linear.
	for misses := 0; len(needle) > 1 && misses < 8+at/32; misses++ {
		skip, found := candidate(text[at:], needle)
		if at += skip; !found {
			break
		}
		if bytes.HasPrefix(text[at:], needle) {
			return at
		}
		at++
	}
	if i := bytes.Index(text[at:], needle); i >= 0 {
		return at + i
	}
	return -1
}
