// Package errs holds the project's one error type, and the kinds that classify it.
//
// errs.go makes and classifies errors. sentinels.go has the values by which users test for a kind with errors.Is;
// the public packages export them under the same names. recover.go turns panics into errors.
package errs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
	Constraint              // a null in a NOT NULL column, a duplicate key or a failed check
	IO                      // a disk or network fault, or a failed source
	Unsupported             // valid, but not implemented
	Cancelled               // the caller gave up
	Conflict                // another writer got there first
	State                   // a call out of order
	Memory                  // past ursus.memory_limit
	Denied                  // outside ursus.files.root, or read-only
)

// noPosition is the position of an error that does not point into SQL text.
const noPosition = -1

// Error is a failure with a kind and, for SQL, a place.
type Error struct {
	Kind Kind
	Pos  int // byte offset into the SQL text, or -1
	err  error
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// New formats an error as fmt.Errorf does, %w included.
func New(kind Kind, format string, args ...any) error {
	return At(noPosition, kind, format, args...)
}

// At is New for a fault at a byte offset of the SQL text.
func At(pos int, kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Pos: pos, err: fmt.Errorf(format, args...)}
}

// Default gives err a kind, unless it is nil or has one.
func Default(kind Kind, err error) error {
	if err == nil {
		return nil
	}
	if _, known := classify(err); known {
		return markSystemError(err)
	}
	return &Error{Kind: kind, Pos: noPosition, err: err}
}

// markSystemError makes a fault of the operating system match ErrIO. Any other error that has a kind matches its
// sentinel already, and is returned as it is.
func markSystemError(err error) error {
	if KindOf(err) != IO || errors.Is(err, ErrIO) {
		return err
	}
	return &Error{Kind: IO, Pos: noPosition, err: err}
}

// KindOf returns the kind of err, which may be wrapped or come from the standard library.
func KindOf(err error) Kind {
	kind, _ := classify(err)
	return kind
}

func classify(err error) (kind Kind, known bool) {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Cancelled, true
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind, true
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotFound, true
	case errors.Is(err, fs.ErrExist):
		return Exists, true
	case isFileSystemError(err):
		return IO, true
	}
	return Internal, false
}

func isFileSystemError(err error) bool {
	_, onePath := errors.AsType[*fs.PathError](err)
	_, twoPaths := errors.AsType[*os.LinkError](err)
	return onePath || twoPaths
}

// Position returns the byte offset into the SQL text that err points at, or -1.
func Position(err error) int {
	for ; err != nil; err = errors.Unwrap(err) {
		if e, ok := err.(*Error); ok && e.Pos >= 0 { //nolint:errorlint // the loop unwraps
			return e.Pos
		}
	}
	return noPosition
}
