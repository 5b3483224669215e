package pull_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/pull"
)

func TestAFailureFollowsTheValuesBeforeIt(t *testing.T) {
	for message, end := range map[string]func() error{
		"broken":           func() error { return errors.New("broken") },
		"panicked":         func() error { panic("panicked") },
		"goroutine exited": func() error { runtime.Goexit(); return nil },
	} {
		s := pull.New(t.Context(), pull.Options[int]{}, func(_ context.Context, send func(int) error) error {
			return errors.Join(send(7), end())
		})
		value, err := s.Next()
		require.NoError(t, err)
		require.Equal(t, 7, value)
		_, err = s.Next()
		require.ErrorContains(t, err, message)
		s.Stop()
	}
}

func TestStopWaitsAndDiscardsWhatWasNotRead(t *testing.T) {
	for read := range 3 {
		var made, discarded atomic.Int64
		var ended bool
		opts := pull.Options[int]{Buffer: 2, Discard: func(int) { discarded.Add(1) }}
		s := pull.New(t.Context(), opts, func(_ context.Context, send func(int) error) (err error) {
			for err == nil {
				err = send(int(made.Add(1)))
			}
			ended = true
			return err
		})
		for range read {
			_, err := s.Next()
			require.NoError(t, err)
		}
		s.Stop()
		require.Equal(t, read > 0, ended, "a stream that is never read starts nothing")
		require.EqualValues(t, read, made.Load()-discarded.Load())
	}
}

func TestACancelledCallerLeavesABlockedProducerBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := pull.New(ctx, pull.Options[int]{MayBlock: true}, func(context.Context, func(int) error) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	_, err := s.Next()
	require.ErrorIs(t, err, context.Canceled)
	s.Stop()
}
