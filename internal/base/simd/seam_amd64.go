//go:build !purego

package simd

// seamBlock is how many 64-bit words the assembly takes at a time.
const seamBlock = 4

//go:noescape
func swapWordsAVX2(dst, src *uint64, blocks int, bound *[4]uint64)

//go:noescape
func narrowAVX2(dst *int32, src *int64, blocks int, top *[8]uint32)

// swapWordsFast is SwapWords for the whole blocks. It also returns how many words those hold.
func swapWordsFast(dst, src []uint64) (done int, hi, lo uint64) {
	blocks := len(src) / seamBlock
	if !hasAVX2 || blocks == 0 {
		return 0, 0, 0
	}
	var bound [4]uint64
	swapWordsAVX2(&dst[0], &src[0], blocks, &bound)
	return blocks * seamBlock, bound[0] | bound[2], bound[1] | bound[3]
}

// narrowFast is Narrow for the whole blocks. It also returns how many values those hold.
func narrowFast(dst []int32, src []int64, limit uint32) (done int, ok bool) {
	blocks := len(src) / seamBlock
	if !hasAVX2 || blocks == 0 {
		return 0, true
	}
	var top [8]uint32
	narrowAVX2(&dst[0], &src[0], blocks, &top)
	highHalves := top[1] | top[3] | top[5] | top[7]
	lowHalves := max(top[0], top[2], top[4], top[6])
	return blocks * seamBlock, highHalves == 0 && lowHalves < limit
}
