//go:build !amd64 || purego

package simd

func packFast([]byte, []uint32, int) bool { return false }
