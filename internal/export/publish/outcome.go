package publish

import (
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// ErrUncertain marks a failure of the very step that publishes, where the store would not say whether it happened.
var ErrUncertain = errors.New("it is not known whether the new data was published")

// uncertain keeps only the text of its cause, so that a cancellation inside it does not read as "nothing happened".
func uncertain(dest string, cause error) error {
	return errs.New(errs.IO, "%w: %s holds the old data or the new, so look before you repeat the export: %s",
		ErrUncertain, dest, cause.Error())
}

// journalUnchanged marks a failure to write the journal after which it is known to be as it was.
type journalUnchanged struct{ error }

func (e journalUnchanged) Unwrap() error { return e.error }
