package mem

import (
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
)

func TestRawIsPoisonedUnderInvariants(t *testing.T) {
	for _, n := range []int{1, smallAllocation - 1, smallAllocation, 100_001} {
		b := Raw[byte](n)
		if len(b) != n {
			t.Fatalf("%d bytes were asked for, and %d given", n, len(b))
		}
		for i := 0; invariants.Enabled && i < n; i++ {
			if b[i] < 0x80 {
				t.Fatalf("byte %d of %d is %#x", i, n, b[i])
			}
		}
	}
}
