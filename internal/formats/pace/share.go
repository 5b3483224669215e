// Package pace keeps the readers of sequential input, such as CSV or another database, within the memory limit.
//
// Such a reader takes the next chunk of its input for each worker that asks. Here each chunk has a [Share] of the
// query's memory, and waits for the chunks before it when that is short. So many threads run fewer chunks at once,
// and fail only where one thread would.
package pace

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Share is the memory of one chunk. One goroutine at a time uses it.
type Share struct {
	ctx        context.Context
	place      *mem.Place
	claim      *mem.Claim
	cannotWait bool
}

// NewShare returns an empty share at the end of a queue. what names its purpose in an error.
func NewShare(ctx context.Context, queue *mem.Queue, what string) *Share {
	place := queue.Join()
	return &Share{ctx: ctx, place: place, claim: place.NewClaim(ctx, what)}
}

// Size returns the bytes that the share holds.
func (s *Share) Size() int { return int(s.claim.Size()) }

// Grow claims n more bytes.
func (s *Share) Grow(n int) error { return s.Resize(s.Size() + n) }

// Resize claims a total of size bytes. It waits while earlier chunks hold them.
func (s *Share) Resize(size int) error {
	for {
		err := s.claim.Resize(int64(size))
		if s.cannotWait || !errors.Is(err, mem.ErrWait) {
			return err
		}
		if err := s.place.Wait(s.ctx); err != nil {
			return err
		}
	}
}

// Close gives back the memory, and lets later chunks go on. It may be called again.
func (s *Share) Close() {
	s.claim.Release()
	s.place.Leave()
}
