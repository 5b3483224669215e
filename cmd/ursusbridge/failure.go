package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
)

// The exit codes, besides 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitPublished   = 3   // failed, but only after the new data was in place
	exitUncertain   = 4   // failed, and the store would not say whether the new data is in place
	exitDiffers     = 5   // diff ran to its end, and found a difference
	exitTimedOut    = 124 // as timeout(1) has it
	exitInterrupted = 130
)

// usageError is a mistake in the command line that only a running command can notice.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// reworded is an error with another message.
type reworded struct {
	message string
	cause   error
}

func (e reworded) Error() string { return e.message }
func (e reworded) Unwrap() error { return e.cause }

// withoutStatus drops the status and the SQLSTATE that an adbc.Error puts around its message.
func withoutStatus(err error) error {
	e, ok := errors.AsType[adbc.Error](err)
	if !ok {
		return err
	}
	return reworded{message: strings.Replace(err.Error(), e.Error(), e.Msg, 1), cause: err}
}

// changedDestination reports whether a job that failed has published its data, or may have.
func changedDestination(err error) bool {
	return errors.Is(err, bridge.ErrPublished) || errors.Is(err, bridge.ErrUncertain)
}

// failure is an error as the user sees it, and as --json prints it.
type failure struct {
	Message  string `json:"error"`
	Kind     string `json:"kind"`
	ExitCode int    `json:"exit_code"`
}

var kindNames = map[errs.Kind]string{
	errs.Syntax:      "syntax",
	errs.Invalid:     "invalid",
	errs.NotFound:    "not_found",
	errs.Exists:      "exists",
	errs.Data:        "data",
	errs.Constraint:  "constraint",
	errs.IO:          "io",
	errs.Unsupported: "unsupported",
	errs.Conflict:    "conflict",
	errs.State:       "state",
	errs.Memory:      "memory",
	errs.Denied:      "denied",
}

// failureOf classifies the error of a job that ran in ctx.
func (a *app) failureOf(ctx context.Context, err error) failure {
	message := a.withoutSecrets(withoutStatus(err).Error())
	_, usage := errors.AsType[usageError](err)
	_, timedOut := errors.AsType[timeoutError](err)
	switch {
	case errors.Is(err, bridge.ErrPublished):
		return failure{message, "published", exitPublished}
	case errors.Is(err, bridge.ErrUncertain):
		return failure{message, "uncertain", exitUncertain}
	case ctx.Err() != nil && errors.Is(err, publish.ErrNotUndone):
		return failure{"interrupted; " + publish.ErrNotUndone.Error(), "interrupted", exitInterrupted}
	case ctx.Err() != nil:
		return failure{"interrupted", "interrupted", exitInterrupted}
	case timedOut:
		return failure{message, "timeout", exitTimedOut}
	case usage || !a.started:
		return failure{message, "usage", exitUsage}
	}
	if kind, named := kindNames[errs.KindOf(err)]; named {
		return failure{message, kind, exitFailed}
	}
	return failure{message, "other", exitFailed}
}

func (a *app) withoutSecrets(message string) string {
	return secret.Redact(secret.HideURLs(message), a.secrets)
}

func (a *app) printFailure(f failure) {
	if a.json {
		_ = printJSON(a.stderr, f)
		return
	}
	fmt.Fprintln(a.stderr, "ursusbridge:", printable(f.Message, "\n\t"))
}

// asksForJSON finds --json in a command line that may not parse.
func asksForJSON(args []string) (asked bool) {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if value, ok := strings.CutPrefix(arg, "--json="); ok {
			asked, _ = strconv.ParseBool(value)
		}
		asked = asked || arg == "--json"
	}
	return asked
}
