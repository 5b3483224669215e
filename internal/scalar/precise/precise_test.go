package precise

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// Whole powers have an exact answer to hold Pow against. The SQL tests compare every function with DuckDB's.
func TestWholePowersAreNearlyAlwaysNearest(t *testing.T) {
	const cases, exactBits = 3000, 300
	r := rand.New(rand.NewPCG(1, 2))
	misses := 0
	for range cases {
		x, n := 0.5+2*r.Float64(), 1+r.IntN(200)
		exact := big.NewFloat(1).SetPrec(exactBits)
		for range n {
			exact.Mul(exact, big.NewFloat(x))
		}
		want, _ := exact.Float64()
		got := Pow(x, float64(n))
		if got != want {
			misses++
		}
		if math.Nextafter(got, want) != want {
			t.Fatalf("Pow(%v, %d) = %v, want %v", x, n, got, want)
		}
	}
	if misses > cases/50 {
		t.Errorf("%d of %d results are not the nearest float", misses, cases)
	}
}

func TestLogarithmsOfPowersAreWhole(t *testing.T) {
	for n := -1074; n <= 1023; n++ {
		if got := Log2(math.Ldexp(1, n)); got != float64(n) {
			t.Errorf("Log2(2^%d) = %v", n, got)
		}
	}
	for n := -307; n <= 308; n++ {
		if got := Log10(math.Pow10(n)); got != float64(n) {
			t.Errorf("Log10(1e%d) = %v", n, got)
		}
	}
}
