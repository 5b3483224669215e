package simd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkBetween[T int32 | int64](t *testing.T, pool []T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func() T { return pool[rng.IntN(len(pool))] }
	for n := range 300 {
		values := make([]T, n)
		a, b := pick(), pick()
		lo, hi := min(a, b), max(a, b)
		want := make([]uint64, (n+63)/64)
		for i := range values {
			values[i] = pick()
			if lo <= values[i] && values[i] <= hi {
				want[i/64] |= 1 << (i % 64)
			}
		}
		got, twin := make([]uint64, len(want)), make([]uint64, len(want))
		Between(got, values, lo, hi)
		betweenGo(twin, values, lo, hi)
		if !slices.Equal(got, want) || !slices.Equal(twin, want) {
			t.Fatalf("%d values between %d and %d: got %x, twin %x, want %x", n, lo, hi, got, twin, want)
		}
	}
}

func TestBetween(t *testing.T) {
	checkBetween(t, []int32{math.MinInt32, -2, -1, 0, 1, 7, math.MaxInt32})
	checkBetween(t, []int64{math.MinInt64, -1 << 32, -1, 0, 1, 1 << 32, math.MaxInt64})
}

func TestIndex(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	random := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = "ab\x00\xff"[rng.IntN(2+n%3)]
		}
		return b
	}
	for range 5000 {
		text, needle := random(rng.IntN(400)), random(rng.IntN(9))
		if got, want := Index(text, needle), bytes.Index(text, needle); got != want {
			t.Fatalf("Index(%q, %q) = %d, want %d", text, needle, got, want)
		}
	}
}

func TestAtLeast(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for floor := range 129 {
		var levels [64]uint8
		var want uint64
		for i := range levels {
			levels[i] = uint8(floor + rng.IntN(3) - 1 + 128*rng.IntN(2))
			if int(levels[i]) >= floor {
				want |= 1 << i
			}
		}
		got, twin := AtLeast(&levels, floor), atLeastGo(&levels, uint8(floor))
		if got != want || twin != want {
			t.Fatalf("%v from %d: got %x, twin %x, want %x", levels, floor, got, twin, want)
		}
	}
}
