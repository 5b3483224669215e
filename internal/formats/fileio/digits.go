package fileio

import "encoding/binary"

// ShortDigits reads one to eight digits with no leading zero, all at once. It loads the bytes that follow them too,
// so it also fails for the last few bytes of a buffer.
func ShortDigits(text []byte) (value int64, ok bool) {
	const wordBytes, ones = 8, 0x0101010101010101
	if len(text) == 0 || len(text) > wordBytes || cap(text) < wordBytes || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	// The shift drops what follows the text, and puts zeros before it.
	digits := (binary.LittleEndian.Uint64(text[:wordBytes]) ^ '0'*ones) << (8 * (wordBytes - len(text)) & 63)
	if (digits|(digits+(0x80-10)*ones))&(0x80*ones) != 0 { // Some byte is above 9.
		return 0, false
	}
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return int64(uint32(fours*10_000 + fours>>32)), true
}

// ShortCopy is the number of bytes that AppendField copies for any shorter field.
const ShortCopy = 16

// AppendField is append for many short fields, for which a call to copy costs more than the bytes. It may write past
// the result's end, so dst should have ShortCopy bytes to spare.
func AppendField(dst, field []byte) []byte {
	at := len(dst)
	if len(field) > ShortCopy || cap(field) < ShortCopy || cap(dst)-at < ShortCopy {
		return append(dst, field...)
	}
	block := [ShortCopy]byte(field[:ShortCopy])
	*(*[ShortCopy]byte)(dst[at : at+ShortCopy]) = block
	return dst[:at+len(field)]
}

// LeadingDigits counts the digits that text starts with.
func LeadingDigits(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}
