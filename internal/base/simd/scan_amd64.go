//go:build !purego

package simd

//go:noescape
func between32AVX2(out *uint64, values *int32, words int, lo, hi int32)

//go:noescape
func between64AVX2(out *uint64, values *int64, words int, lo, hi int64)

//go:noescape
func candidateAVX2(text *byte, blocks int, needle *byte, middle, last int) int

// betweenFast fills the whole words of out, and returns how many values they cover.
func betweenFast[T int32 | int64](out []uint64, values []T, lo, hi T) (done int) {
	words := len(values) / 64
	if !hasAVX2 || words == 0 {
		return 0
	}
	switch first := any(&values[0]).(type) {
	case *int32:
		between32AVX2(&out[:words][0], first, words, int32(lo), int32(hi))
	case *int64:
		between64AVX2(&out[:words][0], first, words, int64(lo), int64(hi))
	}
	return words * 64
}

// candidateBlock is how many positions candidateAVX2 tests at a time.
const candidateBlock = 32

// candidateFast skips the places where the needle's first, middle or last byte differs. It stops at one where
// all three agree, or near the end of the text.
func candidateFast(text, needle []byte) (skip int, found bool) {
	blocks := (len(text) - len(needle) + 1) / candidateBlock
	if !hasAVX2 || blocks <= 0 {
		return 0, false
	}
	skip = candidateAVX2(&text[0], blocks, &needle[0], len(needle)/2, len(needle)-1)
	return skip, skip < blocks*candidateBlock
}

//go:noescape
func atLeastAVX2(levels *[64]uint8, floor uint8) uint64

func atLeastFast(levels *[64]uint8, floor uint8) uint64 {
	if !hasAVX2 {
		return atLeastGo(levels, floor)
	}
	return atLeastAVX2(levels, floor)
}
