//go:build !purego

package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGatherUncached(t *testing.T) {
	gathered := 0
	eachSize(func(rng *rand.Rand, n int) {
		for _, width := range []int{4, 8, 16} {
			src, at := draw[uint8](rng, 100*width, 256), draw[uint32](rng, n, 100)
			got := make([]byte, (n+1)*width)[n%2*width:]
			done := GatherUncached(got, src, width, at)
			var want []byte
			for _, from := range at[:done] {
				want = append(want, src[int(from)*width:][:width]...)
			}
			if !bytes.HasPrefix(got, want) {
				t.Fatalf("%d values of %d bytes are wrong", done, width)
			}
			if n > 0 && GatherUncached(got, src[:int(slices.Max(at))*width], width, at) > 0 {
				t.Fatalf("%d values of %d bytes: a position out of bounds was taken", n, width)
			}
			gathered += done
		}
	})
	if hasAVX2 && gathered == 0 {
		t.Error("nothing was gathered")
	}
}
