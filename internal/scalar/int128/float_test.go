package int128

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestNearest(t *testing.T) {
	check := func(x Int, scale int) {
		t.Helper()
		exact := new(big.Rat).SetFrac(Big(x), Big(Pow10[scale]))
		if want, _ := exact.Float64(); Nearest[float64](x, scale) != want {
			t.Fatalf("%ve-%d gives the double %v, want %v", Big(x), scale, Nearest[float64](x, scale), want)
		}
		if want, _ := exact.Float32(); Nearest[float32](x, scale) != want {
			t.Fatalf("%ve-%d gives the float %v, want %v", Big(x), scale, Nearest[float32](x, scale), want)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for scale := range MaxDigits + 1 {
		for _, x := range []Int{{}, From(1), From(-1), Min, Max} {
			check(x, scale)
		}
		for range 200 {
			random := Big(Int{Hi: int64(r.Uint64()), Lo: r.Uint64()})
			check(fromBig(random.Rsh(random, r.UintN(128))), scale)
		}
		// These lie halfway between two floats, or one unit to either side of that.
		for _, halfway := range []int64{1<<24 + 1, 1<<24 + 3, 1<<53 + 1, 1<<53 + 3} {
			if x, fits := Shift(From(halfway), scale); fits {
				for step := int64(-1); step <= 1; step++ {
					near, _ := Add(x, From(step))
					check(near, scale)
				}
			}
		}
	}
}
