//go:build !amd64 || purego

package simd

func betweenFast[T int32 | int64]([]uint64, []T, T, T) int { return 0 }

func candidateFast(_, _ []byte) (int, bool) { return 0, false }

func atLeastFast(levels *[64]uint8, floor uint8) uint64 { return atLeastGo(levels, floor) }
