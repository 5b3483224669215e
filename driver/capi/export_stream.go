package capi

// #include "capi.h"
import "C"

import (
	"context"
	"runtime/cgo"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// result is an exported stream. Its operation lasts until it ends, whatever happens to its statement.
type result struct {
	op     *operation
	reader array.RecordReader
	done   bool
}

// stream makes a cancellable call that answers with a stream.
func (s scope) stream(out *cStream, open func(context.Context) (array.RecordReader, error)) error {
	if out == nil {
		return errNull("the place for the stream")
	}
	r := &result{op: s.begin()}
	defer func() {
		if r.reader == nil {
			r.op.end()
		}
	}()
	reader, err := open(r.op.ctx)
	if err != nil {
		return err
	}
	r.reader = reader
	h := newHandle(r)
	zero(out)
	if C.ursus_export_stream(out, h) != 0 {
		_ = closeHandle(h)
		return errs.New(errs.Internal, "out of memory")
	}
	return nil
}

func (r *result) close() error {
	r.op.end()
	r.reader.Release()
	return nil
}

func (r *result) next(out *cArray) error {
	zero(out)
	if r.done {
		return nil
	}
	if r.reader.Next() {
		exportRecord(r.reader.RecordBatch(), out)
		return nil
	}
	r.done = true
	defer r.op.end()
	return r.reader.Err()
}

//export ursusStreamSchema
func ursusStreamSchema(h C.uintptr_t, out *C.struct_ArrowSchema, e *C.struct_AdbcError) C.uint8_t {
	return guard(e, func() error { return exportSchema(cgo.Handle(h).Value().(*result).reader.Schema(), out) })
}

//export ursusStreamNext
func ursusStreamNext(h C.uintptr_t, out *C.struct_ArrowArray, e *C.struct_AdbcError) C.uint8_t {
	return guard(e, func() error {
		r := cgo.Handle(h).Value().(*result)
		return r.op.untilInterrupted(func() error { return r.next(out) })
	})
}
