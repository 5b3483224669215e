package simd

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// MinMax returns the least and the greatest of value^flip, over one value or more.
// A flip of the sign bit orders the values as unsigned.
func MinMax[T int16 | int32 | int64](values []T, flip T) (lo, hi T) {
	var bounds [8]int64
	size := len(mem.Bytes(values[:1]))
	done := minMaxFast(&bounds, mem.Bytes(values), size, int64(flip))
	// The twin needs a value to start from, so if none is left, it takes the last one again.
	rest := values[min(done, len(values)-1):]
	lo, hi = minMaxGo(rest, flip)
	if done > 0 {
		// Each of the bounds is one of the values, already flipped.
		least, most := minMaxGo(mem.Cast[T](bounds[:]), 0)
		lo, hi = min(lo, least), max(hi, most)
	}
	return lo, hi
}

func minMaxGo[T int16 | int32 | int64](values []T, flip T) (lo, hi T) {
	lo, hi = values[0]^flip, values[0]^flip
	for _, v := range values {
		lo, hi = min(lo, v^flip), max(hi, v^flip)
	}
	return lo, hi
}
