package bridge

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pull"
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
	next := func() (unread arrow.RecordBatch, _ error) {
		unread, rec = rec, nil
		return unread, nil
	}
	stop := func() {
		if rec != nil {
			rec.Release()
		}
	}
	return pull.Records(schema, next, stop), nil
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
	opts := pull.Options[arrow.RecordBatch]{Discard: arrow.RecordBatch.Release}
	records := pull.New(ctx, opts, func(ctx context.Context, send func(arrow.RecordBatch) error) error {
		for rec, err := range lazy.CollectRecords(ctx) {
			if err != nil {
				return errs.Default(errs.IO, err)
			}
			rec.Retain() // for the reader
			if err := send(rec); err != nil {
				return err
			}
		}
		return ctx.Err() // a cancelled query may simply stop
	})
	return pull.Records(schema, records.Next, records.Stop), nil
}
