package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSeamLoopsAgreeWithTheirTwins(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for round := range 2000 {
		n := round % 20
		words := make([]uint64, 2*n)
		ticks := make([]int64, n)
		for i := range n {
			words[2*i] = uint64(int64(rng.Uint64()) >> rng.IntN(64))
			words[2*i+1] = rng.Uint64() >> rng.IntN(64)
			ticks[i] = rng.Int64N(100)
			if rng.IntN(20) == 0 {
				ticks[i] = []int64{-1, 100, 1 << 32}[rng.IntN(3)]
			}
		}
		got, want := make([]uint64, 2*n), make([]uint64, 2*n)
		hi, lo := SwapWords(got, words)
		wantHi, wantLo := swapWordsGo(want, words)
		if hi != wantHi || lo != wantLo || !slices.Equal(got, want) {
			t.Fatalf("swapping %x gives %x, bound %x %x", words, got, hi, lo)
		}
		narrow, twin := make([]int32, n), make([]int32, n)
		if Narrow(narrow, ticks, 100) != narrowGo(twin, ticks, 100) || !slices.Equal(narrow, twin) {
			t.Fatalf("narrowing %v gives %v", ticks, narrow)
		}
	}
}
