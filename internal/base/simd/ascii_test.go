package simd

import (
	"bytes"
	"testing"
)

func TestIsASCII(t *testing.T) {
	for n := range 400 {
		text := bytes.Repeat([]byte{0x7f}, n+1)
		text[n] = 0x80
		if !IsASCII(text[:n]) || !isASCIIGo(text[:n]) {
			t.Fatalf("%d bytes of ASCII are refused", n)
		}
		for i := range n {
			text[i] = 0x80
			if IsASCII(text[:n]) || isASCIIGo(text[:n]) {
				t.Fatalf("byte %d of %d is missed", i, n)
			}
			text[i] = 0x7f
		}
	}
}
