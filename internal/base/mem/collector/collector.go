// Package collector tunes Go's garbage collector. Only the CLI and the C library may call Tune: they own their runtime.
// In any other program the package does nothing.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Tune paces the collector by what a collection costs, unless GOGC is set. Columns hold no pointers, so it costs
// little. Left alone, Go would collect every 4 MB in a streaming query, and beside a large table would fault in as
// many fresh pages as the table has before it reused one.
//
// It also turns on the soft limit that Follow describes, unless GOMEMLIMIT is set.
func Tune() {
	tuning.Lock()
	tuning.paces = os.Getenv("GOGC") == ""
	tuning.limits = os.Getenv("GOMEMLIMIT") == ""
	tuning.Unlock()
	collected(0)
}

const (
	minGrowth     = 64 << 20 // by which the heap may grow between collections
	minGrowthPart = 32       // and by this part of itself, if that is more
	minHeap       = 4 << 20  // that Go's percentage applies to
	quietTime     = 500 * time.Millisecond
)

// tuning is what retune remembers.
var tuning struct {
	sync.Mutex
	paces, limits bool                 // whether the collector's percentage and its soft limit are ours to set
	budgets       map[*mem.Budget]bool // of the open databases

	live   uint64      // the heap's bytes last time
	recent [3]uint64   // live, the last few times
	quiet  *time.Timer // fires when no collection has come for quietTime
}

// collected runs after every collection, as the cleanup of an object that nothing refers to.
func collected(int) {
	retune()
	runtime.AddCleanup(new(*byte), collected, 0)
}

// retune runs again once collections pause, when it finds that the heap has stopped growing.
func retune() {
	tuning.Lock()
	defer tuning.Unlock()
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	live := heap[0].Value.Uint64()
	scanned := heap[1].Value.Uint64()
	grown := live - min(live, tuning.live)
	tuning.live = live
	copy(tuning.recent[1:], tuning.recent[:])
	tuning.recent[0] = live
	if tuning.paces {
		debug.SetGCPercent(percent(live, scanned, grown))
	}
	setSoftLimit()
	if tuning.quiet != nil {
		tuning.quiet.Stop()
	}
	if grown > 0 {
		tuning.quiet = time.AfterFunc(quietTime, retune)
	}
}

// percent is how far a heap may grow, of which some bytes must be scanned for pointers, and some are new.
// While a table or a result is being built, collections find little to free.
func percent(live, scanned, grown uint64) int {
	forScanning := min(2*scanned, live)
	forBuilding := min(4*grown, live/2)
	growth := max(minGrowth, live/minGrowthPart, forScanning, forBuilding)
	return int(100 * growth / max(live, minHeap))
}
