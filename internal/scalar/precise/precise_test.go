package precise

import (
	"fmt"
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
		x := 0.5 + 2*r.Float64()
		n := 1 + r.IntN(200)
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

// The tables are held against the series that filled them, at points all over the range and close to 1.
func TestTablesAgreeWithTheSeries(t *testing.T) {
	const cases = 20000
	const tolerance = 0.52 // of the distance between two floats
	spacing := func(x float64) float64 { return math.Nextafter(math.Abs(x), math.Inf(1)) - math.Abs(x) }
	r := rand.New(rand.NewPCG(3, 4))
	for range cases {
		anywhere := math.Ldexp(1+r.Float64(), r.IntN(2097)-1074)
		nearOne := 1 + math.Ldexp(r.Float64()-0.5, -r.IntN(20))
		for _, x := range []float64{anywhere, nearOne} {
			got := Log(x)
			want := seriesLog(x)
			if !(math.Abs(got-want.hi-want.lo) <= tolerance*spacing(got)) {
				t.Fatalf("Log(%v) = %v, want %v", x, got, want)
			}
		}
		power := math.Ldexp(2*r.Float64()-1, -r.IntN(12)) * normalPowers
		got := Exp(power)
		relativeError := seriesLog(got).plus(wide{hi: -power}).hi
		if !(math.Abs(relativeError) <= tolerance*(spacing(got)/got)) {
			t.Fatalf("Exp(%v) = %v, which is off by a share of %v", power, got, relativeError)
		}
	}
}

func TestPowersAtTheEdges(t *testing.T) {
	for n := -1074; n <= 1023; n++ {
		if got := Pow(2, float64(n)); got != math.Ldexp(1, n) {
			t.Errorf("Pow(2, %d) = %v", n, got)
		}
	}
	edges := []float64{0, 1, 2, 4, 0x1p60, 0x1p1000, math.MaxFloat64, math.Inf(1), math.NaN()}
	for _, edge := range edges {
		edges = append(edges, -edge)
	}
	for _, x := range edges {
		for _, y := range append(edges, 3, -3, 0.5) {
			got, want := fmt.Sprint(Pow(x, y)), fmt.Sprint(math.Pow(x, y))
			if got != want {
				t.Errorf("Pow(%v, %v) = %s, want %s", x, y, got, want)
			}
		}
	}
}
