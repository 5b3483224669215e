package scan

import (
	"encoding/binary"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

// Levels are below 128, so eight of them are compared at once, in the bytes of a word.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// one returns 1 for true and 0 for false. It compiles to no branch.
func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// readLevels decodes levels, none of which may pass highest.
func readLevels(d *rle.Decoder, dst []uint8, highest int) error {
	if err := d.ReadBytes(dst); err != nil {
		return err
	}
	bitsAllowHigher := highest&(highest+1) != 0
	if bitsAllowHigher && countAtLeast(dst, highest+1) > 0 {
		return errLevels
	}
	return nil
}

func fillLevels(dst []uint8, level int) {
	if len(dst) > 0 {
		dst[0] = uint8(level)
	}
	for n := 1; n < len(dst); {
		n += copy(dst[n:], dst[:n])
	}
}

// countAtLeast counts the levels that reach level. Adding lift sets the high bit of just those bytes,
// and multiplying by lowBits sums the eight bytes into the top one.
func countAtLeast(levels []uint8, level int) (n int) {
	lift := uint64(128-level) * lowBits
	for ; len(levels) >= 8; levels = levels[8:] {
		n += int((binary.LittleEndian.Uint64(levels) + lift) & highBits >> 7 * lowBits >> 56)
	}
	for _, l := range levels {
		n += one(int(l) >= level)
	}
	return n
}

// newBitmap returns n clear bits, with capacity up to a whole word.
func newBitmap(n int) []byte { return make([]byte, (n+63)/64*8)[:(n+7)/8] }

// bitmapAtLeast sets a bit for each level that reaches level.
func bitmapAtLeast(levels []uint8, level int) []byte {
	bitmap := newBitmap(len(levels))
	words := mem.Cast[uint64](bitmap[:cap(bitmap)])
	for i := range len(levels) / 64 {
		words[i] = simd.AtLeast((*[64]uint8)(levels[64*i:]), level)
	}
	var last [64]uint8
	if n := copy(last[:], levels[len(levels)&^63:]); n > 0 {
		words[len(levels)/64] = simd.AtLeast(&last, level) & (1<<n - 1)
	}
	return bitmap
}

// spread moves the first present values out to the valid slots, and zeroes the others.
// It works from the end, 64 slots at a time, so that no value is overwritten before it has moved.
func spread[T any](values []T, present int, valid []byte) {
	var held [64]T
	for at := (len(values) - 1) &^ 63; at >= 0; at -= 64 {
		slots := values[at:min(at+64, len(values))]
		if present == at+len(slots) { // no null is left, so the other values are in place
			return
		}
		word := binary.LittleEndian.Uint64(valid[at/8 : at/8+8])
		n := bits.OnesCount64(word)
		present -= n
		if n == len(slots) {
			copy(slots, values[present:])
			continue
		}
		copy(held[:n], values[present:])
		clear(slots)
		for i := 0; word != 0; i, word = i+1, word&(word-1) {
			slots[bits.TrailingZeros64(word)] = held[i&63]
		}
	}
}

// isSet returns bit i of a bitmap, as 0 or 1.
func isSet(bitmap []byte, i int) int { return int(bitmap[uint(i)/8] >> (uint(i) % 8) & 1) }
