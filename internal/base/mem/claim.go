package mem

import (
	"context"
	"math"
	"runtime"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// BufferAllowance is what readers and writers may hold before they draw on the budget. It lets a query with a small
// limit, or one whose sort has taken its share, still read ordinary files.
const BufferAllowance = 96 << 20

// A ledger has a small part of the allowance to itself. It shares the rest with the other ledgers of its budget, so
// that many queries at once do not multiply it.
const (
	ownAllowance    = 16 << 20
	sharedAllowance = BufferAllowance - ownAllowance
)

// operatorsMinimum is the part of the budget that claims leave alone while several ledgers compete for the allowance.
// A reader can do with less, but an operator that cannot spill would fail.
const operatorsMinimum = 16 << 20

// Memory that has been given back still takes space until it is collected. So a claim that grows by a large part of the
// capacity at once runs the collector, and the new buffer can take the place of the last.
const (
	largeClaimDivisor = 8
	minLargeClaim     = 32 << 20
)

// unlimited is the capacity outside a query. It is small enough to be multiplied by a few.
const unlimited = math.MaxInt64 / 16

// Ledger records what the readers and writers of one query have claimed. It travels in the query's context.
type Ledger struct {
	budget *Budget

	mu       sync.Mutex
	claimed  int64
	borrowed int64 // from the shared allowance
	reserved int64 // from the budget
	closed   bool
}

type ledgerKey struct{}

// OpenLedger returns a context in which claims draw on the budget.
func OpenLedger(ctx context.Context, budget *Budget) (context.Context, *Ledger) {
	ledger := &Ledger{budget: budget}
	return context.WithValue(ctx, ledgerKey{}, ledger), ledger
}

func ledgerOf(ctx context.Context) *Ledger {
	ledger, _ := ctx.Value(ledgerKey{}).(*Ledger)
	return ledger
}

// Capacity returns the most that the claims of a query can hold when nothing else uses memory. It does not change as
// the query runs, so sizes that are derived from it are the same in every run.
func Capacity(ctx context.Context) int64 { return ledgerOf(ctx).capacity() }

func (l *Ledger) capacity() int64 {
	if l == nil {
		return unlimited
	}
	return min(l.budget.Limit(), unlimited) + BufferAllowance
}

// Close gives back whatever is still claimed. A later claim is not recorded, but must still be within the capacity.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.claimed = 0
	l.closed = true
	l.giveBack()
}

// resize changes one claim's size, and reports whether that fits. The ledger may end up short by the overdraft.
func (l *Ledger) resize(from, to, overdraft int64) bool {
	if l == nil {
		return true
	}
	if to > from && to > l.capacity() {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return true
	}
	l.claimed += to - from
	fits := to <= from || l.cover(overdraft) <= overdraft
	if !fits {
		l.claimed -= to - from
	}
	l.giveBack()
	return fits
}

// shortfall returns the claimed bytes that nothing covers. It is negative if the ledger has taken more than it needs.
func (l *Ledger) shortfall() int64 { return max(l.claimed-ownAllowance, 0) - l.borrowed - l.reserved }

// cover takes what it can of the shortfall, and returns what is left of that. It leaves the overdraft out of the
// budget, or else the parts behind the first would take from operators what one thread would leave them.
func (l *Ledger) cover(overdraft int64) int64 {
	l.borrowed += takeUpTo(&l.budget.lent, sharedAllowance, l.shortfall())
	limit := l.budget.Limit()
	if l.othersBorrowed() > 0 {
		limit -= operatorsMinimum
	}
	l.reserved += takeUpTo(&l.budget.used, limit, l.shortfall()-overdraft)
	return l.shortfall()
}

// othersBorrowed returns what the budget's other ledgers hold of the shared allowance.
func (l *Ledger) othersBorrowed() int64 { return l.budget.lent.Load() - l.borrowed }

// giveBack returns what the claims no longer need. The budget's part goes first, since operators can use it.
func (l *Ledger) giveBack() {
	spare := -l.shortfall()
	if spare <= 0 {
		return
	}
	toBudget := min(spare, l.reserved)
	l.reserved -= toBudget
	l.budget.Release(toBudget)
	l.borrowed -= spare - toBudget
	l.budget.lent.Add(toBudget - spare)
}

// Claim is the memory that one reader or writer holds. Its holder grows it before allocating. One goroutine at a time
// uses it. Outside a query there is no limit, and every request is granted.
type Claim struct {
	ledger *Ledger
	place  *Place // nil unless its holder is in a queue
	what   string
	held   int64
}

// NewClaim returns an empty claim. what names its purpose in an error, as in "reading a page of column x".
func NewClaim(ctx context.Context, what string) *Claim {
	return &Claim{ledger: ledgerOf(ctx), what: what}
}

// Size returns the bytes that the claim holds.
func (c *Claim) Size() int64 { return c.held }

// Grow claims n more bytes, or claims nothing and returns an error of the kind errs.Memory.
func (c *Claim) Grow(n int64) error { return c.Resize(c.held + min(n, unlimited)) }

// Resize is Grow to a total of size bytes. It cannot fail if that is less than the claim holds.
func (c *Claim) Resize(size int64) error {
	var fits bool
	switch {
	case c.ledger == nil || size == c.held:
		fits = true
	case c.place == nil:
		fits = c.ledger.resize(c.held, size, 0)
	default:
		var first bool
		fits, first = c.place.resize(c.ledger, c.held, size)
		if !fits && !first {
			return ErrWait
		}
	}
	if !fits {
		return c.Refusal(size)
	}
	if size-c.held >= max(c.ledger.capacity()/largeClaimDivisor, minLargeClaim) {
		runtime.GC()
	}
	c.held = size
	return nil
}

// Refusal returns the error for a size that does not fit. It is for a claim that was made inside a query.
func (c *Claim) Refusal(size int64) error {
	return errs.New(errs.Memory, "%s needs %s, which is more than ursus.memory_limit (%s) leaves it",
		c.what, humanize.Bytes(uint64(size)), humanize.Bytes(uint64(c.ledger.budget.Limit())))
}

// Release gives back everything. The claim may grow again.
func (c *Claim) Release() { _ = c.Resize(0) }
