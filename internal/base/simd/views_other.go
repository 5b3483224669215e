//go:build !amd64 || purego

package simd

func viewsFast([][2]uint64, []byte, [][2]uint32, uint32, uint32) (done int, long bool) {
	return 0, false
}
