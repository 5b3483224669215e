//go:build !purego

package simd

// minMaxBlock is how many bytes the assembly reads at a time.
const minMaxBlock = 64

// minMaxFast covers the whole blocks of values, each of which has size bytes, and returns how many values that was.
// It leaves a register of minima and a register of maxima in bounds.
func minMaxFast(bounds *[8]int64, values []byte, size int, flip int64) int {
	blocks := len(values) / minMaxBlock
	switch {
	case !hasAVX2 || blocks == 0 || size < 4:
		return 0
	case size == 4:
		minMax32AVX2(bounds, &values[0], blocks, flip)
	default:
		minMax64AVX2(bounds, &values[0], blocks, flip)
	}
	return blocks * minMaxBlock / size
}

//go:noescape
func minMax32AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)

//go:noescape
func minMax64AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)
