package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// beginScan gives a session of the pool, in the transaction in which a scan is to read.
type beginScan func(ctx context.Context) (*Session, error)

// describe calls f in a read-only transaction, and again if a table is rewritten just then.
func (c *catalog) describe(ctx context.Context, f func(*Session) error) (err error) {
	for range snapshotAttempts {
		err = c.pool.read(ctx, f)
		if !errors.Is(err, ErrStaleSnapshot) {
			break
		}
	}
	return err
}

// table opens a table or a view, or returns nil.
func (c *catalog) table(ctx context.Context, written attach.Name, begin beginScan) (table *attach.Table, err error) {
	err = c.describe(ctx, func(s *Session) error {
		name, exists, err := s.find(ctx, written)
		if !exists || err != nil {
			return err
		}
		q, err := s.prepareTable(ctx, qualified(name))
		if err != nil {
			return err
		}
		from := selector{
			table:   qualified(name),
			columns: q.columns,
			isUTF8:  s.conn.ParameterStatus("server_encoding") == "UTF8",
			clamps:  s.options.ClampInfinity,
		}
		read := func(ctx context.Context, wanted remote.Selection) (remote.Rows, error) {
			sql, columns := from.sql(wanted)
			return c.read(ctx, begin, sql, columns)
		}
		table = &attach.Table{Name: name, Source: &remote.Table{Columns: q.fields(), Pushdown: c.pushdown, Read: read}}
		return nil
	})
	return table, err
}

// prepareTable describes those columns of a table that the role may read.
func (s *Session) prepareTable(ctx context.Context, table string) (*query, error) {
	names, err := s.fetchColumn(ctx, `
		SELECT attname FROM pg_catalog.pg_attribute
		WHERE attrelid = $1::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped
			AND pg_catalog.has_column_privilege(attrelid, attnum, 'SELECT')
		ORDER BY attnum`, table)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errs.New(errs.Denied, "table %s has no column that the role may read", table)
	}
	return s.prepare(ctx, "SELECT "+quoteNames(names)+" FROM "+table)
}

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = sqltext.Name(name)
	}
	return strings.Join(quoted, ", ")
}

// query opens a user's query. It runs as it is written, so nothing is pushed into it.
func (c *catalog) query(ctx context.Context, sql string, begin beginScan) (source.Source, error) {
	var q *query
	err := c.describe(ctx, func(s *Session) (err error) {
		q, err = s.prepare(ctx, sql)
		return err
	})
	if err != nil {
		return nil, err
	}
	read := func(ctx context.Context, _ remote.Selection) (remote.Rows, error) {
		return c.read(ctx, begin, sql, q.columns)
	}
	return &remote.Table{Columns: q.fields(), Read: read}, nil
}

// read starts a query whose columns were described earlier. If there are none, only its rows count.
func (c *catalog) read(ctx context.Context, begin beginScan, sql string, columns []resultColumn) (remote.Rows, error) {
	s, err := begin(ctx)
	if err != nil {
		return nil, err
	}
	w := cmp.Or(c.watchdog, &watchdog{})
	ctx, release := c.watch(ctx, s, w)
	rows, err := s.queryAs(ctx, sql, columns, w)
	if err != nil {
		release()
		return nil, err
	}
	return pooledRows{Rows: rows, release: release}, nil
}

// queryAs is Query with the codecs on whose types a statement was planned. Those depend on more than the server's
// types: an enum may have gained a label since, and a geometry's SRID goes by the first row.
func (s *Session) queryAs(ctx context.Context, sql string, columns []resultColumn, w *watchdog) (*Rows, error) {
	q, err := s.prepare(ctx, sql)
	if errors.Is(err, ErrStaleSnapshot) {
		return nil, fmt.Errorf("%w: run the statement again", err)
	}
	if err != nil {
		return nil, err
	}
	if len(columns) > 0 {
		if !slices.EqualFunc(q.columns, columns, func(a, b resultColumn) bool { return a.id == b.id }) {
			return nil, errs.New(errs.Conflict, "the columns of %s have just changed: run the statement again",
				columns[0].origin)
		}
		q.columns = columns
	}
	return s.start(ctx, q, w)
}

// pooledRows gives its session back when it is closed.
type pooledRows struct {
	*Rows
	release func()
}

func (r pooledRows) Close() {
	r.Rows.Close()
	r.release()
}
