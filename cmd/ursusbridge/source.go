package main

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote/foreign"
)

// query is SQL for any ADBC database.
type query struct {
	sql      string
	params   params
	open     func() (adbc.Database, error)
	conn     adbc.Connection   // in place of open, a connection that outlives the query, as does its transaction
	options  map[string]string // of the statement
	asStream bool              // the database is ours, and the consumer takes its vectors
	foreign  bool              // the database is another, reached through the driver manager
}

// result is a query's records. The driver runs on a goroutine of its own, so that it works while the consumer
// does, and so that Ctrl-C is not held up by a call that cannot be cancelled.
type result struct {
	query     query
	job       context.Context // ends with a signal or a timeout, and ctx also with Release
	pace      detach.Pace     // of another database
	ctx       context.Context
	cancel    context.CancelFunc
	records   chan arrow.RecordBatch
	batches   chan *column.Batch // in place of records, with asStream
	published chan bool          // true commits in the source, and closing it rolls back
	done      chan struct{}      // nil until the producer starts, and closed when it ends
	schema    *arrow.Schema
	current   arrow.RecordBatch
	err       error

	// The producer writes these. The consumer may read each only after the event that its comment names.
	affected  int64          // the schema has been sent
	fields    []column.Field // the schema has been sent; only with asStream
	facts     column.Facts   // the schema has been sent; only with asStream
	streamErr error          // records is closed
	runErr    error          // done is closed
}

// result returns the query's stream, which the caller must release once. Nothing runs before it is asked for its
// schema, so an export can look at its destination first.
func (q query) result(ctx context.Context) *result {
	r := &result{query: q, job: ctx, records: make(chan arrow.RecordBatch, 1), published: make(chan bool, 1)}
	r.batches = make(chan *column.Batch, 1)
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// Schema starts the query. It is nil if that fails.
func (r *result) Schema() *arrow.Schema {
	if r.done != nil {
		return r.schema
	}
	r.done = make(chan struct{})
	ready := make(chan *arrow.Schema, 1)
	go func() {
		defer close(r.done)
		defer errs.Recover(&r.runErr)
		r.runErr = withoutStatus(r.run(ready))
	}()
	// Our own engine stops promptly, and only its answer says whether a change was made before the cancellation.
	var abandon <-chan struct{}
	if r.query.foreign {
		abandon = r.ctx.Done()
	}
	select {
	case r.schema = <-ready:
	case <-r.done:
		r.err = r.runErr
		if len(ready) > 0 { // A query on a borrowed connection may have run to its end by now.
			r.schema = <-ready
		}
	case <-abandon:
		r.err = r.ctx.Err()
	}
	return r.schema
}

// run is the producer. It has the database open from the start of the query until the consumer is finished.
func (r *result) run(ready chan<- *arrow.Schema) error {
	consume := func(reader array.RecordReader, affected int64) {
		r.affected = affected
		if stream, ok := reader.(*column.StreamReader); ok {
			r.fields, r.streamErr = stream.Stream.Fields()
			r.facts = stream.Stream.Facts()
		}
		ready <- reader.Schema()
		r.produce(reader)
	}
	if r.query.conn != nil {
		return r.query.execute(r.ctx, r.query.conn, consume)
	}
	db, err := r.query.open()
	if err != nil {
		return err
	}
	defer db.Close()
	start := time.Now()
	conn, err := db.Open(r.ctx)
	if err != nil {
		return err
	}
	r.pace.Answered(time.Since(start))
	defer conn.Close()
	var txn foreign.Transaction
	if r.query.foreign {
		txn, err = beginInSource(conn, r.query.sql)
		if err != nil {
			return err
		}
	}
	defer txn.Rollback()
	if err := r.query.execute(r.ctx, conn, consume); err != nil {
		return err
	}
	// Waiting also keeps a C driver loaded for as long as its records are in use.
	if published := <-r.published; published {
		return txn.Commit()
	}
	return nil
}

// execute runs the query, and passes consume its records and the number of rows affected.
func (q query) execute(ctx context.Context, conn adbc.Connection, consume func(array.RecordReader, int64)) error {
	if q.foreign {
		statement := foreign.Statement{SQL: q.sql, Options: q.options}
		return statement.Query(ctx, conn, func(reader array.RecordReader) error {
			consume(reader, -1)
			return nil
		})
	}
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
	if err := q.params.bind(ctx, stmt, q.sql); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	reader, affected, err := q.start(ctx, stmt)
	if err != nil {
		return err
	}
	defer reader.Release()
	if reader.Schema().NumFields() == 0 && q.conn == nil && rollsBack(ctx, conn) {
		return errOpenTransaction
	}
	consume(reader, affected)
	return nil
}

var errOpenTransaction = errs.New(errs.State,
	"the SQL ends inside a transaction, so its changes are rolled back: add COMMIT")

// rollsBack ends the transaction that BEGIN left open, and reports whether there was one.
func rollsBack(ctx context.Context, conn adbc.Connection) bool {
	stmt, err := conn.NewStatement()
	if err != nil {
		return false
	}
	defer stmt.Close()
	if err := stmt.SetSqlQuery("ROLLBACK"); err != nil {
		return false
	}
	_, err = stmt.ExecuteUpdate(context.WithoutCancel(ctx))
	return err == nil
}

// produce sends the records to the consumer.
func (r *result) produce(reader array.RecordReader) {
	defer close(r.records)
	defer close(r.batches)
	defer errs.Recover(&r.streamErr)
	if stream, ok := reader.(*column.StreamReader); ok {
		r.streamErr = r.produceBatches(stream.Stream)
		return
	}
	for reader.Next() {
		rec := reader.RecordBatch()
		rec.Retain()
		select {
		case r.records <- rec:
		case <-r.ctx.Done():
			rec.Release()
			r.streamErr = r.ctx.Err()
			return
		}
	}
	r.streamErr = withoutStatus(reader.Err())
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
			r.err = r.streamErr
		}
	case <-r.cancelled():
		r.err = r.ctx.Err()
	}
	return ok
}

// cancelled is ctx.Done, unless the statement has no columns. Such a one has done its work before its schema is known,
// and a late cancellation must not pass for its failure.
func (r *result) cancelled() <-chan struct{} {
	if r.schema.NumFields() == 0 && !r.query.foreign {
		return nil
	}
	return r.ctx.Done()
}

// commit makes the query's changes to another database last. The stream must have been read to its end.
// The rows are published by then, so a signal stops it only if the database does not answer.
func (r *result) commit() error {
	r.published <- true
	patience, cancel := detach.Linger(r.job, commitTime)
	defer cancel()
	select {
	case <-r.done:
		return r.runErr
	case <-patience.Done():
		return errors.New("the job was stopped while it waited")
	}
}

// commitTime is how long a stopped job still waits for the source's commit. Without it, rows that the SQL moves would
// be in both places.
const commitTime = 2 * time.Second

// closeTimeout is how long a driver gets to cancel, roll back and close.
const closeTimeout = 2 * time.Second

// Release cancels the query, and rolls back what is not committed. A driver that is stuck is left to the end of the
// process, which ends its transaction too.
func (r *result) Release() {
	r.cancel()
	if r.done == nil {
		return
	}
	close(r.published)
	var hurried <-chan struct{}
	if r.query.foreign { // A job that is stopped gives the driver only the time to tell its server.
		patience, cancel := detach.Linger(r.job, r.pace.Patience())
		defer cancel()
		hurried = patience.Done()
	}
	select {
	case <-r.done:
	case <-hurried:
	case <-time.After(closeTimeout):
	}
}
