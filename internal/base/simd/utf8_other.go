//go:build !amd64 || purego

package simd

func validUTF8Fast([]byte) (valid, checked bool) { return false, false }
