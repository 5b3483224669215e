package main

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// query is SQL for any ADBC database.
type query struct {
	sql       string
	open      func() (adbc.Database, error)
	options   map[string]string // of the statement
	anyLayout bool              // the consumer takes the engine's dictionaries and views
}

// result is a query's records. The driver runs on a goroutine of its own, so that it works while the consumer
// does, and so that Ctrl-C is not held up by a call that cannot be cancelled.
type result struct {
	query    query
	ctx      context.Context
	cancel   context.CancelFunc
	records  chan arrow.RecordBatch
	released chan struct{}
	done     chan struct{}
	schema   *arrow.Schema
	current  arrow.RecordBatch
	err      error

	// The producer's, until it has said that it is ready, or has closed records.
	affected int64
	failure  error
}

// result returns the query's stream, which the caller must release once. Nothing runs before it is asked for its
// schema, so an export can look at its destination first.
func (q query) result(ctx context.Context) *result {
	r := &result{query: q, records: make(chan arrow.RecordBatch, 1), released: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Schema starts the query. It is nil if that fails.
func (r *result) Schema() *arrow.Schema {
	if r.done != nil {
		return r.schema
	}
	r.done = make(chan struct{})
	ready, failed := make(chan *arrow.Schema, 1), make(chan error, 1)
	go func() {
		var err error
		defer close(r.done)
		defer func() { failed <- err }()
		defer errs.Recover(&err)
		err = r.query.execute(r.ctx, func(reader array.RecordReader, affected int64) {
			r.affected = affected
			ready <- reader.Schema()
			r.produce(reader)
			<-r.released // a C driver's records must not outlive it
		})
	}()
	select {
	case r.schema = <-ready:
	case err := <-failed:
		r.err = plain(err)
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
	}
	return r.schema
}

func (q query) execute(ctx context.Context, consume func(array.RecordReader, int64)) error {
	db, err := q.open()
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	stmt, err := conn.NewStatement()
	if err != nil {
		return err
	}
	defer stmt.Close()
	for key, value := range q.options {
		if err := stmt.SetOption(key, value); err != nil {
			return err
		}
	}
	if err := stmt.SetSqlQuery(q.sql); err != nil {
		return err
	}
	reader, affected, err := stmt.ExecuteQuery(ctx)
	if err != nil {
		return err
	}
	defer reader.Release()
	if engine, ok := reader.(interface{ AnyLayout() }); ok && q.anyLayout {
		engine.AnyLayout()
	}
	if _, ours := db.(*driver.Database); ours && reader.Schema().NumFields() == 0 && rollsBack(ctx, conn) {
		return errors.New("the SQL ends inside a transaction, so its changes are rolled back: add COMMIT")
	}
	consume(reader, affected)
	return nil
}

// rollsBack ends the transaction that BEGIN left open, and reports whether there was one.
func rollsBack(ctx context.Context, conn adbc.Connection) bool {
	stmt, err := conn.NewStatement()
	if err != nil {
		return false
	}
	defer stmt.Close()
	if err = stmt.SetSqlQuery("ROLLBACK"); err == nil {
		_, err = stmt.ExecuteUpdate(ctx)
	}
	return err == nil
}

// plain drops the status that an adbc.Error puts in front of its message.
func plain(err error) error {
	if e, ok := errors.AsType[adbc.Error](err); ok {
		return errors.New(e.Msg)
	}
	return err
}

func (r *result) produce(reader array.RecordReader) {
	defer close(r.records)
	defer errs.Recover(&r.failure)
	for reader.Next() {
		rec := reader.RecordBatch()
		rec.Retain()
		select {
		case r.records <- rec:
		case <-r.ctx.Done():
			rec.Release()
			r.failure = r.ctx.Err()
			return
		}
	}
	r.failure = plain(reader.Err())
}

func (r *result) RecordBatch() arrow.RecordBatch { return r.current }
func (r *result) Record() arrow.RecordBatch      { return r.current }
func (r *result) Err() error                     { return r.err }
func (r *result) Retain()                        {}

func (r *result) Next() (ok bool) {
	if r.Schema() == nil {
		return false
	}
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
	select {
	case r.current, ok = <-r.records:
		if !ok {
			r.err = r.failure
		}
	case <-r.ctx.Done():
		r.err = r.ctx.Err()
	}
	return ok
}

// Release gives the driver a moment to close. One that is stuck is left to the end of the process.
func (r *result) Release() {
	if r.cancel(); r.done == nil {
		return
	}
	close(r.released)
	select {
	case <-r.done:
	case <-time.After(2 * time.Second):
	}
}
