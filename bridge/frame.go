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
func FromLazyFrame[L LazyFrame[L, F, O], F Frame, O any](ctx context.Context, lazy L) (_ array.RecordReader, err error) {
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
	// A goroutine, since iter.Pull kills the process when another C thread advances it.
	r.start = func() {
		defer close(records)
		defer errs.Recover(&r.failure)
		for rec, err := range lazy.CollectRecords(ctx) {
			if r.failure = errs.Default(errs.IO, err); err != nil {
				return
			}
			rec.Retain()
			select {
			case records <- rec:
			case <-ctx.Done():
				rec.Release()
				r.failure = ctx.Err()
				return
			}
		}
		r.failure = ctx.Err() // a cancelled query may simply stop
	}
	return r, nil
}

type frameReader struct {
	extraRefs   atomic.Int64
	schema      *arrow.Schema
	records     chan arrow.RecordBatch
	start, stop func()
	failure     error // belongs to the producer until records is closed
	current     arrow.RecordBatch
	err         error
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
	if r.current, ok = <-r.records; !ok {
		r.err = r.failure
	}
	return ok
}

func (r *frameReader) Release() {
	if r.extraRefs.Add(-1) != -1 {
		return
	}
	if r.stop(); r.start != nil {
		r.start = nil
		close(r.records)
	}
	for r.Next() { // waits for the query to be torn down
	}
}
