package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

func TestPackAgreesWithItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for width := 1; width <= 32; width++ {
		for groups := range 6 {
			values, size := make([]uint32, 8*groups), groups*width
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

func TestMinMaxAgreesWithItsTwin(t *testing.T) {
	checkMinMax[int16](t, math.MinInt16)
	checkMinMax[int32](t, math.MinInt32)
	checkMinMax[int64](t, math.MinInt64)
}

func checkMinMax[T int16 | int32 | int64](t *testing.T, sign T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := 1; n < 200; n++ {
		values := make([]T, n)
		for i := range values {
			values[i] = T(r.Uint64()) >> (n % 3 * 7)
		}
		for _, flip := range []T{0, sign} {
			lo, hi := MinMax(values, flip)
			if wantLo, wantHi := minMaxGo(values, flip); lo != wantLo || hi != wantHi {
				t.Fatalf("%v ^ %d: got %d and %d, want %d and %d", values, flip, lo, hi, wantLo, wantHi)
			}
		}
	}
}
