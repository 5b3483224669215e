package simd

// markBytes is how many bytes one word of marks covers.
const markBytes = 64

// MarkSeparators sets bit i of marks where byte i of text is the delimiter, CR or LF, and clears the others.
// marks has len(text)/64 + 1 words.
func MarkSeparators(marks []uint64, text []byte, delimiter byte) {
	done := markSeparatorsFast(marks, text, delimiter)
	markSeparatorsGo(marks[done:], text[done*markBytes:], delimiter)
}

func markSeparatorsGo(marks []uint64, text []byte, delimiter byte) {
	clear(marks)
	for i, c := range text {
		if c == delimiter || c == '\n' || c == '\r' {
			marks[i/markBytes] |= 1 << (i % markBytes)
		}
	}
}
