// Package mem reinterprets buffers, and accounts for the memory that queries hold.
package mem

import "sync/atomic"

// Budget is the memory that a database's running queries share.
type Budget struct {
	limit, used atomic.Int64
	lent        atomic.Int64 // of sharedAllowance
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	b := &Budget{}
	b.SetLimit(limit)
	return b
}

// Limit returns the budget's size in bytes.
func (b *Budget) Limit() int64 { return b.limit.Load() }

// SetLimit changes the budget's size. What is reserved stays reserved.
func (b *Budget) SetLimit(limit int64) { b.limit.Store(limit) }

// Used returns the bytes reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Reserve takes n bytes, or takes nothing and returns false.
func (b *Budget) Reserve(n int64) bool {
	for {
		used := b.used.Load()
		if used+n > b.Limit() {
			return false
		}
		if b.used.CompareAndSwap(used, used+n) {
			return true
		}
	}
}

// Release gives back n reserved bytes.
func (b *Budget) Release(n int64) { b.used.Add(-n) }

// takeUpTo adds as much of n to a counter as its limit allows, and returns how much that is.
func takeUpTo(counter *atomic.Int64, limit, n int64) int64 {
	for {
		used := counter.Load()
		taken := min(n, limit-used)
		if taken <= 0 {
			return 0
		}
		if counter.CompareAndSwap(used, used+taken) {
			return taken
		}
	}
}
