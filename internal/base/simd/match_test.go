package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMatcherAgreesWithItsTwin(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	var fast, twin Matcher
	for _, size := range []int{0, 1, 130, 1000, 70_000, 600_000} {
		text := make([]byte, size)
		for i := range text {
			text[i] = "abc \x00"[rng.IntN(1+i/50%5)]
		}
		fast.Reset(text)
		twin.Reset(text)
		fast.Advance(100)
		fast.Advance(math.MaxInt)
		for k := range MatchLanes {
			twin.stepGo(k, math.MaxInt)
			got, want := fast.Found(k), twin.Found(k)
			if !slices.Equal(got, want) || size >= 1000 && len(got) == 0 {
				t.Fatalf("%d bytes, lane %d: %d matches, and the twin has %d", size, k, len(got), len(want))
			}
			for _, m := range got {
				if !bytes.Equal(text[m.At:][:m.Len], text[m.At-uint32(m.Offset):][:m.Len]) {
					t.Fatalf("%d bytes: %v is no match", size, m)
				}
			}
		}
	}
}
