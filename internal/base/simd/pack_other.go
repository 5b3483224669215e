//go:build !amd64 || purego

package simd

func packGroups([]byte, []uint32, int) bool { return false }

func minMaxLanes(*[8]int64, []byte, int, int64) int { return 0 }
