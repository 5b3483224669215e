package capi

// #include "capi.h"
import "C"

import (
	"errors"
	"runtime/cgo"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

type (
	cArray  = C.struct_ArrowArray
	cSchema = C.struct_ArrowSchema
	cStream = C.struct_ArrowArrayStream
	cError  = C.struct_AdbcError
)

// closer is whatever C holds a handle to.
type closer interface{ close() error }

// liveHandles counts the objects, streams and batches that C has not released.
var liveHandles atomic.Int64

func newHandle(v closer) C.uintptr_t {
	liveHandles.Add(1)
	return C.uintptr_t(cgo.NewHandle(v))
}

func closeHandle(h C.uintptr_t) error {
	v := cgo.Handle(h).Value().(closer)
	cgo.Handle(h).Delete()
	liveHandles.Add(-1)
	return v.close()
}

// guard runs one call from C, and reports its error or panic.
func guard(out *cError, call func() error) C.uint8_t {
	err := func() (err error) {
		defer errs.Recover(&err)
		return call()
	}()
	if err == nil {
		return C.uint8_t(adbc.StatusOK)
	}
	e := toADBC(err)
	// Clients decode the message as UTF-8, up to its first zero byte.
	message := strings.ToValidUTF8(e.Msg, "\uFFFD")
	message = strings.ReplaceAll(message, "\x00", `\0`) + "\x00"
	sqlState := e.SqlState // cgo would check all of e, which holds Go pointers
	C.ursus_set_error(out, (*C.char)(unsafe.Pointer(unsafe.StringData(message))), C.size_t(len(message)),
		(*C.char)(unsafe.Pointer(&sqlState)))
	return C.uint8_t(e.Code)
}

// with is guard for a call on an object, which must hold a T.
func with[T any](o *C.struct_AdbcObject, out *cError, call func(T) error) C.uint8_t {
	return guard(out, func() error {
		v, err := object[T](o)
		if err != nil {
			return err
		}
		return call(v)
	})
}

// object returns the Go value behind a database, a connection or a statement of C.
func object[T any](o *C.struct_AdbcObject) (v T, err error) {
	if o == nil || o.private_data == 0 {
		return v, errs.New(errs.State, "the object was never created, or has been released")
	}
	v, ok := cgo.Handle(o.private_data).Value().(T)
	if !ok {
		return v, errs.New(errs.Invalid, "this call does not apply to this kind of object")
	}
	return v, nil
}

// toADBC describes an error. The driver's own arrive with their status, and this package's get theirs here.
func toADBC(err error) adbc.Error {
	if e, ok := errors.AsType[adbc.Error](err); ok && e.Code != adbc.StatusOK {
		e.Msg = strings.Replace(err.Error(), e.Error(), e.Msg, 1) // keeps what a wrapper added
		return e
	}
	return adbcerr.Describe(err, "")
}

func errNull(what string) error { return errs.New(errs.Invalid, "%s is NULL", what) }

//export ursusRelease
func ursusRelease(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, func(closer) error { return closeHandle(o.private_data) })
}

// ursusDrop ends a stream or a batch, whose release callbacks cannot report an error.
//
//export ursusDrop
func ursusDrop(h C.uintptr_t) {
	guard(nil, func() error { return closeHandle(h) })
}

// optional converts a string for which NULL has a meaning.
func optional(s *C.char) *string {
	if s == nil {
		return nil
	}
	return new(C.GoString(s))
}

func goBytes(p unsafe.Pointer, n C.size_t) ([]byte, error) {
	if p == nil && n > 0 {
		return nil, errNull("the value")
	}
	return append([]byte{}, unsafe.Slice((*byte)(p), n)...), nil
}
