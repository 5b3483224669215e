package kernel_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func TestWavelet(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		values := make([]int32, 1+r.IntN(200))
		limit := 1 + r.Int32N(300)
		for i := range values {
			values[i] = r.Int32N(limit)
		}
		w := kernel.NewWavelet(slices.Clone(values), neverStop)
		for range 20 {
			lo := r.Int32N(int32(len(values)))
			hi := lo + 1 + r.Int32N(int32(len(values))-lo)
			sorted := slices.Sorted(slices.Values(values[lo:hi]))
			n := r.Int32N(hi - lo)
			below := r.Int32N(2 * limit)
			count, _ := slices.BinarySearch(sorted, below)
			if w.Nth(lo, hi, n) != sorted[n] || int(w.CountBelow(lo, hi, below)) != count {
				t.Fatalf("wrong answer for %v", values[lo:hi])
			}
			gap := r.Int32N(lo + 1)
			both := slices.Sorted(slices.Values(slices.Concat(values[:gap], values[lo:hi])))
			n = r.Int32N(int32(len(both)))
			if got := w.NthAmong([]int32{0, lo}, []int32{gap, hi}, n); got != both[n] {
				t.Fatalf("got %d at rank %d of %v", got, n, both)
			}
		}
	}
}
