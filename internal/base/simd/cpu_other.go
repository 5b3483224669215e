//go:build !amd64 || purego

package simd

// Accelerated reports whether the AVX2 versions run.
func Accelerated() bool { return false }
