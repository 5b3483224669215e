//go:build !purego

package simd

// markSeparatorsFast returns the number of words that it has filled.
func markSeparatorsFast(marks []uint64, text []byte, delimiter byte) int {
	words := len(text) / markBytes
	if !hasAVX2 || words == 0 {
		return 0
	}
	_ = marks[words-1]
	markSeparatorsAVX2(&marks[0], &text[0], words, delimiter)
	return words
}

//go:noescape
func markSeparatorsAVX2(marks *uint64, text *byte, words int, delimiter byte)
