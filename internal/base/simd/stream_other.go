//go:build !amd64 || purego

package simd

func copyUncachedFast(_, _ []byte) bool { return false }
