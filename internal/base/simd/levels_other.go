//go:build !amd64 || purego

package simd

func countAtLeastFast([]uint8, int) (count, done int) { return 0, 0 }

func listSlotsFast(_ []uint8, _ []int32, _, _ []uint8, _ ListLevels) (done, slots, elements int) {
	return 0, 0, 0
}
