package driver

import "github.com/ursusbridge/ursusbridge/internal/base/errs"

// The kinds of error, for [errors.Is]. They are the same values as those of packages bridge and parquetio.
//
// Where the standard library has a sentinel, an error matches that: [io/fs.ErrNotExist] and [io/fs.ErrExist] for
// tables as well as files, [io/fs.ErrPermission], [errors.ErrUnsupported] and the error of a context. An error also
// matches its cause, such as the error of a registered stream, or bridge.ErrPublished after a COPY.
var (
	// ErrSyntax marks SQL that does not parse.
	ErrSyntax = errs.ErrSyntax
	// ErrInvalid marks a type error, an unknown column, a bad option or argument, or input past a limit.
	ErrInvalid = errs.ErrInvalid
	// ErrData marks a bad value, an overflow or a damaged file.
	ErrData = errs.ErrData
	// ErrConstraint marks a change that breaks NOT NULL, a key or a check.
	ErrConstraint = errs.ErrConstraint
	// ErrIO marks a fault of the disk or the network, or an input stream that failed.
	ErrIO = errs.ErrIO
	// ErrConflict marks a transaction or an export that lost to another writer. It can be run again.
	ErrConflict = errs.ErrConflict
	// ErrState marks a call out of order, or on something that is closed.
	ErrState = errs.ErrState
	// ErrMemory marks work that needs more memory than [OptionMemoryLimit] or the limit on tables allows.
	ErrMemory = errs.ErrMemory
	// ErrInternal marks a bug, or a panic in a registered source.
	ErrInternal = errs.ErrInternal
)
