package column

import (
	"encoding/binary"
	"math/bits"
)

// Most vectors have nothing in their null slots, and every result is searched for it. So these searches allocate
// nothing, and have no branch that depends on a value.

type word interface {
	uint8 | uint16 | uint32 | uint64
}

// wordRows is the number of rows whose validity is one word.
const wordRows = 64

// nullWord has a bit for each null among the 64 rows from first, which is a multiple of 64. There are n rows in all.
func (b Bitmap) nullWord(first, n int) uint64 {
	if first+wordRows <= n {
		return ^binary.LittleEndian.Uint64(b[first/8:])
	}
	var nulls uint64
	for row := first; row < n; row++ {
		if !b.Get(row) {
			nulls |= 1 << (row - first)
		}
	}
	return nulls
}

// anyInNulls reports whether a null slot is not zero.
func anyInNulls[T word](slots []T, valid Bitmap) bool {
	var found T
	for first := 0; first < len(slots); first += wordRows {
		for nulls := valid.nullWord(first, len(slots)); nulls != 0; nulls &= nulls - 1 {
			found |= slots[first+bits.TrailingZeros64(nulls)]
		}
	}
	return found != 0
}

// anyWideInNulls is anyInNulls for slots of 16 bytes.
func anyWideInNulls(slots [][2]uint64, valid Bitmap) bool {
	var found uint64
	for first := 0; first < len(slots); first += wordRows {
		for nulls := valid.nullWord(first, len(slots)); nulls != 0; nulls &= nulls - 1 {
			slot := &slots[first+bits.TrailingZeros64(nulls)]
			found |= slot[0] | slot[1]
		}
	}
	return found != 0
}

// anySpanInNulls reports whether a null row spans characters or elements.
func anySpanInNulls(offsets []int32, valid Bitmap) bool {
	var found int32
	n := len(offsets) - 1
	for first := 0; first < n; first += wordRows {
		for nulls := valid.nullWord(first, n); nulls != 0; nulls &= nulls - 1 {
			row := first + bits.TrailingZeros64(nulls)
			found |= offsets[row+1] - offsets[row]
		}
	}
	return found != 0
}
