package capi

// #include "capi.h"
import "C"

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// running holds the calls and unfinished streams of a connection and its statements, for Cancel to find.
type running struct {
	mu  sync.Mutex
	ops map[*operation]struct{}
}

// scope is the share of them that one object may cancel: a statement its own, a connection all.
type scope struct {
	running   *running
	statement *statement
	// partition marks the reading of one. It belongs to the connection, but Python cancels it through a statement.
	partition bool
}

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
	if s.running.cancel(func(op *operation) bool { return s.statement == nil || s.statement == op.statement }) ||
		s.running.cancel(func(op *operation) bool { return op.partition }) {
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
