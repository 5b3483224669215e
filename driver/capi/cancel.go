package capi

// #include "capi.h"
import "C"

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// running holds the calls and unfinished streams of a connection and its statements, for Cancel to find.
type running struct {
	mu  sync.Mutex
	ops map[*operation]struct{}

	interruptible atomic.Bool // see optionInterruptible
}

// scope says which operations an object may cancel. A statement cancels its own, and a connection all of them.
type scope struct {
	running   *running
	statement *statement // nil for a connection
	// partition marks the reading of a result partition. That is a call of the connection, but Python cancels it
	// through a statement.
	partition bool
}

// operation is a call or a stream that is in progress.
type operation struct {
	scope
	ctx    context.Context
	cancel context.CancelFunc
}

func (s scope) begin() *operation {
	op := &operation{scope: s}
	op.ctx, op.cancel = context.WithCancel(context.Background())
	s.running.mu.Lock()
	defer s.running.mu.Unlock()
	s.running.ops[op] = struct{}{}
	return op
}

func (op *operation) end() {
	op.cancel()
	op.running.mu.Lock()
	defer op.running.mu.Unlock()
	delete(op.running.ops, op)
}

// run makes one call that Cancel can stop.
func (s scope) run(call func(context.Context) error) error {
	op := s.begin()
	defer op.end()
	return call(op.ctx)
}

func (s scope) cancelAll() error {
	s.running.mu.Lock()
	defer s.running.mu.Unlock()
	isOwn := func(op *operation) bool { return s.statement == nil || s.statement == op.statement }
	if s.running.cancel(isOwn) {
		return nil
	}
	if s.running.cancel(func(op *operation) bool { return op.partition }) {
		return nil
	}
	return errs.New(errs.State, "there is nothing to cancel")
}

func (r *running) cancel(match func(*operation) bool) (found bool) {
	for op := range r.ops {
		if match(op) {
			op.cancel()
			found = true
		}
	}
	return found
}

type canceller interface{ cancelAll() error }

//export ursusCancel
func ursusCancel(o *C.struct_AdbcObject, e *C.struct_AdbcError) C.uint8_t {
	return with(o, e, canceller.cancelAll)
}
