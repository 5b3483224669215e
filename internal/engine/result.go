package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Result is an array.RecordReader of valid records, which are sealed unless they share borrowed memory. It keeps its
// snapshot, and needs no session.
//
// This file holds its life cycle. The rows leave by one of two exits, which is chosen before the query starts:
// as Arrow records for a client (records.go), or as a column.Stream for a file (stream.go).
type Result struct {
	Affected int64 // rows changed, or -1 for a query

	fields   []column.Field
	facts    column.Facts
	schema   *arrow.Schema
	mode     column.StringMode
	asStream bool
	config   exec.Config
	refs     atomic.Int64
	ctx      context.Context
	cancel   context.CancelFunc
	endCall  func() // says that the call which made the result no longer heeds its context

	mu       sync.Mutex
	nextPlan func() (plan.Node, error) // gives nil after the last; is nil once the result has ended
	unpin    func()
	loans    *loans               // nil once released
	reserved int64                // of config.Memory
	running  *exec.Stream[output] // the current plan
	ready    []output             // read from running, and not yet handed out
	rows     int64                // handed out
	err      error

	// Of the exit to a client.
	converter *recordConverter    // for the batches that the workers could not convert yet
	records   []arrow.RecordBatch // of the current batch, and not yet handed out
	record    arrow.RecordBatch
}

// output is a batch, and what a worker has done to it for the exit.
type output struct {
	batch   *column.Batch
	records []arrow.RecordBatch // for a client; nil if the batch is not converted yet
	inRange bool                // for a stream: the batch is known to pass the seam checks
}

var noColumns = arrow.NewSchema(nil, nil)

// counted returns the result of a statement that gives no rows.
func counted(affected int64) *Result {
	r := &Result{Affected: affected, schema: noColumns, cancel: func() {}, endCall: func() {}}
	r.refs.Store(1)
	return r
}

// result returns the rows of the optimised plans that nextPlan gives, one after another.
func (sc *scope) result(ctx context.Context, fields []column.Field, nextPlan func() (plan.Node, error)) *Result {
	r := counted(-1)
	r.fields = fields
	r.mode = stringModes[sc.Strings]
	r.schema = column.ArrowSchema(fields, r.mode)
	r.config = sc.config()
	r.nextPlan = nextPlan
	r.ctx, r.cancel = context.WithCancel(ctx)
	sc.txn.main.Retain()
	r.unpin = sc.txn.main.Release
	sc.loans.Retain()
	r.loans = sc.loans
	return r
}

// started waits for the first batch, so that most errors come from the call that ran the query.
func (r *Result) started() (*Result, error) {
	if err := r.fill(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// fill waits until a batch is ready, or the result has ended.
func (r *Result) fill() (err error) {
	defer errs.Recover(&err)
	for len(r.ready) == 0 && r.nextPlan != nil {
		if r.running == nil {
			err = r.startNextPlan()
		} else {
			err = r.readBatch()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// startNextPlan ends the result after the last plan.
func (r *Result) startNextPlan() error {
	root, err := r.nextPlan()
	switch {
	case err != nil:
		return err
	case root == nil:
		r.end()
		return nil
	case r.asStream:
		r.runForStream(root)
		return nil
	}
	return r.runForClient(root)
}

func (r *Result) readBatch() error {
	next, err := r.running.Next()
	if err != nil {
		return err
	}
	if next.batch != nil {
		r.ready = append(r.ready, next)
		return nil
	}
	r.running = nil
	if r.rows == 0 && column.AnyCategories(r.fields) { // only a record can carry an ENUM's list
		r.ready = append(r.ready, output{batch: column.EmptyBatch(r.fields), inRange: true})
	}
	return nil
}

// nextOutput returns an output without a batch after the last.
func (r *Result) nextOutput() (output, error) {
	if err := r.fill(); err != nil || len(r.ready) == 0 {
		return output{}, err
	}
	next := r.ready[0]
	r.ready[0] = output{}
	r.ready = r.ready[1:]
	return next, nil
}

// end stops the query, and gives back all that it holds.
func (r *Result) end() {
	if r.nextPlan == nil {
		return
	}
	r.cancel()
	if r.running != nil {
		r.running.Close()
	}
	r.unpin()
	r.config.Memory.Release(r.reserved)
	r.nextPlan = nil
	r.unpin = nil
	r.running = nil
	r.ready = nil
	r.converter = nil
	r.records = nil
	if !r.asStream { // the batches of a stream hold no loans themselves, and are in use until it is closed
		r.releaseLoans()
	}
}

func (r *Result) releaseLoans() {
	if r.loans != nil {
		r.loans.Release()
		r.loans = nil
	}
}

func (r *Result) releaseRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
}

// Next implements array.RecordReader.
func (r *Result) Next() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseRecord()
	if r.nextPlan == nil {
		return false
	}
	r.record, r.err = r.nextRecord()
	if r.record == nil {
		r.end()
	}
	return r.record != nil
}

// Drain reads and releases the result. It returns the rows changed or, for a query, given.
func (r *Result) Drain() (int64, error) {
	defer r.Release()
	for r.Next() {
	}
	return max(r.Affected, r.rows), r.err
}

// Schema implements array.RecordReader.
func (r *Result) Schema() *arrow.Schema { return r.schema }

// RecordBatch implements array.RecordReader.
func (r *Result) RecordBatch() arrow.RecordBatch {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

// Record implements array.RecordReader.
func (r *Result) Record() arrow.RecordBatch { return r.RecordBatch() }

// Err implements array.RecordReader.
func (r *Result) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Retain implements array.RecordReader.
func (r *Result) Retain() { r.refs.Add(1) }

// Release implements array.RecordReader.
func (r *Result) Release() {
	if r.refs.Add(-1) == 0 {
		r.Close()
	}
}

// Close stops the query, however many references there are. Any goroutine may call it.
func (r *Result) Close() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseRecord()
	if r.nextPlan != nil {
		r.err = errs.New(errs.State, "the result was released before its end")
	}
	r.end()
	r.releaseLoans()
	r.endCall()
}

// Abandon is Close for a result that its client dropped without releasing it. The client may still be reading the
// last record, so that is not released.
func (r *Result) Abandon() {
	r.cancel()
	r.mu.Lock()
	r.record = nil
	r.mu.Unlock()
	r.Close()
}
