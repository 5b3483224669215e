package driver

import (
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// reader is a result as the caller holds it. The query's workers do not refer to it, so when a caller drops
// it unreleased, the collector finds it and the query stops.
type reader struct {
	result  *engine.Result
	sql     string
	refs    atomic.Int64
	cleanup runtime.Cleanup
}

func newReader(result *engine.Result, sql string) *reader {
	r := &reader{result: result, sql: sql}
	r.refs.Store(1)
	r.cleanup = runtime.AddCleanup(r, func(result *engine.Result) { go result.Abandon() }, result)
	return r
}

func (r *reader) Schema() *arrow.Schema     { return r.result.Schema() }
func (r *reader) Record() arrow.RecordBatch { return r.RecordBatch() }
func (r *reader) Retain()                   { r.refs.Add(1) }

func (r *reader) Release() {
	if r.refs.Add(-1) == 0 {
		r.cleanup.Stop()
		r.result.Close()
	}
}

func (r *reader) Next() bool {
	defer runtime.KeepAlive(r)
	return r.result.Next()
}

func (r *reader) RecordBatch() arrow.RecordBatch {
	defer runtime.KeepAlive(r)
	return r.result.RecordBatch()
}

func (r *reader) Err() error {
	defer runtime.KeepAlive(r)
	return adbcerr.Wrap(r.result.Err(), r.sql)
}
