//go:build !purego

package simd

// asciiBlock is how many bytes asciiAVX2 tests at a time.
const asciiBlock = 128

//go:noescape
func asciiAVX2(text *byte, blocks int) int

// skipASCIIFast returns how many bytes at the start of text are whole blocks of ASCII.
func skipASCIIFast(text []byte) int {
	if !hasAVX2 || len(text) < asciiBlock {
		return 0
	}
	return asciiAVX2(&text[0], len(text)/asciiBlock)
}
