package storage

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// CallsAtOnce is how many small reads or syncs run together, to hide the latency of a disk or a network.
const CallsAtOnce = 16

// Each runs calls that mostly wait, several at a time. After a failure or a cancellation it starts no more of them,
// but those that have started get a context that lets them finish.
func Each[T any](ctx context.Context, atOnce int, items []T, call func(context.Context, T) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		if failed.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			return call(detach.Context(ctx), item)
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// Pause waits before another try, for a time or until ctx ends.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// cleanupTimeout keeps a store that does not answer from holding up a job that has ended.
const cleanupTimeout = time.Minute

// Cleanup returns a context for tidying up, which outlives the cancellation of ctx, but not for long.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(detach.Context(ctx), cleanupTimeout)
}
