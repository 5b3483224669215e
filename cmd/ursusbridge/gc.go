package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneGC lets the heap grow between collections by a quarter of what is live, and by at least headroom.
// Columns hold no pointers, so collecting is cheap, but Go would do it every 4 MB in a streaming query, and double
// a large heap. GOGC overrides this.
func tuneGC() {
	if os.Getenv("GOGC") == "" {
		retune(0)
	}
}

// retune runs after every collection.
func retune(int) {
	const headroom, smallest = 64 << 20, 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(25, 100*headroom/max(live[0].Value.Uint64(), smallest))))
	runtime.AddCleanup(new(*byte), retune, 0)
}

// limitHeap has the collector work harder as the heap nears what queries may hold, plus room for the
// buffers of reading and writing. GOMEMLIMIT overrides it.
func limitHeap(queryBytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" && queryBytes > 0 {
		debug.SetMemoryLimit(queryBytes + 256<<20)
	}
}
