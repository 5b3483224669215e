package column

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/lease"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
)

// WithRangeIndex returns a stream with the named pandas range that its metadata states as the last column. The caller
// calls done once it has finished with the stream.
//
// A range holds only for exactly its number of rows, so records are read ahead until that is settled. That keeps
// about as many rows as the frame had from which the metadata came. A stream without a range is returned as it is.
func WithRangeIndex(ctx context.Context, stream array.RecordReader) (_ array.RecordReader, done func()) {
	if stream == nil || stream.Schema() == nil {
		return stream, func() {}
	}
	index := notes.RangeOf(stream.Schema())
	if index == nil {
		return stream, func() {}
	}
	r := &aheadReader{RecordReader: stream, schema: stream.Schema()}
	if rows := r.readAhead(ctx, index.Len); r.ended && rows == index.Len {
		r.index = index
		r.schema = index.AddField(r.schema)
	}
	return r, r.releaseAll
}

// aheadReader gives the records that were read ahead, and then the rest of its stream.
type aheadReader struct {
	array.RecordReader
	schema *arrow.Schema
	index  *notes.Range // nil if the range does not hold

	ahead   []arrow.RecordBatch
	ended   bool // the stream has no more than those
	current arrow.RecordBatch
	rows    int64 // handed out
}

// readAhead reads until the stream ends or has given more rows than limit, and returns how many it gave.
func (r *aheadReader) readAhead(ctx context.Context, limit int64) (rows int64) {
	for rows <= limit && ctx.Err() == nil {
		rec, ok := r.read()
		if !ok {
			break
		}
		r.ahead = append(r.ahead, rec)
		if rec == nil { // whoever reads it reports it
			break
		}
		rows += rec.NumRows()
	}
	return rows
}

// read returns the stream's next record, with a reference for the caller.
func (r *aheadReader) read() (arrow.RecordBatch, bool) {
	r.ended = r.ended || !r.RecordReader.Next()
	if r.ended {
		return nil, false
	}
	rec := r.RecordReader.RecordBatch()
	if rec != nil {
		rec.Retain()
	}
	return rec, true
}

func (r *aheadReader) Next() (ok bool) {
	r.releaseCurrent()
	if len(r.ahead) == 0 {
		r.current, ok = r.read()
		return ok
	}
	r.current = r.ahead[0]
	r.ahead[0] = nil
	r.ahead = r.ahead[1:]
	if r.index != nil {
		indexed := lease.Derived(r.index.AddColumn(r.current, r.rows), r.current)
		r.current.Release()
		r.current = indexed
		r.rows += indexed.NumRows()
	}
	return true
}

func (r *aheadReader) Schema() *arrow.Schema          { return r.schema }
func (r *aheadReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *aheadReader) Record() arrow.RecordBatch      { return r.current }

func (r *aheadReader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

func (r *aheadReader) releaseAll() {
	r.releaseCurrent()
	for _, rec := range r.ahead {
		if rec != nil {
			rec.Release()
		}
	}
	r.ahead = nil
}
