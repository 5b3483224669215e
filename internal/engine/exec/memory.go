package exec

import (
	"math"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// account is the memory that one operator has reserved. Its workers share it. What an operator fails to
// give back, the end of the query does.
type account struct {
	*task
	operator string // for the error
	mu       sync.Mutex
	held     int64
}

func (t *task) account(operator string) *account { return &account{task: t, operator: operator} }

// share returns the most that an operator which can spill may hold: half of what others have left, so that
// there is always something for the next.
func (t *task) share(held int64) int64 {
	share := (t.Memory.Limit() - t.Memory.Used() + held) / 2
	if t.SpillBytes > 0 {
		return min(share, t.SpillBytes)
	}
	return share
}

// allow reserves n more bytes if they are within the operator's share.
func (a *account) allow(n int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return (n <= 0 || a.held+n <= a.share(a.held)) && a.reserve(n)
}

// require reserves n more bytes that cannot be spilled.
func (a *account) require(n int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reserve(n) {
		return nil
	}
	return errs.New(errs.Memory, "%s needs more memory than ursus.memory_limit (%s) leaves it, and cannot spill to disk",
		a.operator, humanize.Bytes(uint64(a.Memory.Limit())))
}

// release gives back n bytes.
func (a *account) release(n int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reserve(-min(n, a.held))
}

// close gives back everything.
func (a *account) close() { a.release(math.MaxInt64) }

// reserve takes n bytes from the budget, or gives them back if n is negative. The caller holds mu.
func (a *account) reserve(n int64) bool {
	if n <= 0 {
		a.Memory.Release(-n)
	} else if !a.Memory.Reserve(n) {
		return false
	}
	a.held += n
	a.reserved.Add(n)
	a.stats.holding(n)
	if n > 0 && a.GiveWay != nil {
		a.GiveWay(a.ctx)
	}
	return true
}

// heldBytes is what b takes once it is joined to other batches, which writes out its nested constants.
func heldBytes(b *column.Batch) int64 { return b.Size() + expandedBytes(b.Cols, false) }
