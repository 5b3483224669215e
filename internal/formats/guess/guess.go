// Package guess lets an export read a text file once, although its types must fit every value.
//
// Nobody sees an export's rows before it has read the last of them. So a reader may take the types from the start of
// a file, and gather the evidence of the other values while it converts them. At the end of the rows the guess is
// confirmed. If that or anything before it fails, the export starts again and does not guess.
//
// [Try] is for whoever can start again, [Attempt.Invite] and [Attempt.Confirm] for the engine, and [Invited] and
// [Record] for readers.
package guess

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// ErrWrong says that a file's later values need other types than its first ones. [Try] never returns it.
var ErrWrong = errs.New(errs.Data, "the types that the start of a file suggests do not fit the rest")

// Check reads what no scan has read, and fails unless the guess is what all the values give.
type Check func(context.Context) error

// Attempt is the run of an export in which readers may guess.
type Attempt struct {
	mu     sync.Mutex
	checks []Check // of the guesses that are not confirmed
}

type (
	attemptKey struct{}
	invitedKey struct{}
)

// Try runs an export, and runs it again if it fails while a guess is not confirmed. Any error may come from a wrong
// type, so only the second run's is believed. The export must leave nothing behind when it fails.
func Try(ctx context.Context, export func(context.Context) error) error {
	attempt := &Attempt{}
	err := export(context.WithValue(ctx, attemptKey{}, attempt))
	if err == nil || !attempt.Pending() {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return export(context.WithValue(ctx, attemptKey{}, (*Attempt)(nil)))
}

// AttemptOf returns the attempt that a context belongs to, or nil.
func AttemptOf(ctx context.Context) *Attempt {
	attempt, _ := ctx.Value(attemptKey{}).(*Attempt)
	return attempt
}

// Invite returns a context in which readers may guess. The caller must then Confirm or Withdraw.
func (a *Attempt) Invite(ctx context.Context) context.Context {
	return context.WithValue(ctx, invitedKey{}, a)
}

// Invited reports whether a reader that opens files in this context may guess.
func Invited(ctx context.Context) bool { return ctx.Value(invitedKey{}) != nil }

// Record notes a guess that a reader was invited to make.
func Record(ctx context.Context, check Check) {
	a := ctx.Value(invitedKey{}).(*Attempt)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.checks = append(a.checks, check)
}

// Pending reports whether a guess is not confirmed yet.
func (a *Attempt) Pending() bool { return len(a.pending()) > 0 }

func (a *Attempt) pending() []Check {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.checks
}

// Withdraw forgets the guesses, whose sources must not be scanned afterwards.
func (a *Attempt) Withdraw() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.checks = nil
}

// Confirm checks the guesses. It is called after the last row, and before the export is told that there are no more.
func (a *Attempt) Confirm(ctx context.Context) error {
	for _, check := range a.pending() {
		if err := check(ctx); err != nil {
			return err
		}
	}
	a.Withdraw()
	return nil
}
