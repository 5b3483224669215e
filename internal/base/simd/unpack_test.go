package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestUnpack32AgreesWithItsTwinAndWithSingleBits(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for width := range 33 {
		for range 60 {
			pos := r.IntN(20)
			n := r.IntN(200)
			src := make([]byte, ((pos+n)*width+7)/8+r.IntN(2)*r.IntN(40))
			for i := range src {
				src[i] = byte(r.Uint32())
			}
			want := make([]uint32, n)
			got, twin := make([]uint32, n), make([]uint32, n)
			for bit := range n * width {
				at := pos*width + bit
				want[bit/width] |= uint32(src[at/8]>>(at%8)&1) << (bit % width)
			}
			Unpack32(got, src, pos, width)
			unpack32Go(twin, src, pos, width)
			if !slices.Equal(got, want) || !slices.Equal(twin, want) {
				t.Fatalf("width %d, from %d:\ngot  %v\ntwin %v\nwant %v", width, pos, got, twin, want)
			}
		}
	}
}

func TestAllBelowFindsTheHighestAnywhere(t *testing.T) {
	for n := 1; n < 70; n++ {
		for at := range n {
			values := make([]uint32, n)
			Fill32(values, 7)
			values[at] = 1 << 31
			if AllBelow(values, 1<<31) || !AllBelow(values, 1<<31+1) || highest32Go(values) != 1<<31 {
				t.Fatalf("%d values, the highest at %d", n, at)
			}
		}
	}
}
