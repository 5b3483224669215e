//go:build !amd64 || purego

package simd

func markSeparatorsFast([]uint64, []byte, byte) int { return 0 }
