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
	// As unsigned, the distance of a value below lo is huge, so one comparison tests both ends.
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

// AtLeast returns a word in which bit i is set if levels[i] >= floor. floor is from 0 to 128.
func AtLeast(levels *[64]uint8, floor int) uint64 { return atLeastFast(levels, uint8(floor)) }

// atLeastGo compares eight levels at once, as the bytes of a word. Adding 128-floor to the low seven bits of a level
// sets its top bit if they reach the floor, and never carries into the next byte. A level whose own top bit is set
// reaches every floor.
func atLeastGo(levels *[64]uint8, floor uint8) (word uint64) {
	const (
		eachByte = 0x0101010101010101
		gather   = 0x0002040810204081 // Multiplying by it collects the topBits in the highest byte.
	)
	toTop := uint64(128-floor) * eachByte
	for i := 0; i < 64; i += 8 {
		eight := binary.LittleEndian.Uint64(levels[i:])
		reached := (eight&^topBits + toTop | eight) & topBits
		word |= reached * gather >> 56 << i
	}
	return word
}

// Index hands over to bytes.Index, whose worst case is linear, if it meets too many false candidates: more than
// freeMisses, and one for each bytesPerMiss that it has passed.
const (
	freeMisses   = 8
	bytesPerMiss = 32
)

// Index is bytes.Index, for a long text in which the needle's first byte is common. It compares the whole needle only
// at candidates, where three of its bytes match.
func Index(text, needle []byte) int {
	at := 0
	for misses := 0; len(needle) > 1 && misses < freeMisses+at/bytesPerMiss; misses++ {
		skip, found := candidateFast(text[at:], needle)
		at += skip
		if !found {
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
