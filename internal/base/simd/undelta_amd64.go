//go:build !purego

package simd

//go:noescape
func undelta32BMI2(dst *uint32, n int, src *byte, bit, width int, last, step uint64)

//go:noescape
func undelta64BMI2(dst *uint64, n int, src *byte, bit, width int, last, step uint64)

// undeltaFast reports whether it filled dst, which is not empty.
func undeltaFast[T uint32 | uint64](dst []T, src []byte, bit, width int, last, step T) bool {
	if !hasAVX2 {
		return false
	}
	switch first := any(&dst[0]).(type) {
	case *uint32:
		undelta32BMI2(first, len(dst), &src[0], bit, width, uint64(last), uint64(step))
	case *uint64:
		undelta64BMI2(first, len(dst), &src[0], bit, width, uint64(last), uint64(step))
	}
	return true
}
