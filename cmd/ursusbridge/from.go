package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
)

// source is the query of an export. Nothing runs before its rows are asked for their schema.
type source interface {
	rows() array.RecordReader
	// settle is told how the export ended, and returns how the whole job did.
	settle(exportErr error) error
	Release()
}

// foreignDatabase is what the --from flags say.
type foreignDatabase struct {
	options, statementOptions map[string]string // the first has the URI
}

// openSource returns the SQL as a query on the database that the flags name. Releasing it closes db.
func (a *app) openSource(ctx context.Context, f *exportFlags, db *driver.Database, sql string) (source, error) {
	if f.fromDriver == "" {
		open := func() (adbc.Database, error) { return db, nil }
		q := query{sql: sql, params: a.script.params, open: open, asStream: true}
		return ownSource{q.result(ctx), db}, nil
	}
	if len(a.script.params) > 0 {
		return nil, usagef("--param is for the built-in engine: use --attach to query the other database with it")
	}
	from, err := a.foreignDatabase(f)
	if err != nil {
		return nil, err
	}
	var src source
	if f.fromDriver == builtinPostgres {
		src, err = openPostgres(withMemoryLimit(ctx, memoryLimitOf(db)), from, sql)
	} else {
		src, err = openThroughDriver(ctx, f.fromDriver, from, sql)
	}
	return foreignSource{src, db}, err
}

func (a *app) foreignDatabase(f *exportFlags) (from foreignDatabase, err error) {
	from.options, err = a.options("from-option", f.fromOptions)
	if err != nil {
		return from, err
	}
	if uri := cmp.Or(f.fromURI, from.options[adbc.OptionKeyURI], os.Getenv(uriVariable)); uri != "" {
		from.options[adbc.OptionKeyURI] = uri
		a.secrets = append(a.secrets, secret.In(uri)...)
	}
	from.statementOptions, err = a.options("from-statement-option", f.fromStatement)
	return from, err
}

// ownSource is a query on the built-in database.
type ownSource struct {
	*result
	db *driver.Database
}

func (ownSource) settle(exportErr error) error { return exportErr }

func (s ownSource) Release() {
	s.result.Release()
	if closedByQuery := s.done != nil; !closedByQuery {
		s.db.Close()
	}
}

// foreignSource is a query on another database. The built-in one only serves the destination.
type foreignSource struct {
	source
	db *driver.Database
}

func (s foreignSource) Release() {
	s.source.Release()
	s.db.Close()
}

// driverSource is a query through an ADBC driver, in a transaction that may change its database.
type driverSource struct{ *result }

func openThroughDriver(ctx context.Context, name string, from foreignDatabase, sql string) (source, error) {
	if err := checkKeepsTransaction(sql); err != nil {
		return nil, err
	}
	open := func() (adbc.Database, error) { return openForeign(name, from.options) }
	q := query{sql: sql, open: open, options: from.statementOptions, foreign: true}
	return driverSource{q.result(ctx)}, nil
}

// settle commits in the other database if the export succeeded. After any failure its changes are left to be
// rolled back, even if the data is in place: that data may not have reached the disk.
func (s driverSource) settle(exportErr error) error {
	if errors.Is(exportErr, bridge.ErrPublished) {
		return fmt.Errorf("%w; what the SQL changed in the source is not committed", exportErr)
	}
	if exportErr != nil {
		return exportErr
	}
	if err := s.commit(); err != nil {
		return fmt.Errorf("%w, but the source did not confirm the commit of what the SQL changed: %w",
			bridge.ErrPublished, err)
	}
	return nil
}
