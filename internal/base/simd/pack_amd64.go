//go:build !purego

package simd

// maxNarrowWidth is the greatest width at which four values fit a 64-bit lane.
const maxNarrowWidth = 16

// packFast reports whether it packed the values.
func packFast(dst []byte, values []uint32, width int) bool {
	switch {
	case !hasAVX2 || len(values) < groupValues:
		return false
	case width <= maxNarrowWidth:
		packNarrowAVX2(&dst[0], &values[0], len(values)/groupValues, width)
	default:
		packWideAVX2(&dst[0], &values[0], len(values)/groupValues, width)
	}
	return true
}

//go:noescape
func packNarrowAVX2(dst *byte, values *uint32, groups, width int)

//go:noescape
func packWideAVX2(dst *byte, values *uint32, groups, width int)
