// Package lease counts the users of memory that another program owns, so that it goes back when the last is gone.
//
// lease.go has the count, and a record that carries one. extent.go finds out whether a record uses such memory.
package lease

import (
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
)

// Lease is a reference count. It is safe for concurrent use.
type Lease struct {
	refs     atomic.Int64
	once     sync.Once
	giveBack func()
}

// New returns a lease with one reference. giveBack runs once, on the goroutine that releases the last.
func New(giveBack func()) *Lease {
	l := &Lease{giveBack: giveBack}
	l.refs.Store(1)
	return l
}

// Retain adds a reference. The caller must hold one already.
func (l *Lease) Retain() { l.refs.Add(1) }

// Release drops a reference.
func (l *Lease) Release() {
	if l.refs.Add(-1) == 0 {
		l.once.Do(l.giveBack)
	}
}

// Record returns rec with a count of its own, which starts at one. giveBack runs once that record and all its slices
// are released. The count of rec itself is left alone.
func Record(rec arrow.RecordBatch, giveBack func()) arrow.RecordBatch {
	return &record{RecordBatch: rec, lease: New(giveBack)}
}

// Derived returns rec, which shares the columns of parent, as a record that keeps parent alive. It takes over the
// caller's reference to rec.
func Derived(rec, parent arrow.RecordBatch) arrow.RecordBatch {
	parent.Retain()
	return Record(rec, func() {
		rec.Release()
		parent.Release()
	})
}

type record struct {
	arrow.RecordBatch
	lease *Lease
}

func (r *record) Retain()  { r.lease.Retain() }
func (r *record) Release() { r.lease.Release() }

func (r *record) NewSlice(lo, hi int64) arrow.RecordBatch {
	return Derived(r.RecordBatch.NewSlice(lo, hi), r)
}
