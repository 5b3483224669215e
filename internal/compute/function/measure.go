package function

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// This file starts evaluations, and shares a statement's memory among them and its constants.

// Measure runs one evaluation. env may be nil, and a nil ctx stands for that of env. If the rows are divisible, the
// error may be ErrTooManyRows. An evaluation that the budget refuses runs once more, after the statement's other large
// evaluations have ended, so that large rows do not fail merely because several workers met them at once.
func Measure(ctx context.Context, env *Env, divisible bool, evaluate func(*Meter) error) error {
	if env == nil {
		env = &Env{}
	}
	if ctx == nil {
		ctx = env.Context
	}
	m := &Meter{ctx: ctx, env: env, divisible: divisible, turn: &turn{among: &env.large}}
	err := m.run(evaluate)
	m.turn.end()
	hadRivals := env.large.count.Load() > 1 || env.constantBytes() > 0
	if err == nil || !m.turn.refused || !hadRivals {
		return err
	}
	env.large.Lock()
	defer env.large.Unlock()
	env.constants.dropUnused()
	alone := &Meter{ctx: ctx, env: env, divisible: divisible}
	return alone.run(evaluate)
}

// Inner is Measure for an evaluation within the running call, such as that of a lambda's body.
func (m *Meter) Inner(divisible bool, evaluate func(*Meter) error) error {
	inner := &Meter{ctx: m.ctx, env: m.env, divisible: divisible, turn: m.turn}
	return inner.run(evaluate)
}

func (m *Meter) run(evaluate func(*Meter) error) (err error) {
	defer m.release()
	defer errs.Recover(&err)
	return evaluate(m)
}

// meter returns a meter for work that is part of no evaluation, as that of binding is. The caller releases it.
func (e *Env) meter(name string) *Meter {
	m := &Meter{env: e, call: meteredCall{name: name}}
	if e != nil {
		m.ctx = e.Context
	}
	return m
}

// largeEvaluations are those of a statement that claim memory. They share the lock, unless one needs all there is.
type largeEvaluations struct {
	sync.RWMutex
	count atomic.Int64 // of all so far
}

// turn is an evaluation's hold on the lock, which it shares with the others from its first claim on.
type turn struct {
	among   *largeEvaluations
	held    bool
	refused bool
}

func (t *turn) share() {
	if t != nil && !t.held {
		t.among.count.Add(1)
		t.among.RLock()
		t.held = true
	}
}

func (t *turn) noteRefusal() {
	if t != nil {
		t.refused = true
	}
}

func (t *turn) end() {
	if t.held {
		t.among.RUnlock()
	}
}

// constants are the large values that were computed while a statement was bound. Most are only steps towards another
// value, and the collector is the one to know which the plan still holds.
type constants struct {
	mu     sync.Mutex
	values []heldConstant
	bytes  atomic.Int64
}

type heldConstant struct {
	value weak.Pointer[vector]
	bytes int64
}

func (e *Env) constantBytes() int64 {
	if e == nil {
		return 0
	}
	return e.constants.bytes.Load()
}

// HoldConstant counts a value that the plan may keep against the statement's large evaluations. It fails if the budget
// has no room for it beside the other constants.
func (e *Env) HoldConstant(v *vector) error {
	size := v.Size()
	if e == nil || e.Context == nil || size < meterStride {
		return nil
	}
	claim := mem.NewClaim(e.Context, "holding the statement's constants")
	defer claim.Release()
	if claim.Resize(e.constantBytes()+size) != nil {
		e.constants.dropUnused()
		if err := claim.Resize(e.constantBytes() + size); err != nil {
			return err
		}
	}
	e.constants.add(v, size)
	return nil
}

func (c *constants) add(v *vector, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = append(c.values, heldConstant{weak.Make(v), size})
	c.bytes.Add(size)
}

// dropUnused forces a collection, so it is for when the alternative is to fail.
func (c *constants) dropUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.values) == 0 {
		return
	}
	runtime.GC()
	c.values = slices.DeleteFunc(c.values, func(held heldConstant) bool {
		unused := held.value.Value() == nil
		if unused {
			c.bytes.Add(-held.bytes)
		}
		return unused
	})
}
