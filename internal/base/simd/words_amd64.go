//go:build !purego

package simd

//go:noescape
func wordsAVX2(dst *byte, words *uint64, n int, seen *[1024]uint32, codes *wordCode) (written, repeats int)

func wordsFast(dst []byte, words []uint64) (written, repeats int) {
	if !hasAVX2 || len(words) < 2 {
		return wordsGo(dst, words)
	}
	var seen [1024]uint32
	return wordsAVX2(&dst[:9*len(words)-7][0], &words[0], len(words), &seen, &wordCodes[0])
}
