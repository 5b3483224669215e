package pull

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Records returns a reader of the records that next gives, up to the first nil. The reader takes over one reference
// to each. It calls stop when it is released for the last time.
func Records(schema *arrow.Schema, next func() (arrow.RecordBatch, error), stop func()) array.RecordReader {
	return &reader{schema: schema, next: next, stop: stop}
}

type reader struct {
	extraRefs atomic.Int64
	schema    *arrow.Schema
	next      func() (arrow.RecordBatch, error)
	stop      func()
	current   arrow.RecordBatch
	err       error
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.extraRefs.Add(1) }

func (r *reader) Next() bool {
	r.releaseCurrent()
	if r.err == nil {
		r.current, r.err = r.next()
	}
	return r.current != nil
}

func (r *reader) Release() {
	if r.extraRefs.Add(-1) == -1 {
		r.releaseCurrent()
		r.stop()
	}
}

func (r *reader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
