//go:build !amd64 || purego

package simd

// Unsnappy returns false here, and the caller turns to a portable decoder.
func Unsnappy(_, _ []byte, _ bool) bool { return false }
