package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
)

var (
	// ErrReadOnly is in the error for SQL that would change the database.
	ErrReadOnly = errors.New("the PostgreSQL session is read-only")
	// ErrStaleSnapshot is in the error for a table that the snapshot cannot read. A new snapshot can.
	ErrStaleSnapshot = errors.New("a table was created, renamed, truncated or rewritten after the snapshot was taken")

	errMalformed = errs.New(errs.IO, "PostgreSQL sent data that is not in the binary format of COPY")
)

const readOnlyTransaction = "25006"

// kinds classifies a SQLSTATE, or else its class, which is its first two characters.
var kinds = map[string]errs.Kind{
	"42601": errs.Syntax, "42P01": errs.NotFound, "3F000": errs.NotFound, "3D000": errs.NotFound,
	"42501": errs.Denied, "28": errs.Denied, "42": errs.Invalid, "22": errs.Data, "23": errs.Constraint,
	"0A": errs.Unsupported, "40": errs.Conflict, "42P06": errs.Exists, "42P07": errs.Exists,
	"2B": errs.Constraint,
}

func kindOf(err error) errs.Kind {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		for _, code := range []string{server.Code, fmt.Sprintf("%.2s", server.Code)} {
			if kind, ok := kinds[code]; ok {
				return kind
			}
		}
	}
	return errs.IO
}

// queryError words the failure of a call to pgx, which may be nil.
func queryError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, ours := errors.AsType[*errs.Error](err); ours {
		return err
	}
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return errs.New(errs.IO, "lost the connection to PostgreSQL: %w", err)
	}
	if server.Code == readOnlyTransaction {
		return errs.New(errs.Denied, "%w: %s", ErrReadOnly, server.Message)
	}
	message := fmt.Sprintf("PostgreSQL: %s (SQLSTATE %s)", server.Message, server.Code)
	for _, more := range []string{server.Detail, server.Hint} {
		if more != "" {
			message += "\n" + more
		}
	}
	return errs.New(kindOf(err), "%s", message)
}

// connectError words a failure to connect. It wraps nothing, since pgx's errors hold the password.
func connectError(ctx context.Context, err error, uri string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	kind := kindOf(err)
	if ours, ok := errors.AsType[*errs.Error](err); ok {
		kind = ours.Kind
	}
	reason := withoutRefusedTLS(strings.TrimPrefix(err.Error(), "failed to connect to "))
	return errs.New(kind, "cannot connect to PostgreSQL: %s", secret.Redact(reason, secret.In(uri)))
}

// withoutRefusedTLS takes pgx's list of attempts, which has one to a line. It drops those that found no TLS on a server
// that was then tried without, as with sslmode=prefer, since that is not why the connection failed.
func withoutRefusedTLS(attempts string) string {
	lines := strings.Split(attempts, "\n")
	isSuperseded := func(line string) bool {
		server, refused := strings.CutSuffix(line, "tls error: server refused TLS connection")
		isRetry := func(other string) bool { return other != line && strings.HasPrefix(other, server) }
		return refused && slices.ContainsFunc(lines, isRetry)
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), isSuperseded), "\n")
}

// refusal is a value that its column cannot hold. A decoder returns it, and resultColumn.explain adds the names.
type refusal struct {
	value     string // such as "NaN"
	wayOut    string // any besides a cast to text
	notAsText bool   // a cast to text would not help
}

func (r refusal) Error() string { return r.value }
