package simd

import "unicode/utf8"

// ValidUTF8 is utf8.Valid, which is also its twin.
func ValidUTF8(text []byte) bool {
	if valid, checked := validUTF8Fast(text); checked {
		return valid
	}
	return utf8.Valid(text)
}
