//go:build !purego

package simd

// packGroups reports whether it packed the values.
func packGroups(dst []byte, values []uint32, width int) bool {
	switch {
	case !hasAVX2 || len(values) < 8:
		return false
	case width <= 16:
		packNarrowAVX2(&dst[0], &values[0], len(values)/8, width)
	default:
		packWideAVX2(&dst[0], &values[0], len(values)/8, width)
	}
	return true
}

// minMaxLanes returns how many values, each of size bytes, it covered.
func minMaxLanes(lanes *[8]int64, values []byte, size int, flip int64) int {
	blocks := len(values) / 64
	switch {
	case !hasAVX2 || blocks == 0 || size < 4:
		return 0
	case size == 4:
		minMax32AVX2(lanes, &values[0], blocks, flip)
	default:
		minMax64AVX2(lanes, &values[0], blocks, flip)
	}
	return blocks * 64 / size
}

//go:noescape
func packNarrowAVX2(dst *byte, values *uint32, groups, width int)

//go:noescape
func packWideAVX2(dst *byte, values *uint32, groups, width int)

//go:noescape
func minMax32AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)

//go:noescape
func minMax64AVX2(lanes *[8]int64, values *byte, blocks int, flip int64)
