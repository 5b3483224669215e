package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

const (
	// builtinPostgres is the --from-driver that needs no library, and adbcPostgres is the one that pip installs.
	builtinPostgres = "postgresql"
	adbcPostgres    = "adbc_driver_postgresql"
)

// postgresQuery is a query on PostgreSQL. Its session is read-only, so an export has nothing to commit there.
type postgresQuery struct{ *column.StreamReader }

func openPostgres(ctx context.Context, from foreignDatabase, sql string) (source, error) {
	options := postgres.Options{ClampAdvice: "--from-option infinity=clamp"}
	for key, value := range from.options {
		if key == adbc.OptionKeyURI {
			continue
		}
		if err := options.Set(key, value); err != nil {
			return nil, usagef("--from-option: %w", err)
		}
	}
	for key := range from.statementOptions {
		// The ADBC driver's options only tune how it fetches, so a job that has them gets the same rows here.
		if !strings.HasPrefix(key, "adbc.postgresql.") {
			return nil, usagef("--from-statement-option: PostgreSQL has no option %q", key)
		}
		notice.Receiver(ctx)(key + " has no effect on the built-in PostgreSQL client")
	}
	stream := postgres.Open(ctx, from.options[adbc.OptionKeyURI], sql, options)
	return postgresQuery{&column.StreamReader{Stream: stream}}, nil
}

func (s postgresQuery) rows() array.RecordReader { return s.StreamReader }

func (s postgresQuery) settle(exportErr error) error {
	if errors.Is(exportErr, postgres.ErrReadOnly) {
		return fmt.Errorf("%w; to move rows out of a table, use --from-driver %s", exportErr, adbcPostgres)
	}
	return exportErr
}
