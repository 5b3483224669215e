package bridge

import "github.com/ursusbridge/ursusbridge/internal/base/errs"

// The kinds of error, for [errors.Is]. They are the same values as those of packages parquetio and driver.
//
// Where the standard library has a sentinel, an error matches that: [io/fs.ErrExist] for a destination that is taken,
// [io/fs.ErrNotExist], [io/fs.ErrPermission], [errors.ErrUnsupported] and the error of a context.
// An error also matches its cause, such as the error of the source.
var (
	// ErrInvalid marks a bad option or argument, such as a partition column that the source lacks.
	ErrInvalid = errs.ErrInvalid
	// ErrData marks a value that is refused, a malformed record or a damaged file.
	ErrData = errs.ErrData
	// ErrIO marks a fault of the disk or the network, or a source that failed.
	ErrIO = errs.ErrIO
	// ErrConflict marks a destination that another export holds.
	ErrConflict = errs.ErrConflict
	// ErrState marks a call out of order, such as staging files for a job that has ended.
	ErrState = errs.ErrState
	// ErrInternal marks a bug, or a panic in the caller's source.
	ErrInternal = errs.ErrInternal
)
