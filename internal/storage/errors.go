package storage

import (
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

var (
	// ErrTaken marks the refusal of a destination that overwriting would replace.
	ErrTaken = errors.New("already exists")
	// ErrPublished marks a failure that came too late to undo: the destination holds the new data.
	ErrPublished = errors.New("the new data is published")
	// ErrUncertain marks a failure of the very step that publishes, where the store would not say whether it happened.
	ErrUncertain = errors.New("it is not known whether the new data was published")
)

// TakenError refuses a destination that exists.
func TakenError(dest string) error { return errs.New(errs.Exists, "%s %w", dest, ErrTaken) }

// IsDirectoryError refuses to write a single file where there is a directory.
func IsDirectoryError(dest string) error {
	return errs.New(errs.Exists,
		"%s already exists and is a directory; to write a dataset there, end its name with /", dest)
}

// IsFileError refuses to write a dataset where there is a file.
func IsFileError(dest string) error {
	return errs.New(errs.Exists, "%s already exists and is a file, but a dataset is a directory", dest)
}

// ReadOnlyError refuses a URL as a destination.
func ReadOnlyError(dest string) error {
	return errs.New(errs.Unsupported, "cannot write to %s: a URL can only be read", Shown(dest))
}

// BusyError refuses a destination that another job holds.
func BusyError(dest string) error {
	return errs.New(errs.Conflict, "another export is writing to %s", dest)
}

// NotRunningError refuses to stage files for a job that does not hold its destination.
func NotRunningError(dest string) error {
	return errs.New(errs.State, "the export to %s has ended, or this process does not see the same files", dest)
}

// PublishedError reports a problem that err caused after the new data was in place. It returns nil if err is nil.
func PublishedError(problem string, err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.IO, "%w, but %s: %w", ErrPublished, problem, err)
}

// UncertainError keeps only the text of its cause, so that a cancellation in it does not read as "nothing happened".
func UncertainError(dest string, cause error) error {
	return errs.New(errs.IO, "%w: %s holds the old data or the new, so look before you repeat the export: %s",
		ErrUncertain, dest, cause.Error())
}

// JournalUnchanged marks a failure to write the journal, after which the journal is known to be as it was.
type JournalUnchanged struct{ Cause error }

func (e JournalUnchanged) Error() string { return e.Cause.Error() }
func (e JournalUnchanged) Unwrap() error { return e.Cause }
