package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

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
			wantLo, wantHi := minMaxGo(values, flip)
			if lo != wantLo || hi != wantHi {
				t.Fatalf("%v ^ %d: got %d and %d, want %d and %d", values, flip, lo, hi, wantLo, wantHi)
			}
		}
	}
}
