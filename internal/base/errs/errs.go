// Package errs holds the project's one error type.
package errs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
)

// Kind classifies an error. The driver maps it to an ADBC status and a SQLSTATE.
type Kind uint8

// The kinds of error.
const (
	Internal    Kind = iota // a bug of ours
	Syntax                  // SQL that does not parse
	Invalid                 // a type error, a bad option or argument, input past a limit
	NotFound                // a missing table or file
	Exists                  // a duplicate table, or a destination that is taken
	Data                    // a bad value, an overflow or a damaged file
	Constraint              // a null in a NOT NULL column
	IO                      // a disk or network fault, or a failed source
	Unsupported             // valid, but not implemented
	Cancelled               // the caller gave up
	Conflict                // another writer got there first
	State                   // a call out of order
	Memory                  // past ursus.memory_limit
	Denied                  // outside ursus.files.root, or read-only
)

// Error is a failure with a kind and, for SQL, a place.
type Error struct {
	Kind Kind
	Pos  int // byte offset into the SQL text, or -1
	err  error
}

// New formats an error as fmt.Errorf does, %w included.
func New(kind Kind, format string, args ...any) error {
	return At(-1, kind, format, args...)
}

// At is New for a fault at a byte offset of the SQL text.
func At(pos int, kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Pos: pos, err: fmt.Errorf(format, args...)}
}

// Default gives err a kind, unless it is nil or has one.
func Default(kind Kind, err error) error {
	if _, known := classify(err); err == nil || known {
		return err
	}
	return &Error{Kind: kind, Pos: -1, err: err}
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// Is lets users of the public packages test for the standard library's sentinels.
func (e *Error) Is(target error) bool {
	sentinel, ok := sentinels[e.Kind]
	return ok && target == sentinel
}

var sentinels = map[Kind]error{
	NotFound: fs.ErrNotExist, Exists: fs.ErrExist, Unsupported: errors.ErrUnsupported, Denied: fs.ErrPermission,
}

// KindOf returns the kind of err, which may be wrapped or come from the standard library.
func KindOf(err error) Kind {
	kind, _ := classify(err)
	return kind
}

func classify(err error) (Kind, bool) {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Cancelled, true
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind, true
	}
	_, isPath := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotFound, true
	case errors.Is(err, fs.ErrExist):
		return Exists, true
	case isPath:
		return IO, true
	}
	return Internal, false
}

// Position returns the byte offset into the SQL text that err points at, or -1.
func Position(err error) int {
	for ; err != nil; err = errors.Unwrap(err) {
		if e, ok := err.(*Error); ok && e.Pos >= 0 { //nolint:errorlint // the loop unwraps
			return e.Pos
		}
	}
	return -1
}

// Recover turns a panic into an Internal error. Defer it at every entry point and in every goroutine.
// Kernels with no error result panic with an *Error at a size limit, and that error keeps its kind.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = New(Internal, "internal error: %v\n%s", r, debug.Stack())
	}
}
