package scan

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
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
	if bitsAllowHigher && simd.CountAtLeast(dst, highest+1) > 0 {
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

// setFirst sets the first n bits of a clear bitmap.
func setFirst(bitmap []byte, n int) {
	fillLevels(bitmap[:n/8], 0xff)
	if n%8 > 0 {
		bitmap[n/8] = 1<<(n%8) - 1
	}
}

// isSet returns bit i of a bitmap, as 0 or 1.
func isSet(bitmap []byte, i int) int { return int(bitmap[uint(i)/8] >> (uint(i) % 8) & 1) }
