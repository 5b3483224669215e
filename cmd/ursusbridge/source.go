package main

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/errs"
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
	ctx      context.Context
	cancel   context.CancelFunc
	records  chan arrow.RecordBatch
	released chan struct{}
	done     chan struct{}
	current  arrow.RecordBatch
	err      error

	// The producer's, until it has said that it is ready, or has closed records.
	schema   *arrow.Schema
	affected int64
	failure  error
}

// run starts the query, and returns once its columns are known. The caller must release the result once.
func (q query) run(ctx context.Context) (*result, error) {
	r := &result{records: make(chan arrow.RecordBatch, 1), released: make(chan struct{}), done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	ready := make(chan error, 2)
	go func() {
		var err error
		defer close(r.done)
		defer func() { ready <- err }()
		defer errs.Recover(&err)
		err = q.execute(r.ctx, func(reader array.RecordReader, affected int64) {
			r.schema, r.affected = reader.Schema(), affected
			ready <- nil
			r.produce(reader)
			<-r.released // a C driver's records must not outlive it
		})
	}()
	var err error
	select {
	case err = <-ready:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		r.Release()
		return nil, plain(err)
	}
	return r, nil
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
	consume(reader, affected)
	return nil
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

func (r *result) Schema() *arrow.Schema          { return r.schema }
func (r *result) RecordBatch() arrow.RecordBatch { return r.current }
func (r *result) Record() arrow.RecordBatch      { return r.current }
func (r *result) Err() error                     { return r.err }
func (r *result) Retain()                        {}

func (r *result) Next() (ok bool) {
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
	r.cancel()
	close(r.released)
	select {
	case <-r.done:
	case <-time.After(2 * time.Second):
	}
}
