package validation

import (
	"math"
	"os"
	"runtime/metrics"
	"testing"
)

// Only the CLI and the C library own their runtime. This test's program is any other that imports the driver.
func TestNoLibraryTunesTheCollector(t *testing.T) {
	s := connect(t, map[string]string{"ursus.memory_limit": "64MB"})
	if _, _, err := s.fetch("SET memory_limit = '32MB'; SELECT count(DISTINCT range) FROM range(1000000)"); err != nil {
		t.Fatal(err)
	}
	for _, setting := range []struct {
		variable, metric string
		byDefault        uint64
	}{
		{"GOGC", "/gc/gogc:percent", 100},
		{"GOMEMLIMIT", "/gc/gomemlimit:bytes", math.MaxInt64},
	} {
		sample := []metrics.Sample{{Name: setting.metric}}
		metrics.Read(sample)
		if got := sample[0].Value.Uint64(); os.Getenv(setting.variable) == "" && got != setting.byDefault {
			t.Errorf("%s has become %d", setting.variable, got)
		}
	}
}
