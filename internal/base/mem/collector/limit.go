package collector

import (
	"math"
	"runtime/debug"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	// headroom is what Go may use beyond the memory limits, for the buffers of reading and writing and for garbage.
	// The process may take 256 MB more than its limit. The rest of that is for the program's code, C's heap, and what is
	// allocated while a collection runs.
	headroom = 144_000_000
	// leastRoom is what the soft limit always leaves above the live heap, so that collections do not run back to back.
	leastRoom = 32_000_000
)

// Follow has the collector work harder as the heap nears a database's memory limit plus headroom. The limits of several
// databases add up. Call it again when the limit has changed.
func Follow(budget *mem.Budget) {
	tuning.Lock()
	defer tuning.Unlock()
	if !tuning.limits {
		return
	}
	if tuning.budgets == nil {
		tuning.budgets = map[*mem.Budget]bool{}
	}
	tuning.budgets[budget] = true
	setSoftLimit()
}

// Forget undoes Follow, for a database that has closed.
func Forget(budget *mem.Budget) {
	tuning.Lock()
	defer tuning.Unlock()
	delete(tuning.budgets, budget)
	setSoftLimit()
}

// setSoftLimit is called with tuning locked.
func setSoftLimit() {
	if !tuning.limits {
		return
	}
	var allowed float64 // since the sum may not fit in an integer
	for budget := range tuning.budgets {
		allowed += float64(budget.Limit())
	}
	// What is allocated during a collection counts as live, so one large figure may be mostly garbage.
	lasting := slices.Min(tuning.recent[:])
	debug.SetMemoryLimit(softLimit(allowed, float64(lasting)))
}

// softLimit returns Go's soft limit, given the sum of the memory limits and the bytes of the live heap.
//
// Registered tables and the results that a client keeps count against no memory limit, and collecting cannot free them.
// So the soft limit stays ahead of a heap that passes it, by the excess again, and soon has no effect.
func softLimit(allowed, live float64) int64 {
	if allowed == 0 || allowed > math.MaxInt64/2 {
		return math.MaxInt64
	}
	limit := allowed + headroom
	excess := max(live-limit, 0)
	return int64(max(limit, live+leastRoom) + excess)
}
