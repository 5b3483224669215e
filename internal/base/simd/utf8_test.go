package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestValidUTF8(t *testing.T) {
	check := func(text []byte) {
		if got := ValidUTF8(text); got != utf8.Valid(text) {
			t.Fatalf("got %v for %x", got, text)
		}
	}
	// Every pair of bytes starts a character of each length, at the edges of the blocks and of the text.
	for pair := range 1 << 16 {
		for _, rest := range []string{"", "\x80", "\xbf\x80", "\x80\x80\x80"} {
			text := bytes.Repeat([]byte{'a'}, 96+pair%3)
			character := append([]byte{byte(pair >> 8), byte(pair)}, rest...)
			places := []int{0, 29, 30, 31, 40, 62, 63, len(text) - len(character)}
			copy(text[places[pair%11%len(places)]:], character)
			check(text)
		}
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text []byte
		for range rng.IntN(100) {
			text = utf8.AppendRune(text, rng.Int32N(1<<(7+rng.IntN(15))))
		}
		check(text)
		if len(text) > 0 {
			check(text[1:])
			check(text[:len(text)-1])
			text[rng.IntN(len(text))] ^= 1 << rng.IntN(8)
			check(text)
		}
	}
}
