//go:build !purego

package simd

// unsplitBlock is how many values the assembly makes at a time.
const unsplitBlock = 16

//go:noescape
func unsplit4AVX2(dst, src *byte, stride, blocks int)

//go:noescape
func unsplit8AVX2(dst, src *byte, stride, blocks int)

// unsplitFast makes whole blocks of values of four or eight bytes, and returns how many values those hold.
func unsplitFast(dst, src []byte, stride, width int) (done int) {
	blocks := len(dst) / width / unsplitBlock
	done = blocks * unsplitBlock
	if !hasAVX2 || blocks == 0 || (width-1)*stride+done > len(src) {
		return 0
	}
	switch width {
	case 4:
		unsplit4AVX2(&dst[0], &src[0], stride, blocks)
	case 8:
		unsplit8AVX2(&dst[0], &src[0], stride, blocks)
	default:
		return 0
	}
	return done
}
