//go:build !amd64 || purego

package simd

func joinFast([]byte, []int32, int, []byte, [][2]uint32, []uint32, bool) (done, size int) {
	return 0, 0
}
