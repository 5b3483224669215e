package collector

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

const mb = 1 << 20

func TestPercent(t *testing.T) {
	for name, c := range map[string]struct {
		live, scanned, grown uint64
		want                 int
	}{
		"nothing yet":         {0, 0, 0, 1600},
		"a streaming query":   {32 * mb, mb, 0, 200},
		"a table":             {1280 * mb, 8 * mb, 0, 5},
		"a table being built": {1280 * mb, 8 * mb, 200 * mb, 50},
		"a huge table":        {100_000 * mb, 600 * mb, 0, 3},
		"pointers throughout": {1000 * mb, 900 * mb, 0, 100},
	} {
		if got := percent(c.live, c.scanned, c.grown); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", name, got, c.want)
		}
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	Tune()
	table := make([]byte, 640*mb)
	pace := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 1000 {
		runtime.GC()
		if metrics.Read(pace); pace[0].Value.Uint64() <= 10 {
			runtime.KeepAlive(table)
			return
		}
	}
	t.Fatalf("beside a table of 640 MB the heap may grow by %d%%", pace[0].Value.Uint64())
}
