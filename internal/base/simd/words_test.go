package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

func TestSnappyWords(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for n := 1; n < 3000; n += 1 + n/20 {
		words := []uint64{rng.Uint64()}
		wantRepeats := 0
		for i := 1; i < n; i++ {
			earlier := words[max(0, i-1-rng.IntN(2)*rng.IntN(300))]
			words = append(words, earlier^rng.Uint64()>>(8*rng.IntN(9)))
			if words[i] == words[i-1] {
				wantRepeats++
			}
		}
		page, _ := binary.Append(nil, binary.LittleEndian, words)
		got, repeats := AppendSnappyWords(binary.AppendUvarint(nil, uint64(len(page))), page)
		back, err := snappy.DecodeStrict(nil, got)
		if err != nil || !bytes.Equal(back, page) || repeats != wantRepeats {
			t.Fatalf("%d values do not come back: %v, with %d repeats of %d", n, err, repeats, wantRepeats)
		}
		twin, twinRepeats := appendWords(binary.AppendUvarint(nil, uint64(len(page))), page, wordsGo)
		if !bytes.Equal(twin, got) || twinRepeats != repeats {
			t.Fatalf("%d values: the twin differs", n)
		}
	}
}
