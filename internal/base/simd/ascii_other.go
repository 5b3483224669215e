//go:build !amd64 || purego

package simd

func skipASCIIFast([]byte) int { return 0 }
