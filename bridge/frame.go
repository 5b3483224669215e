package bridge

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Frame is the Arrow boundary of an *ursus.DataFrame.
type Frame interface {
	ArrowSchema() (*arrow.Schema, error)
	Record() (arrow.RecordBatch, error)
}

// LazyFrame is the Arrow boundary of an *ursus.LazyFrame. L is the lazy frame itself, F its frame and O its option.
// Go infers all three.
type LazyFrame[L any, F Frame, O any] interface {
	Head(n int) L
	Collect(ctx context.Context, opts ...O) (F, error)
	CollectRecords(ctx context.Context, opts ...O) iter.Seq2[arrow.RecordBatch, error]
}

// FromFrame returns a frame as a stream of one record, which shares the frame's buffers.
func FromFrame(frame Frame) (_ array.RecordReader, err error) {
	defer errs.Recover(&err)
	schema, err := frame.ArrowSchema()
	if err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	rec, err := frame.Record()
	if err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	records := make(chan arrow.RecordBatch, 1)
	records <- rec
	close(records)
	return &frameReader{schema: schema, records: records, stop: func() {}}, nil
}

// FromLazyFrame runs a query and streams its records. Releasing the stream, or cancelling ctx, ends the query.
// As in ursus, a record may hold large_utf8 where the schema says utf8; [Export] takes both.
func FromLazyFrame[L LazyFrame[L, F, O], F Frame, O any](
	ctx context.Context, lazy L,
) (_ array.RecordReader, err error) {
	defer errs.Recover(&err)
	// A lazy frame has no Arrow schema of its own, and an empty result has no record to ask.
	head, err := lazy.Head(0).Collect(ctx)
	if err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	schema, err := head.ArrowSchema()
	if err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	records := make(chan arrow.RecordBatch)
	r := &frameReader{schema: schema, records: records, stop: cancel}
	// The query runs on a goroutine, since iter.Pull kills the process when another C thread advances it.
	r.start = func() {
		defer close(records)
		defer errs.Recover(&r.failure)
		r.failure = sendRecords(ctx, lazy.CollectRecords(ctx), records)
	}
	return r, nil
}

// sendRecords passes on a query's records, each with a reference for the receiver.
func sendRecords(ctx context.Context, query iter.Seq2[arrow.RecordBatch, error], to chan<- arrow.RecordBatch) error {
	for rec, err := range query {
		if err != nil {
			return errs.Default(errs.IO, err)
		}
		rec.Retain()
		select {
		case to <- rec:
		case <-ctx.Done():
			rec.Release()
			return ctx.Err()
		}
	}
	return ctx.Err() // a cancelled query may simply stop
}

// frameReader is an array.RecordReader over a channel of records.
type frameReader struct {
	extraRefs atomic.Int64
	schema    *arrow.Schema
	records   chan arrow.RecordBatch
	start     func() // runs the producer; nil if there is none, or once it has started
	stop      func()
	failure   error // belongs to the producer until records is closed
	current   arrow.RecordBatch
	err       error
}

func (r *frameReader) Schema() *arrow.Schema          { return r.schema }
func (r *frameReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *frameReader) Record() arrow.RecordBatch      { return r.current }
func (r *frameReader) Err() error                     { return r.err }
func (r *frameReader) Retain()                        { r.extraRefs.Add(1) }

func (r *frameReader) Next() (ok bool) {
	if r.start != nil {
		go r.start()
		r.start = nil
	}
	if r.current != nil {
		r.current.Release()
	}
	r.current, ok = <-r.records
	if !ok {
		r.err = r.failure
	}
	return ok
}

func (r *frameReader) Release() {
	if r.extraRefs.Add(-1) != -1 {
		return
	}
	r.stop()
	if r.start != nil { // the producer never ran
		r.start = nil
		close(r.records)
	}
	for r.Next() { // waits for the query to be torn down
	}
}
