package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarkSeparatorsMatchesItsTwin(t *testing.T) {
	const alphabet = "ab;,\r\n\x00\xff"
	rng := rand.New(rand.NewPCG(1, 2))
	for size := range 300 {
		text := make([]byte, size)
		for i := range text {
			text[i] = alphabet[rng.IntN(len(alphabet))]
		}
		got := slices.Repeat([]uint64{0x55}, size/markBytes+1)
		want := slices.Clone(got)
		delimiter := alphabet[size%len(alphabet)]
		MarkSeparators(got, text, delimiter)
		markSeparatorsGo(want, text, delimiter)
		if !slices.Equal(got, want) {
			t.Fatalf("%q: got %x, want %x", text, got, want)
		}
	}
}
