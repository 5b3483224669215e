//go:build !purego

package simd

//go:noescape
func wordsAVX2(dst *byte, words *uint64, n int, seen *wordTable, codes *wordCode) (written, repeats int)

func wordsFast(dst []byte, words []uint64) (written, repeats int) {
	if !hasAVX2 || len(words) < 2 {
		return wordsGo(dst, words)
	}
	var seen wordTable
	dst = dst[:maxWordCode*(len(words)-1)+copy1Bytes] // The assembly checks no bounds itself.
	return wordsAVX2(&dst[0], &words[0], len(words), &seen, &wordCodes[0])
}
