//go:build !purego

package simd

// This is the lookup method of Keiser and Lemire. Nearly every fault of UTF-8 shows in three nibbles: both of one byte,
// and the high one of the next. Each nibble looks up the faults that it may be part of, a bit for each, and a fault
// is there if all three name it.

const (
	utf8Block = 32
	// utf8Context is how many bytes before a block the assembly reads.
	utf8Context = 3
)

// nibbles returns the set of the values from lo to hi.
func nibbles(lo, hi int) uint16 { return uint16(1<<(hi+1) - 1<<lo) }

// utf8Tables has the table of each of the three nibbles.
var utf8Tables = func() (tables [3][16]byte) {
	all := nibbles(0, 0xf)
	ascii := nibbles(0, 7)
	continuation := nibbles(8, 0xb)
	lead := nibbles(0xc, 0xf)
	only := func(nibble int) uint16 { return nibbles(nibble, nibble) }
	faults := [8][3]uint16{
		{lead, all, ascii | lead},                       // a character ends too soon
		{ascii, all, continuation},                      // a continuation follows ASCII
		{only(0xc), nibbles(0, 1), continuation},        // two bytes where one would do
		{only(0xe), only(0), nibbles(8, 9)},             // three bytes where two would do
		{only(0xe), only(0xd), nibbles(0xa, 0xb)},       // a surrogate
		{only(0xf), nibbles(4, 0xf), nibbles(9, 0xb)},   // past U+10FFFF
		{only(0xf), only(0) | nibbles(5, 0xf), only(8)}, // that too, or four bytes where three would do
		{continuation, all, continuation},               // no fault in the third or fourth byte of a character
	}
	for bit, sets := range faults {
		for table, set := range sets {
			for nibble := range 16 {
				tables[table][nibble] |= byte(set>>nibble&1) << bit
			}
		}
	}
	return tables
}()

//go:noescape
func utf8AVX2(text *byte, blocks int, tables *[3][16]byte) bool

// validUTF8Fast checks the first and the last bytes in copies, with zeros before and after the text.
func validUTF8Fast(text []byte) (valid, checked bool) {
	if !hasAVX2 || len(text) < 2*utf8Block {
		return false, false
	}
	blocks := len(text) / utf8Block
	var first, last [utf8Context + utf8Block]byte
	copy(first[utf8Context:], text)
	copy(last[:], text[blocks*utf8Block-utf8Context:])
	valid = utf8AVX2(&first[utf8Context], 1, &utf8Tables) &&
		utf8AVX2(&text[utf8Block], blocks-1, &utf8Tables) &&
		utf8AVX2(&last[utf8Context], 1, &utf8Tables)
	return valid, true
}
