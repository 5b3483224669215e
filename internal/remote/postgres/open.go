package postgres

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// snapshotAttempts is how many snapshots a query tries while its tables are being rewritten.
const snapshotAttempts = 5

// Open returns the rows of one query, on a session that closes with them. It connects only when it is first asked for
// its fields or its rows, so that an export can look at its destination before that.
func Open(ctx context.Context, uri, sql string, options Options) column.Stream {
	return &singleQuery{ctx: ctx, uri: uri, sql: sql, options: options}
}

type singleQuery struct {
	ctx      context.Context
	uri, sql string
	options  Options

	session *Session
	rows    *Rows
	err     error
}

func (q *singleQuery) start() (err error) {
	q.session, err = Connect(q.ctx, q.uri, q.options)
	if err != nil {
		return err
	}
	for range snapshotAttempts {
		if err := q.session.Begin(q.ctx); err != nil {
			return err
		}
		q.rows, err = q.session.Query(q.ctx, q.sql)
		if !errors.Is(err, ErrStaleSnapshot) {
			break
		}
	}
	return err
}

func (q *singleQuery) Fields() ([]column.Field, error) {
	if q.rows == nil && q.err == nil {
		q.err = q.start()
	}
	if q.err != nil {
		return nil, q.err
	}
	return q.rows.Fields()
}

func (q *singleQuery) Facts() column.Facts { return column.Facts{} }

func (q *singleQuery) Next() (*column.Batch, error) {
	if _, err := q.Fields(); err != nil {
		return nil, err
	}
	return q.rows.Next()
}

func (q *singleQuery) Close() {
	if q.rows != nil {
		q.rows.Close()
	}
	if q.session != nil {
		q.session.Close()
	}
}
