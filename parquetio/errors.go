package parquetio

import "github.com/ursusbridge/ursusbridge/internal/base/errs"

// The kinds of error, for [errors.Is]. They are the same values as those of packages bridge and driver.
//
// A type or a feature that is not supported matches [errors.ErrUnsupported]. An error also matches its cause, such as
// the error of a context, or of the caller's reader or writer.
var (
	// ErrInvalid marks a bad option or argument, such as a row group that the file lacks.
	ErrInvalid = errs.ErrInvalid
	// ErrData marks a damaged file, a malformed record or a value that Parquet cannot hold.
	ErrData = errs.ErrData
	// ErrIO marks a failure of the caller's reader or writer.
	ErrIO = errs.ErrIO
	// ErrState marks a call out of order, such as a write after Close.
	ErrState = errs.ErrState
	// ErrInternal marks a bug, or a panic in the caller's code.
	ErrInternal = errs.ErrInternal
)
