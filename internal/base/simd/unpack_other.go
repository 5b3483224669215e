//go:build !amd64 || purego

package simd

func unpack32Fast([]uint32, []byte, int) int { return 0 }

func highest32Fast([]uint32) (top uint32, done int) { return 0, 0 }
