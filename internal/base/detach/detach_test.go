package detach_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

func TestCallIsLeftBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := detach.Call(ctx, func() (int, error) { panic("broken") })
	require.ErrorIs(t, err, errs.ErrInternal)

	_, err = detach.Call(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 1, nil
	})
	require.ErrorIs(t, err, context.Canceled)
}

func TestOnlyARunningCallersCancellationCounts(t *testing.T) {
	user, cancelUser := context.WithCancel(t.Context())
	call, end := detach.WithCaller(user)
	worker, cancelWorker := context.WithCancel(call)
	detached := detach.Context(worker)

	cancelWorker()
	require.NoError(t, detach.Caller(detached).Err())
	cancelUser()
	require.Error(t, detach.Caller(detached).Err())
	require.NoError(t, detached.Err())
	end()
	require.NoError(t, detach.Caller(detached).Err())
}

// The clock of this test is synctest's, so its times are exact.
func TestCleanUpWaitsForAFarServerButNotForAStalledOne(t *testing.T) {
	const roundTrip = 200 * time.Millisecond
	answerAfter := func(delay time.Duration) func(context.Context) error {
		return func(ctx context.Context) error {
			select {
			case <-time.After(delay):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		user, cancel := context.WithCancel(t.Context())
		ctx := detach.Context(user)
		var near, far detach.Pace
		far.Answered(roundTrip)
		require.NoError(t, near.Do(ctx, 0, answerAfter(time.Hour)), "nobody has cancelled")

		cancel()
		for range 100 {
			require.NoError(t, far.Do(ctx, 0, answerAfter(roundTrip)))
		}
		start := time.Now()
		for range 100 {
			require.ErrorIs(t, near.Do(ctx, 0, answerAfter(time.Hour)), context.Canceled)
		}
		require.Equal(t, near.Patience(), time.Since(start))
	})
}
