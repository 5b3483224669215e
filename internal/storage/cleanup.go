package storage

import (
	"context"
	"time"
)

// Cleanup returns a context for tidying up, which outlives the cancellation of ctx, but not for long.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}
