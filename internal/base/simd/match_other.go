//go:build !amd64 || purego

package simd

func (*Matcher) stepFast(int) bool { return false }
