package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Result is an array.RecordReader of sealed records. It keeps its snapshot, and needs no session.
type Result struct {
	Affected int64 // rows changed, or -1 for a query

	fields    []column.Field
	schema    *arrow.Schema
	mode      column.StringMode
	config    exec.Config
	anyLayout atomic.Bool
	refs      atomic.Int64
	ctx       context.Context
	cancel    context.CancelFunc

	mu       sync.Mutex
	nextPlan func() (plan.Node, error) // gives nil after the last; is nil once the result has ended
	unpin    func()
	reserved int64 // of config.Memory
	root     plan.Node
	run      *conversions // of root
	stream   *exec.Stream[exported]
	ahead    []exported // read from stream, and not yet handed out
	ready    exported
	late     recordMaker // for batches that a worker could not convert, or converted before AnyLayout was called
	record   arrow.RecordBatch
	rows     int64
	err      error
}

var noColumns = arrow.NewSchema(nil, nil)

// counted returns the result of a statement that gives no rows.
func counted(affected int64) *Result {
	r := &Result{Affected: affected, schema: noColumns, cancel: func() {}}
	r.refs.Store(1)
	return r
}

// result returns the rows of the optimised plans that nextPlan gives, one after another.
func (sc *scope) result(ctx context.Context, fields []column.Field, nextPlan func() (plan.Node, error)) *Result {
	r, mode := counted(-1), stringModes[sc.Strings]
	r.fields, r.schema, r.mode, r.config = fields, column.ArrowSchema(fields, mode), mode, sc.config()
	sc.txn.main.Retain()
	r.unpin, r.nextPlan = sc.txn.main.Release, nextPlan
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// AnyLayout lets the records from here on keep their dictionaries and views, whatever the schema says.
func (r *Result) AnyLayout() { r.anyLayout.Store(true) }

// plan moves on to the next plan if none is current, and ends the result after the last.
func (r *Result) plan() (err error) {
	defer errs.Recover(&err)
	if r.root == nil && r.nextPlan != nil {
		if r.root, err = r.nextPlan(); r.root == nil {
			r.end()
		}
	}
	return err
}

// fill waits until a record is ready, or the result has ended.
func (r *Result) fill() (err error) {
	defer errs.Recover(&err)
	for len(r.ready.records) == 0 {
		if err := r.plan(); err != nil || r.root == nil {
			return err
		}
		if r.stream == nil {
			if err := r.start(); err != nil {
				return err
			}
		}
		if r.ready, err = r.nextBatch(); err != nil {
			return err
		}
		if r.ready.batch == nil {
			r.root, r.stream = nil, nil
			if r.rows > 0 || !column.AnyCategories(r.fields) {
				continue
			}
			r.ready.batch = noRows(r.fields) // only a record can carry an ENUM's list
		}
		if err := r.convertReady(); err != nil {
			return err
		}
	}
	return nil
}

func noRows(fields []column.Field) *column.Batch {
	none := &column.Batch{}
	for _, f := range fields {
		none.Cols = append(none.Cols, column.Nulls(f.Type, 0))
	}
	return none
}

// start runs the current plan.
func (r *Result) start() error {
	r.config.Offsets = r.mode != column.ViewStrings && !r.anyLayout.Load() && bareFileScan(r.root)
	run := newConversions(r.fields, &r.anyLayout)
	usage := column.NewUsage(r.fields)
	forClient := conversion{fields: r.fields, mode: r.mode, shareBlocks: wholeFileScan(r.root)}
	settled := usage.AllUsed() || r.anyLayout.Load()
	if settled {
		run.forClient.Store(&forClient)
	}
	r.run = run
	r.stream = exec.RunMapped(r.ctx, r.root, r.config, run.newWorker)
	if settled {
		return nil
	}
	if err := r.readAhead(usage); err != nil {
		return err
	}
	forClient.fields = usage.Fields()
	run.forClient.Store(&forClient)
	return nil
}

// maxAheadBytes bounds the batches that wait while a result finds out which categories it holds.
const maxAheadBytes = 64 << 20

// readAhead looks for the listed categories in the first batches. A client that joins records takes the order of
// the categories from the first, which therefore names all that are found here. Any other comes with its rows.
func (r *Result) readAhead(usage *column.Usage) error {
	room := min(maxAheadBytes, r.config.Memory.Limit()/8)
	for room > 0 && !usage.AllUsed() {
		next, err := r.stream.Next()
		if err != nil || next.batch == nil {
			return err
		}
		usage.Add(next.batch)
		r.ahead = append(r.ahead, next)
		room -= next.batch.Size()
	}
	return nil
}

func (r *Result) nextBatch() (exported, error) {
	if len(r.ahead) == 0 {
		return r.stream.Next()
	}
	next := r.ahead[0]
	r.ahead[0] = exported{}
	r.ahead = r.ahead[1:]
	return next, nil
}

// convertReady converts the next batch unless a worker has, and in the way that is wanted now.
// How far the workers had got must not show in a file's bytes.
func (r *Result) convertReady() (err error) {
	if wanted := r.run.current(); r.ready.batch != nil && r.ready.by != wanted {
		r.ready, err = r.late.convert(r.ready.batch, wanted)
	}
	return err
}

// started waits for the first record, so that most errors come from the call that ran the query. A bare scan
// of files is only planned: how it had best decode strings depends on whether AnyLayout is called.
func (r *Result) started() (*Result, error) {
	err := r.plan()
	if err == nil && !bareFileScan(r.root) {
		err = r.fill()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func bareFileScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		_, stored := n.Source.(catalog.Table)
		_, registered := n.Source.(*streamSource)
		return n.Filter == nil && !stored && !registered
	case *plan.Limit:
		return bareFileScan(n.Input)
	case *plan.Project:
		computed := func(item plan.Binding) bool { return len(item.Expr.Inputs()) > 0 }
		return !slices.ContainsFunc(n.Items, computed) && bareFileScan(n.Input)
	}
	return false
}

// wholeFileScan reports whether a result holds all the values of the pages that it is read from.
func wholeFileScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Limit < 0 && bareFileScan(n)
	case *plan.Project:
		return bareFileScan(n) && wholeFileScan(n.Input)
	}
	return false
}

func (r *Result) end() {
	if r.nextPlan == nil {
		return
	}
	r.cancel()
	if r.stream != nil {
		r.stream.Close()
	}
	r.unpin()
	r.config.Memory.Release(r.reserved)
	r.nextPlan, r.unpin, r.root, r.stream, r.ready = nil, nil, nil, nil, exported{}
	r.ahead = nil
}

// Next implements array.RecordReader.
func (r *Result) Next() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.record = nil; r.nextPlan == nil {
		return false
	}
	if r.record, r.err = r.next(); r.record == nil {
		r.end()
	}
	return r.record != nil
}

func (r *Result) next() (rec arrow.RecordBatch, err error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	if err := r.fill(); err != nil || len(r.ready.records) == 0 {
		return nil, err
	}
	if err := r.convertReady(); err != nil {
		return nil, err
	}
	rec, r.ready = r.ready.records[0], exported{records: r.ready.records[1:]}
	if err := seams.Check(rec, r.rows); err != nil {
		return nil, err
	}
	r.rows += rec.NumRows()
	return arrowbuf.Seal(rec), nil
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
	if r.record = nil; r.nextPlan != nil {
		r.err = errs.New(errs.State, "the result was released before its end")
	}
	r.end()
}
