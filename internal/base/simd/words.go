package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Numbers in a column often share their high bytes with an earlier one. So each value of eight bytes is written as a
// Snappy literal of the low bytes that differ, and a copy of the rest from that earlier value.

const (
	// wordReach is how many values back a snappyCopy1 can reach, with its offset of eleven bits.
	wordReach = 255
	// wordLiteralTag starts a literal of a whole value, which takes maxWordCode bytes with it. No code is longer.
	wordLiteralTag = (8-1)<<snappyKindBits | snappyLiteral
	maxWordCode    = 1 + 8
	// copy1Bytes is the size of a snappyCopy1. The coders always store one, even where they don't keep it.
	copy1Bytes = 2

	// A hash table remembers the last value with the same six high bytes. The assembly has these values built in.
	wordFactor    = 0x9e3779b97f4a7c15
	wordTableBits = 10
)

// wordTable holds, for each hash, the index of the last value that had it.
type wordTable = [1 << wordTableBits]uint32

// wordCode says how to write a value. The assembly loads it as one 32-bit word.
type wordCode struct {
	literalTag  uint8
	literalSize uint8 // with its tag, or 0 if there is no literal
	copyTag     uint8 // without the offset
	size        uint8 // of the literal and the copy together
}

// wordCodes has a code for each number of leading bits that a value shares with the earlier one.
var wordCodes = func() (codes [65]wordCode) {
	for sharedBits := range codes {
		code := &codes[sharedBits]
		copied := uint8(sharedBits / 8)
		if copied < minCopy1Length {
			*code = wordCode{literalTag: wordLiteralTag, literalSize: maxWordCode, size: maxWordCode}
			continue
		}
		if differing := 8 - copied; differing > 0 {
			code.literalTag = (differing-1)<<snappyKindBits | snappyLiteral
			code.literalSize = 1 + differing
		}
		code.copyTag = (copied-minCopy1Length)<<snappyKindBits | snappyCopy1
		code.size = code.literalSize + copy1Bytes
	}
	return codes
}()

// AppendSnappyWords appends the Snappy elements for one or more values of eight bytes, of under 4 GiB in all.
// It codes each against the one before, or a recent one with the same six high bytes. It also counts the values
// that are equal to the one before.
func AppendSnappyWords(dst, page []byte) (_ []byte, repeats int) {
	return appendWords(dst, page, wordsFast)
}

// appendWords writes the first value as a literal, and has code write the others.
func appendWords(dst, page []byte, code func(dst []byte, words []uint64) (written, repeats int)) ([]byte, int) {
	words := mem.Cast[uint64](page)
	dst = slices.Grow(dst, maxWordCode*len(words)+copy1Bytes)
	dst = append(dst, wordLiteralTag)
	dst = append(dst, page[:8]...)
	written, repeats := code(dst[len(dst):cap(dst)], words)
	return dst[:len(dst)+written], repeats
}

// wordsGo codes all values but the first. It may write copy1Bytes past the end.
func wordsGo(dst []byte, words []uint64) (written, repeats int) {
	var seen wordTable
	for i := 1; i < len(words); i++ {
		v := words[i]
		slot := &seen[v>>16*wordFactor>>(64-wordTableBits)]
		back := min(i-int(*slot), wordReach)
		*slot = uint32(i)

		// The smaller difference has more leading bits in common with v.
		near, far := v^words[i-1], v^words[i-back]
		if near == 0 {
			repeats++
		}
		if near <= far {
			back = 1
		}
		code := wordCodes[bits.LeadingZeros64(min(near, far))]

		// The whole value is stored, and the copy then overwrites the bytes that the literal leaves out.
		out := dst[written : written+maxWordCode+copy1Bytes]
		out[0] = code.literalTag
		binary.LittleEndian.PutUint64(out[1:], v)
		// The offset is 8*back. Its top three bits go into the top of the tag, and its low eight into the next byte.
		offsetBits := uint16(back&^31 | back<<11)
		binary.LittleEndian.PutUint16(out[code.literalSize:], offsetBits|uint16(code.copyTag))
		written += int(code.size)
	}
	return written, repeats
}
