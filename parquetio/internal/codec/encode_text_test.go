package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

func TestTextIsPlainSnappy(t *testing.T) {
	c, _ := New("snappy", 0)
	own := 0
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		noise := func(n int) []byte {
			b := make([]byte, n)
			for i := range b {
				b[i] = byte(rng.Uint32())
			}
			return b
		}
		words := make([][]byte, 1<<rng.IntN(10))
		for i := range words {
			words[i] = noise(2 + rng.IntN(14))
		}
		var text, scratch []byte
		for size := minText + rng.IntN(500_000); len(text) < size; {
			if text = append(text, words[rng.IntN(len(words))]...); rng.IntN(500) == 0 {
				text = append(text, noise(rng.IntN(200))...)
			}
		}
		if seed%4 == 0 { // the trial sees none of this
			copy(text[len(text)*7/8:], noise(len(text)/8))
		}
		got, _ := c.compressText(&scratch, text)
		library := s2.EncodeSnappy(nil, text)
		if back, err := snappy.DecodeStrict(nil, got); err != nil || !bytes.Equal(back, text) || len(got) > len(library)*5/4 {
			t.Fatalf("seed %d: %d bytes against the library's %d, error %v", seed, len(got), len(library), err)
		}
		if !bytes.Equal(got, library) {
			own++
		}
	}
	if simd.Accelerated() && own < 10 {
		t.Errorf("only %d texts took our own path", own)
	}
}
