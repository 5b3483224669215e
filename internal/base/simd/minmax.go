package simd

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// MinMax returns the least and the greatest of value^flip, over one value or more.
// A flip of the sign bit orders the values as unsigned.
func MinMax[T int16 | int32 | int64](values []T, flip T) (lo, hi T) {
	// The vector routine leaves each lane's bounds, which are among the flipped values.
	var lanes [8]int64
	done := minMaxLanes(&lanes, mem.Bytes(values), len(mem.Bytes(values[:1])), int64(flip))
	lo, hi = minMaxGo(values[min(done, len(values)-1):], flip)
	if done > 0 {
		least, most := minMaxGo(mem.Cast[T](lanes[:]), 0)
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
