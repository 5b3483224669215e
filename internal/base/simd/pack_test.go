package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestPackAgreesWithItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for width := 1; width <= 32; width++ {
		for groups := range 6 {
			values := make([]uint32, 8*groups)
			size := groups * width
			want := make([]byte, size)
			for i := range values {
				values[i] = r.Uint32() >> (32 - width)
				for b := range width {
					at := i*width + b
					want[at/8] |= byte(values[i]>>b&1) << (at % 8)
				}
			}
			for _, pack := range []func([]byte, []uint32, int){Pack, packGo} {
				got := bytes.Repeat([]byte{0xa5}, size+PackSlack+32)
				pack(got[:size+PackSlack], values, width)
				if !bytes.Equal(got[:size], want) || bytes.Count(got[size+PackSlack:], []byte{0xa5}) != 32 {
					t.Fatalf("width %d, %d groups: got %x, want %x", width, groups, got, want)
				}
			}
		}
	}
}
