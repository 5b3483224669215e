package mem

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Queue lets the parts that one consumer reads run fewer at a time when memory is short. The first part may use all the
// memory that it could use alone, so whether a scan fails does not depend on its threads. The others share a fraction
// of the memory, and wait if that is taken.
//
// A part only ever waits for earlier ones. So there is no deadlock, provided that the parts join in the order in which
// their consumer reads them. The zero value is an empty queue.
type Queue struct {
	mu     sync.Mutex
	places []*Place
	held   int64 // by the claims of all places
}

// Place is the position of one part in a queue.
type Place struct {
	queue *Queue
	held  int64
	wake  chan struct{} // not nil while it waits
}

// ErrWait refuses the claim of a part that is not the first of its queue. The part should release what it has claimed,
// call Wait, and try again.
var ErrWait = errs.New(errs.Memory, "earlier parts of the scan hold the memory")

const (
	// The parts behind the first may bring all queries' claims up to laterAllowance, plus a fraction of the free budget.
	// The rest is left for the first part, and for operators and writers, which cannot wait.
	laterAllowance     = 64 << 20
	laterBudgetDivisor = 4
	// firstMinimum is always granted to the first part, so that scans which run side by side cannot starve one.
	firstMinimum = 8 << 20
	// wokenAtOnce is how many waiting parts try again when one leaves: one to replace it, and one to see if more fit.
	wokenAtOnce = 2
)

type queueKey struct{}

// WithQueue returns a context with a new queue, for a consumer whose parts may come from several sources.
func WithQueue(ctx context.Context) context.Context {
	return context.WithValue(ctx, queueKey{}, &Queue{})
}

// QueueOf returns the queue of a context, or else a new one.
func QueueOf(ctx context.Context) *Queue {
	if q, ok := ctx.Value(queueKey{}).(*Queue); ok {
		return q
	}
	return &Queue{}
}

// Join adds a part at the end. The part must leave in the end, even if it is never read.
func (q *Queue) Join() *Place {
	q.mu.Lock()
	defer q.mu.Unlock()
	p := &Place{queue: q}
	q.places = append(q.places, p)
	return p
}

// NewClaim returns an empty claim of the part, which may also be refused with ErrWait.
func (p *Place) NewClaim(ctx context.Context, what string) *Claim {
	claim := NewClaim(ctx, what)
	claim.place = p
	return claim
}

// resize changes the size of one of the part's claims. It reports whether that fits, and whether the part is the first.
func (p *Place) resize(l *Ledger, from, to int64) (fits, first bool) {
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	growth := to - from
	first = len(q.places) == 0 || q.places[0] == p
	switch {
	case growth < 0:
		fits = l.resize(from, to, 0)
	case first && p.held+growth <= firstMinimum:
		fits = l.resize(from, to, unlimited)
	case first:
		heldByLaterParts := q.held - p.held
		fits = l.resize(from, to, heldByLaterParts)
	default:
		wouldOvertake := p.held == 0 && p.behindWaiter()
		fits = !wouldOvertake && l.hasRoomForLater(growth) && l.resize(from, to, 0)
	}
	if fits {
		p.held += growth
		q.held += growth
	}
	return fits, first
}

// behindWaiter reports whether an earlier part is waiting. The caller holds the queue's lock.
func (p *Place) behindWaiter() bool {
	for _, earlier := range p.queue.places {
		if earlier == p {
			break
		}
		if earlier.wake != nil {
			return true
		}
	}
	return false
}

// hasRoomForLater reports whether a part that is not the first may claim n more bytes.
func (l *Ledger) hasRoomForLater(n int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	free := l.budget.Limit() - l.budget.Used() + l.reserved
	share := max(laterAllowance+free/laterBudgetDivisor-l.othersBorrowed(), ownAllowance)
	return n <= share-l.claimed
}

// Wait returns once the part should try again, or with the error of the context.
func (p *Place) Wait(ctx context.Context) error {
	q := p.queue
	q.mu.Lock()
	if slices.Index(q.places, p) <= 0 {
		q.mu.Unlock()
		return ctx.Err()
	}
	wake := make(chan struct{})
	p.wake = wake
	q.mu.Unlock()
	select {
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Retry calls attempt until it ends in anything but ErrWait, and waits in between.
func (p *Place) Retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, ErrWait) {
			return err
		}
		if err := p.Wait(ctx); err != nil {
			return err
		}
	}
}

// Leave takes the part out of the queue, once it has released its claims. It may be called again.
func (p *Place) Leave() {
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(q.places, p)
	if at < 0 {
		return
	}
	q.places = slices.Delete(q.places, at, at+1)
	woken := 0
	for _, other := range q.places {
		if other.wake != nil && woken < wokenAtOnce {
			close(other.wake)
			other.wake = nil
			woken++
		}
	}
}
