// Package detach keeps work that a cancellation cannot simply stop from holding up the caller who cancelled.
//
// There are two kinds of such work. A call that takes no context, such as a parser or a compressor, is left behind by
// [Call]. Requests that must be sent all the same, to settle a commit or to clean up, get a [Context] that is never
// cancelled. A [Pace] then lets them go on for as long as the server keeps answering.
package detach

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Call runs f on a goroutine, and returns without it once ctx ends. So f must own all that it reads and writes.
func Call[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value, none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer errs.Recover(&err)
		value, err = f()
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// caller is the context that a user gave to a call of ours. The contexts derived from it also end for reasons of our
// own, such as a worker's failure or a LIMIT, and nobody is in a hurry then.
type caller struct {
	ctx      context.Context
	returned atomic.Bool
}

type callerKey struct{}

// WithCaller marks ctx as the user's own until end is called, unless a call further out has marked one.
func WithCaller(ctx context.Context) (_ context.Context, end func()) {
	if outer, ok := ctx.Value(callerKey{}).(*caller); ok && !outer.returned.Load() {
		return ctx, func() {}
	}
	c := &caller{ctx: ctx}
	return context.WithValue(ctx, callerKey{}, c), func() { c.returned.Store(true) }
}

// Caller returns the context that ends when the user cancels the call that ctx belongs to. That is ctx itself if none
// is marked. Once the call has returned, it is a context that never ends.
func Caller(ctx context.Context) context.Context {
	c, ok := ctx.Value(callerKey{}).(*caller)
	switch {
	case !ok:
		return ctx
	case c.returned.Load():
		return context.Background()
	}
	return c.ctx
}

// Context is context.WithoutCancel, for which [Caller] still tells of the cancellation.
func Context(ctx context.Context) context.Context {
	if ctx.Value(callerKey{}) == nil {
		ctx, _ = WithCaller(ctx)
	}
	return context.WithoutCancel(ctx)
}

// Linger returns a context that ends some time after ctx does. The time does not start before this call.
func Linger(ctx context.Context, duration time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(duration):
			cancel()
		case <-lingering.Done():
		}
	})
	return lingering, func() {
		stop()
		cancel()
	}
}
