//go:build !amd64 || purego

package simd

func spreadFast(_, _, _ []byte, _ int) (done, used int) { return 0, 0 }

func spreadOffsetsFast(_, _ []int32, _ []byte) (done, used int) { return 0, 0 }
