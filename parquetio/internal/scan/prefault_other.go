//go:build !linux

package scan

func prefault([]byte) {}
