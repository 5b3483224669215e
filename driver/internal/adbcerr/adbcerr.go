// Package adbcerr gives errors their ADBC status and SQLSTATE, for the driver, its C ABI and database/sql.
package adbcerr

import (
	"context"
	"errors"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
)

type status struct {
	code     adbc.Status
	sqlState string
}

var statusOfKind = map[errs.Kind]status{
	errs.Internal:    {adbc.StatusInternal, "XX000"},
	errs.Syntax:      {adbc.StatusInvalidArgument, "42601"},
	errs.Invalid:     {adbc.StatusInvalidArgument, "42000"},
	errs.NotFound:    {adbc.StatusNotFound, "42S02"},
	errs.Exists:      {adbc.StatusAlreadyExists, "42S01"},
	errs.Data:        {adbc.StatusInvalidData, "22000"},
	errs.Constraint:  {adbc.StatusIntegrity, "23000"},
	errs.IO:          {adbc.StatusIO, "58030"},
	errs.Unsupported: {adbc.StatusNotImplemented, "0A000"},
	errs.Cancelled:   {adbc.StatusCancelled, "HY008"},
	errs.Conflict:    {adbc.StatusInvalidState, "40001"},
	errs.State:       {adbc.StatusInvalidState, "HY010"},
	errs.Memory:      {adbc.StatusIO, "53200"},
	errs.Denied:      {adbc.StatusUnauthorized, "42501"},
}

// statusOf looks first for the outcomes of an export that changed its destination, or may have. A client must not
// take those for a cancellation, or for any other failure that is safe to repeat.
func statusOf(err error) status {
	switch {
	case errors.Is(err, bridge.ErrPublished):
		return status{adbc.StatusIO, "58PUB"} // our own: standard SQL has no state for this
	case errors.Is(err, bridge.ErrUncertain):
		return status{adbc.StatusIO, "40003"} // SQL's "statement completion unknown"
	case errors.Is(err, context.DeadlineExceeded):
		return status{adbc.StatusTimeout, "HYT00"}
	}
	return statusOfKind[errs.KindOf(err)]
}

// Describe returns what an ADBC client is told of err. sql is the text that its position points into, or "".
func Describe(err error, sql string) adbc.Error {
	s := statusOf(err)
	message := secret.HideURLs(err.Error())
	if s.code == adbc.StatusCancelled {
		// Any step may be the first to notice a cancellation, and a reader of an Arrow stream gets no status.
		message = "the operation was cancelled: " + message
	}
	return adbc.Error{
		Msg:      message + excerpt(sql, errs.Position(err)),
		Code:     s.code,
		SqlState: [5]byte([]byte(s.sqlState)),
	}
}

// withCause is an adbc.Error together with its cause, for which that type has no place.
type withCause struct {
	described adbc.Error
	cause     error
}

func (e *withCause) Error() string { return e.described.Error() }

// Unwrap puts the description first, since the cause may hold the adbc.Error of another driver.
func (e *withCause) Unwrap() []error { return []error{e.described, e.cause} }

// Wrap returns an error in which errors.As finds Describe's adbc.Error, and errors.Is finds err and its kind.
// It returns nil for nil.
func Wrap(err error, sql string) error {
	if err == nil {
		return nil
	}
	// One that lies deeper in the chain came from a source, so it is described again for this call.
	if _, wrapped := err.(*withCause); wrapped { //nolint:errorlint // see above
		return err
	}
	return &withCause{described: Describe(err, sql), cause: errs.Default(errs.Internal, err)}
}

// New is errs.New, wrapped.
func New(kind errs.Kind, format string, args ...any) error {
	return Wrap(errs.New(kind, format, args...), "")
}

// Finish is deferred by every entry point of the driver. It wraps the error, or the panic, of the call.
func Finish(err *error, sql string) {
	if value := recover(); value != nil {
		*err = errs.FromPanic(value)
	}
	*err = Wrap(*err, sql)
}
