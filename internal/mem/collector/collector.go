// Package collector tunes Go's garbage collector. Only the CLI and the C library may use it: they own their runtime.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Tune paces the collector by what a collection costs, unless GOGC is set. Columns hold no pointers, so it costs
// little. Left alone, Go would collect every 4 MB in a streaming query, and beside a large table would fault in as
// many fresh pages as the table has before it reused one.
func Tune() {
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

// retune runs after every collection.
func retune(int) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(percent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new(*byte), retune, 0)
}

// percent is how far a heap may grow, of which some bytes must be scanned for pointers.
func percent(live, scanned uint64) int {
	const headroom, smallest = 64 << 20, 4 << 20
	return int(100 * max(headroom, live/32, min(2*scanned, live)) / max(live, smallest))
}

// Limit has the collector work harder as the heap nears what queries may hold, plus room for the
// buffers of reading and writing. GOMEMLIMIT overrides it.
func Limit(queryBytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" && queryBytes > 0 {
		debug.SetMemoryLimit(queryBytes + 256<<20)
	}
}
