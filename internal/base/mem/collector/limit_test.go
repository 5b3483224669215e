package collector

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

func TestSoftLimit(t *testing.T) {
	for name, c := range map[string]struct {
		allowed, live float64
		want          int64
	}{
		"no database":          {0, 100e6, math.MaxInt64},
		"within the limit":     {256e6, 100e6, 400e6},
		"close to it":          {256e6, 390e6, 422e6},
		"beside a large table": {256e6, 2000e6, 3632e6},
		"limits that overflow": {2 * math.MaxInt64, 0, math.MaxInt64},
	} {
		if got := softLimit(c.allowed, c.live); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestTheSoftLimitFollowsTheOpenDatabases(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	Tune()
	expect := func(want int64) {
		t.Helper()
		if got := debug.SetMemoryLimit(-1); got != want {
			t.Errorf("the soft limit is %d, want %d", got, want)
		}
	}
	first, second := mem.NewBudget(2e9), mem.NewBudget(3e9)
	Follow(first)
	Follow(second)
	expect(5e9 + headroom)
	first.SetLimit(1e9)
	Follow(first)
	expect(4e9 + headroom)
	Forget(first)
	Forget(second)
	expect(math.MaxInt64)
}
