//go:build !amd64 || purego

package simd

func swapWordsFast(_, _ []uint64) (done int, hi, lo uint64) { return 0, 0, 0 }

func narrowFast([]int32, []int64, uint32) (done int, ok bool) { return 0, true }
