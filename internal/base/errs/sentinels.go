package errs

import (
	"errors"
	"io/fs"
)

// The sentinels of the kinds for which the standard library has none.
var (
	ErrInternal   = errors.New("internal error")
	ErrSyntax     = errors.New("syntax error")
	ErrInvalid    = errors.New("invalid argument")
	ErrData       = errors.New("invalid data")
	ErrConstraint = errors.New("constraint violated")
	ErrIO         = errors.New("input or output failed")
	ErrConflict   = errors.New("conflict with another writer")
	ErrState      = errors.New("call out of order")
	ErrMemory     = errors.New("memory limit reached")
)

// sentinels has no entry for Cancelled, since such an error wraps the error of its context.
var sentinels = map[Kind]error{
	Internal:    ErrInternal,
	Syntax:      ErrSyntax,
	Invalid:     ErrInvalid,
	NotFound:    fs.ErrNotExist,
	Exists:      fs.ErrExist,
	Data:        ErrData,
	Constraint:  ErrConstraint,
	IO:          ErrIO,
	Unsupported: errors.ErrUnsupported,
	Conflict:    ErrConflict,
	State:       ErrState,
	Memory:      ErrMemory,
	Denied:      fs.ErrPermission,
}

// Is makes an error match the sentinel of its kind.
func (e *Error) Is(target error) bool {
	sentinel, ok := sentinels[e.Kind]
	return ok && target == sentinel
}
