//go:build !amd64 || purego

package simd

func minMaxFast(*[8]int64, []byte, int, int64) int { return 0 }
