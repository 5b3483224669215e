package capi

// #include "capi.h"
import "C"

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// foreignStream reads a producer's stream.
type foreignStream struct {
	stream *cStream
	schema *arrow.Schema
	rec    arrow.RecordBatch
	done   bool
	err    error
	refs   atomic.Int64
}

// importStream takes over a stream, and releases it if it is of no use.
func importStream(in *cStream) (array.RecordReader, error) {
	if in == nil || in.release == nil || in.get_schema == nil || in.get_next == nil {
		return nil, errs.New(errs.Invalid, "the stream is NULL or released")
	}
	s := &foreignStream{stream: move(in)}
	s.Retain()
	schema := move(&cSchema{})
	defer C.free(unsafe.Pointer(schema))
	err := s.failure(C.ursus_call_get_schema(s.stream, schema))
	if err == nil {
		s.schema, err = importSchema(schema)
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

func (s *foreignStream) failure(code C.int) error {
	if code == 0 {
		return nil
	}
	kind := errs.IO
	message := C.GoString(C.ursus_call_get_last_error(s.stream))
	if syscall.Errno(code) == syscall.ECANCELED {
		kind = errs.Cancelled
	}
	if message == "" {
		message = syscall.Errno(code).Error()
	}
	return errs.New(kind, "the bound stream failed: %s", message)
}

func (s *foreignStream) Next() bool {
	s.dropRecord()
	if s.done {
		return false
	}
	next := move(&cArray{})
	defer C.free(unsafe.Pointer(next))
	s.err = s.failure(C.ursus_call_get_next(s.stream, next))
	if s.err == nil && next.release != nil {
		defer C.ursus_call_release_array(next) // does nothing once importRecord has taken it
		s.rec, s.err = importRecord(s.schema, next)
	}
	s.done = s.rec == nil
	return !s.done
}

func (s *foreignStream) dropRecord() {
	if s.rec != nil {
		s.rec.Release()
		s.rec = nil
	}
}

func (s *foreignStream) Schema() *arrow.Schema          { return s.schema }
func (s *foreignStream) RecordBatch() arrow.RecordBatch { return s.rec }
func (s *foreignStream) Record() arrow.RecordBatch      { return s.rec }
func (s *foreignStream) Err() error                     { return s.err }
func (s *foreignStream) Retain()                        { s.refs.Add(1) }

func (s *foreignStream) Release() {
	if s.refs.Add(-1) == 0 {
		s.dropRecord()
		s.done = true
		C.ursus_call_release_stream(s.stream)
		C.free(unsafe.Pointer(s.stream))
	}
}
