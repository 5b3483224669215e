package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/export/publish"
)

// timeLimit is the flag --timeout. Zero is no limit.
type timeLimit time.Duration

func (t *timeLimit) Type() string { return "duration" }

func (t *timeLimit) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *timeLimit) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	limit, err := time.ParseDuration(text)
	if err != nil || limit < 0 {
		return errors.New("want a time such as 90s or 1h30m")
	}
	*t = timeLimit(limit)
	return nil
}

// timeoutError is the failure of a job that --timeout stopped.
type timeoutError struct {
	limit time.Duration
	cause error
}

func (e timeoutError) Error() string {
	if changedDestination(e.cause) || errors.Is(e.cause, publish.ErrNotUndone) {
		return fmt.Sprintf("timed out after %s (--timeout): %v", e.limit, e.cause)
	}
	return fmt.Sprintf("timed out after %s (--timeout)", e.limit)
}

func (e timeoutError) Unwrap() error { return e.cause }

// run cancels a job when its time is up. A job that succeeds all the same has not failed.
func (t *timeLimit) run(ctx context.Context, job func(context.Context) error) error {
	if *t == 0 {
		return job(ctx)
	}
	limit := time.Duration(*t)
	// The context gets no deadline, which a network call would report as a fault of its own, and perhaps retry.
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(limit, cancel)
	err := job(limited)
	if expired := !timer.Stop(); expired && err != nil && !errors.Is(err, errDiffers) {
		return timeoutError{limit, err}
	}
	return err
}
