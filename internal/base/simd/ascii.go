package simd

import (
	"encoding/binary"
	"unicode/utf8"
)

// topBits has the top bit of each of eight bytes.
const topBits = 0x8080808080808080

// IsASCII reports whether no byte has its top bit set.
func IsASCII(b []byte) bool { return isASCIIGo(b[skipASCIIFast(b):]) }

func isASCIIGo(b []byte) bool {
	le := binary.LittleEndian
	for ; len(b) >= 64; b = b[64:] {
		front := le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:])
		back := le.Uint64(b[32:]) | le.Uint64(b[40:]) | le.Uint64(b[48:]) | le.Uint64(b[56:])
		if (front|back)&topBits != 0 {
			return false
		}
	}
	var seen byte
	for _, c := range b {
		seen |= c
	}
	return seen < utf8.RuneSelf
}
