//go:build !amd64 || purego

package simd

func unpack32Groups([]uint32, []byte, int) int { return 0 }

func highest32Groups([]uint32) (top uint32, done int) { return 0, 0 }
