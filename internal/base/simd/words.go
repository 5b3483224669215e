package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	wordReach  = 255 // values, in a Snappy copy that takes two bytes
	wordFactor = 0x9e3779b97f4a7c15
)

// wordCode writes a value as a literal of its low bytes, and then a copy of the others from an earlier value.
type wordCode struct{ literalTag, literal, copyTag, size uint8 }

// wordCodes has a code for each number of leading bits that the values share. Snappy's shortest copy has four bytes.
var wordCodes = func() (codes [65]wordCode) {
	for shared := range codes {
		switch n := 8 - uint8(shared/8); {
		case n == 0:
			codes[shared] = wordCode{0, 0, 1 | 4<<2, 2}
		case n <= 4:
			codes[shared] = wordCode{(n - 1) << 2, 1 + n, 1 | (4-n)<<2, 3 + n}
		default:
			codes[shared] = wordCode{7 << 2, 9, 0, 9}
		}
	}
	return codes
}()

// AppendSnappyWords appends the Snappy elements for one or more values of eight bytes, of under 4 GiB in all.
// It codes each against the one before, or a recent one with the same six high bytes. It also counts the values
// that are equal to the one before.
func AppendSnappyWords(dst, page []byte) (_ []byte, repeats int) {
	return appendWords(dst, page, wordsFast)
}

func appendWords(dst, page []byte, code func(dst []byte, words []uint64) (written, repeats int)) ([]byte, int) {
	words := mem.Cast[uint64](page)
	dst = append(append(slices.Grow(dst, 9*len(words)+2), 7<<2), page[:8]...)
	written, repeats := code(dst[len(dst):cap(dst)], words)
	return dst[:len(dst)+written], repeats
}

// wordsGo codes all values but the first. It may write two bytes past the end.
func wordsGo(dst []byte, words []uint64) (written, repeats int) {
	var seen [1024]uint32
	for i := 1; i < len(words); i++ {
		v := words[i]
		slot := &seen[v>>16*wordFactor>>54]
		back := min(i-int(*slot), wordReach)
		*slot = uint32(i)
		near, far := v^words[i-1], v^words[i-back]
		if near == 0 {
			repeats++
		}
		if near <= far {
			back = 1
		}
		code, room := wordCodes[bits.LeadingZeros64(min(near, far))], dst[written:written+11]
		room[0] = code.literalTag
		binary.LittleEndian.PutUint64(room[1:], v)
		binary.LittleEndian.PutUint16(room[code.literal:], uint16(back&^31|back<<11)|uint16(code.copyTag))
		written += int(code.size)
	}
	return written, repeats
}
