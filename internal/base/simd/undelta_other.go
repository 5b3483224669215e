//go:build !amd64 || purego

package simd

func undeltaFast[T uint32 | uint64](_ []T, _ []byte, _, _ int, _, _ T) bool { return false }
