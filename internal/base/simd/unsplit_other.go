//go:build !amd64 || purego

package simd

func unsplitFast(_, _ []byte, _, _ int) (done int) { return 0 }
