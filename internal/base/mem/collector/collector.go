// Package collector tunes Go's garbage collector. Only the CLI and the C library may use it: they own their runtime.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Tune paces the collector by what a collection costs, unless GOGC is set. Columns hold no pointers, so it costs
// little. Left alone, Go would collect every 4 MB in a streaming query, and beside a large table would fault in as
// many fresh pages as the table has before it reused one.
func Tune() {
	if os.Getenv("GOGC") == "" {
		collected(0)
	}
}

// pace is the state of the tuning.
var pace struct {
	sync.Mutex
	live uint64
	calm *time.Timer
}

// collected runs after every collection.
func collected(int) {
	retune()
	runtime.AddCleanup(new(*byte), collected, 0)
}

// retune runs again once collections pause, when it finds that the heap has stopped growing.
func retune() {
	pace.Lock()
	defer pace.Unlock()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live := heap[0].Value.Uint64()
	grown := live - min(live, pace.live)
	pace.live = live
	debug.SetGCPercent(percent(live, heap[1].Value.Uint64(), grown))
	if pace.calm != nil {
		pace.calm.Stop()
	}
	if grown > 0 {
		pace.calm = time.AfterFunc(500*time.Millisecond, retune)
	}
}

// percent is how far a heap may grow, of which some bytes must be scanned for pointers, and some are new.
// While a table or a result is being built, collections find little to free.
func percent(live, scanned, grown uint64) int {
	const headroom, smallest = 64 << 20, 4 << 20
	return int(100 * max(headroom, live/32, min(2*scanned, live), min(4*grown, live/2)) / max(live, smallest))
}

// Limit has the collector work harder as the heap nears what queries may hold, plus room for the
// buffers of reading and writing. GOMEMLIMIT overrides it.
func Limit(queryBytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" && queryBytes > 0 {
		debug.SetMemoryLimit(queryBytes + 256<<20)
	}
}
