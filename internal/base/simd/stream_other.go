//go:build !amd64 || purego

package simd

func copyUncachedFast(_, _ []byte) bool { return false }

func gatherUncachedFast(_, _ []byte, _ int, _ []uint32) (done int) { return 0 }
