//go:build !amd64 || purego

package simd

func joinFast([]byte, []int32, int, []byte, [][2]uint32, []uint32, bool) (done, size int) {
	return 0, 0
}

func joinShortFast([]byte, []int32, int, []ShortValue, []uint32) (done, size int) { return 0, 0 }

func findSpansFast(_ [][2]uint32, _ []byte, pos int) (done, end int) { return 0, pos }
