package scan

import (
	"errors"
	"math"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// This file keeps a row group within the memory limit. A batch that does not fit is given up, with all that the leaves
// hold, and is read again in a way that takes less:
//
//  1. If earlier parts of the scan are still running, the group waits for one to end.
//  2. The group turns frugal. A leaf then keeps no page between batches, but decompresses it again for each. So that
//     this happens seldom, batches are as large as memory allows, and are handed out in pieces. huge.go has
//     the exception.
//  3. The leaves are read one at a time.
//  4. The batch has half the rows. If one row does not fit, the read fails.

// These divide the query's capacity. They leave room for the consumer, which may still hold the last batches.
const (
	batchDivisor       = 8 // a batch is planned to take this part
	frugalBatchDivisor = 5 // or this, in a frugal group
	maxBatchDivisor    = 3 // and is halved if it turns out to take more than this
	keptDivisor        = 2 // a group turns frugal if its leaves keep more than this
	aheadDivisor       = 8 // pages are decompressed ahead only while the leaves keep less than this
)

// A frugal group fails once it has decompressed its pages maxRereads times over, so that its time stays linear.
// Less than freeRereadBytes takes too little time to count.
const (
	maxRereads      = 64
	freeRereadBytes = 1 << 30
)

// errKeepsTooMuch turns a group frugal before it has taken the memory that the rest of the query needs.
var errKeepsTooMuch = errs.New(errs.Memory, "the pages take most of the memory")

// limitBatch sets what a batch of n rows may take, and returns what each of its leaves may.
func (g *group) limitBatch(n int) (leafLimit int) {
	if n == 1 {
		g.memory.maxBuilt = math.MaxInt64
		return math.MaxInt32
	}
	g.memory.maxBuilt = g.capacity / maxBatchDivisor
	return int(min(columnBytes, g.memory.maxBuilt))
}

// relieve follows the failure of a batch of n rows. It reports whether there is another way to read them.
func (g *group) relieve(err error, n int) bool {
	refused := errs.KindOf(err) == errs.Memory && !errors.Is(err, mem.ErrWait)
	switch {
	case refused && !g.frugal && n > 1 && g.hasOneHugeLeaf():
		g.rows = n / 2
		g.maxRows = g.rows // for good, since each refusal costs the page again
	case refused && !g.frugal:
		g.turnFrugal()
	case refused && g.helpers != nil:
		g.helpers = nil
	case n > 1 && (refused || errors.Is(err, errTooBig)):
		g.rows = n / 2
	default:
		return false
	}
	g.dropAll()
	return true
}

func (g *group) turnFrugal() {
	g.frugal = true
	wasHalved := g.rows < g.maxRows
	g.maxRows = int(max(1, min(maxEntries, float64(g.capacity/frugalBatchDivisor)/g.rowBytes())))
	if !wasHalved {
		g.rows = g.maxRows
	}
	g.rows = min(g.rows, g.maxRows)
	// Neighbours in the file are read together, so that a coalesced read is soon done with.
	byColumn := func(a, b int) int { return g.Plan.leaves[a].Column - g.Plan.leaves[b].Column }
	slices.SortFunc(g.order[:g.Plan.filterLeaves], byColumn)
	slices.SortFunc(g.order[g.Plan.filterLeaves:], byColumn)
}

// checkRereads follows a batch of n rows in a frugal group.
func (g *group) checkRereads(n int) error {
	loaded := g.memory.loaded.Load()
	worth := float64(n)*g.rowBytes() + float64(g.memory.batch())
	g.excessRereads += float64(loaded) - maxRereads*worth
	if len(g.ranges) == 0 || g.excessRereads <= freeRereadBytes+g.size {
		return nil
	}
	return g.named(g.memory.claim.Refusal(loaded))
}
