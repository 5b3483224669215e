package mem

import (
	"context"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// BufferAllowance is what the readers and writers of one query may hold before they draw on its budget. It lets a
// query with a small limit, or one whose sort has taken its share, still read ordinary files.
const BufferAllowance = 96 << 20

// Ledger records what the readers and writers of one query have claimed. It travels in the query's context.
type Ledger struct {
	budget *Budget

	mu      sync.Mutex
	claimed int64
	closed  bool
}

type ledgerKey struct{}

// OpenLedger returns a context in which claims draw on the budget.
func OpenLedger(ctx context.Context, budget *Budget) (context.Context, *Ledger) {
	ledger := &Ledger{budget: budget}
	return context.WithValue(ctx, ledgerKey{}, ledger), ledger
}

// Close gives back whatever is still claimed. Later claims are granted, and not recorded.
func (l *Ledger) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.budget.Release(overAllowance(l.claimed))
	l.claimed = 0
	l.closed = true
}

// add records n more bytes, or fewer if n is negative, and reports whether they fit.
func (l *Ledger) add(n int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return true
	}
	change := overAllowance(l.claimed+n) - overAllowance(l.claimed)
	if change <= 0 {
		l.budget.Release(-change)
	} else if !l.budget.Reserve(change) {
		return false
	}
	l.claimed += n
	return true
}

func overAllowance(claimed int64) int64 { return max(claimed-BufferAllowance, 0) }

// Claim is the memory that one reader or writer holds. Its holder grows it before allocating. One goroutine at a time
// uses it. Outside a query there is no limit, and every request is granted.
type Claim struct {
	ledger *Ledger
	what   string
	held   int64
}

// NewClaim returns an empty claim. what names its purpose in an error, as in "reading a page of column x".
func NewClaim(ctx context.Context, what string) *Claim {
	ledger, _ := ctx.Value(ledgerKey{}).(*Ledger)
	return &Claim{ledger: ledger, what: what}
}

// Grow claims n more bytes, or claims nothing and returns an error of the kind errs.Memory.
func (c *Claim) Grow(n int64) error { return c.Resize(c.held + n) }

// Resize is Grow to a total of size bytes. It cannot fail if that is less than the claim holds.
func (c *Claim) Resize(size int64) error {
	if c.ledger != nil && !c.ledger.add(size-c.held) {
		return errs.New(errs.Memory, "%s needs %s, which is more than ursus.memory_limit (%s) leaves it",
			c.what, humanize.Bytes(uint64(size)), humanize.Bytes(uint64(c.ledger.budget.Limit())))
	}
	c.held = size
	return nil
}

// Release gives back everything. The claim may grow again.
func (c *Claim) Release() { _ = c.Resize(0) }
