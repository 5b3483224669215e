// Package ursustest is a stand-in for the ursus dataframe library, for tests and examples.
// It has the signatures of ursus's Arrow boundary, and none of its operations.
package ursustest

import (
	"context"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// DataFrame stands in for ursus.DataFrame.
type DataFrame struct {
	schema  *arrow.Schema
	records []arrow.RecordBatch
}

// NewFrame returns a frame of the records, which it retains. As in ursus, a record's strings may be
// large_utf8 where the schema says utf8.
func NewFrame(schema *arrow.Schema, records ...arrow.RecordBatch) *DataFrame {
	for _, rec := range records {
		rec.Retain()
	}
	return &DataFrame{schema: schema, records: records}
}

// ArrowSchema returns the frame's schema.
func (f *DataFrame) ArrowSchema() (*arrow.Schema, error) { return f.schema, nil }

// Record returns the whole frame. A frame of one record returns that record, uncopied.
func (f *DataFrame) Record() (arrow.RecordBatch, error) {
	if len(f.records) == 1 {
		f.records[0].Retain()
		return f.records[0], nil
	}
	if len(f.records) == 0 {
		return array.NewRecordBuilder(memory.NewGoAllocator(), f.schema).NewRecordBatch(), nil
	}
	columns := make([]arrow.Array, f.schema.NumFields())
	for i := range columns {
		var parts []arrow.Array
		for _, rec := range f.records {
			parts = append(parts, rec.Column(i))
		}
		whole, err := array.Concatenate(parts, memory.NewGoAllocator())
		if err != nil {
			return nil, err
		}
		columns[i] = whole
	}
	return array.NewRecordBatch(f.records[0].Schema(), columns, -1), nil
}

// Lazy returns a query that yields the frame's records one by one.
func (f *DataFrame) Lazy() *LazyFrame {
	return ScanArrow(func() (array.RecordReader, error) { return &frameReader{DataFrame: f}, nil })
}

// frameReader reads a frame's records. Unlike arrow-go's own reader, it takes records whose layouts differ from the
// schema's.
type frameReader struct {
	*DataFrame
	read int // how often Next was called
}

func (r *frameReader) Retain()                        {}
func (r *frameReader) Release()                       {}
func (r *frameReader) Err() error                     { return nil }
func (r *frameReader) Schema() *arrow.Schema          { return r.schema }
func (r *frameReader) RecordBatch() arrow.RecordBatch { return r.records[r.read-1] }
func (r *frameReader) Record() arrow.RecordBatch      { return r.RecordBatch() }

func (r *frameReader) Next() bool {
	r.read++
	return r.read <= len(r.records)
}

// LazyFrame stands in for ursus.LazyFrame.
type LazyFrame struct {
	open   func() (array.RecordReader, error)
	schema *arrow.Schema
	err    error
	limit  int64
}

// CollectOption stands in for ursus.CollectOption.
type CollectOption func()

// ScanArrow calls open once for the schema and once for each scan, as ursus.ScanArrow does.
func ScanArrow(open func() (array.RecordReader, error)) *LazyFrame {
	reader, err := open()
	if err != nil {
		return &LazyFrame{err: err}
	}
	defer reader.Release()
	return &LazyFrame{open: open, schema: reader.Schema(), limit: math.MaxInt64}
}

// Head returns a query for the first n rows.
func (l *LazyFrame) Head(n int) *LazyFrame {
	head := *l
	head.limit = min(l.limit, int64(n))
	return &head
}

// Collect runs the query into a frame.
func (l *LazyFrame) Collect(ctx context.Context, opts ...CollectOption) (*DataFrame, error) {
	frame := &DataFrame{schema: l.schema}
	for rec, err := range l.CollectRecords(ctx, opts...) {
		if err != nil {
			return nil, err
		}
		frame.records = append(frame.records, rec)
	}
	return frame, nil
}

// CollectRecords runs the query. A record stays valid after the next arrives, and leaving the loop ends the scan.
func (l *LazyFrame) CollectRecords(ctx context.Context, _ ...CollectOption) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := l.scan(ctx, yield); err != nil {
			yield(nil, err)
		}
	}
}

// scan yields records until the limit is reached, the input ends, or yield returns false.
func (l *LazyFrame) scan(ctx context.Context, yield func(arrow.RecordBatch, error) bool) error {
	if l.err != nil || l.limit == 0 {
		return l.err
	}
	reader, err := l.open()
	if err != nil {
		return err
	}
	defer reader.Release()
	for left := l.limit; left > 0 && reader.Next(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		rec := reader.RecordBatch()
		rec.Retain()
		if rec.NumRows() > left {
			rec = rec.NewSlice(0, left)
		}
		left -= rec.NumRows()
		if !yield(rec, nil) {
			return nil
		}
	}
	return reader.Err()
}
