package exec

import (
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

type (
	operator = source.Scan
	part     = source.Part
	// puller is the Next of a part.
	puller = func() (*column.Batch, error)
	// mapper turns a batch that has rows into another.
	mapper = func(*column.Batch) (*column.Batch, error)
)

// noRows is the empty batch. It has no columns, so every operator passes it on untouched.
var noRows = &column.Batch{}

func hasRows(b *column.Batch, err error) bool { return err == nil && b != nil && b.Len > 0 }

// funcPart is a part made of functions. close may be nil.
type funcPart struct {
	next  puller
	close func()
}

func (p *funcPart) Next() (*column.Batch, error) { return p.next() }

func (p *funcPart) Close() {
	if p.close != nil {
		p.close()
	}
}

// funcOperator is an operator made of functions.
type funcOperator struct {
	next  func() (part, error)
	close func() error
}

func (o *funcOperator) Next() (part, error) { return o.next() }
func (o *funcOperator) Close() error        { return o.close() }

// nothing returns an operator without rows.
func nothing() operator { return source.Parts(0, nil) }

// closing returns in, which also calls after when it is closed.
func closing(in operator, after func()) operator {
	return &funcOperator{in.Next, func() error {
		defer after()
		return in.Close()
	}}
}

// lazily returns a part that calls start on the worker that reads it.
func lazily(start func() (puller, error)) *funcPart {
	var next puller
	return &funcPart{next: func() (b *column.Batch, err error) {
		if next == nil {
			next, err = start()
			if err != nil {
				return nil, err
			}
		}
		return next()
	}}
}

// slicesOf returns a puller of rows lo to hi, which rows makes a batch at a time.
func (t *task) slicesOf(lo, hi int, rows func(lo, hi int) (*column.Batch, error)) puller {
	return t.slicesBy(t.BatchRows, lo, hi, rows)
}

// slicesBy is slicesOf with batches of step rows.
func (t *task) slicesBy(step, lo, hi int, rows func(lo, hi int) (*column.Batch, error)) puller {
	return func() (*column.Batch, error) {
		if lo == hi {
			return nil, nil
		}
		defer t.stats.since(t.stats.now())
		from := lo
		lo = min(lo+step, hi)
		return rows(from, lo)
	}
}

// partBatches is how many batches make up a part of an operator's own result.
const partBatches = 2

// ranges returns an operator of n rows, which rows makes a batch at a time on any worker.
func (t *task) ranges(n int, rows func(lo, hi int) (*column.Batch, error)) operator {
	step := partBatches * t.BatchRows
	return source.Parts((n+step-1)/step, func(i int) part {
		return &funcPart{next: t.slicesOf(i*step, min(i*step+step, n), rows)}
	})
}

// serial returns an operator with a part for each batch that next makes.
func serial(next puller, close func() error) operator {
	return &funcOperator{close: close, next: func() (part, error) {
		b, err := next()
		if b == nil || err != nil {
			return nil, err
		}
		return &funcPart{next: func() (*column.Batch, error) {
			out := b
			b = nil
			return out, nil
		}}, nil
	}}
}

// pool holds the states of an operator's workers between parts.
type pool[S any] struct {
	mu   sync.Mutex
	idle []S
}

func (p *pool[S]) get() (state S, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		state = p.idle[n-1]
		p.idle = p.idle[:n-1]
		return state, true
	}
	return state, false
}

func (p *pool[S]) put(state S) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, state)
}

// wrapped returns in with each part read through wrap. A state serves one part at a time, and is used again.
func wrapped[S any](in operator, newState func() S, wrap func(state S, in puller) puller) operator {
	var states pool[S]
	return &funcOperator{close: in.Close, next: func() (part, error) {
		p, err := in.Next()
		if p == nil || err != nil {
			return nil, err
		}
		var (
			state S
			next  puller
			held  bool
		)
		return &funcPart{
			next: func() (*column.Batch, error) {
				if next == nil {
					state, held = states.get()
					if !held {
						state = newState()
						held = true
					}
					next = wrap(state, p.Next)
				}
				return next()
			},
			close: func() {
				if held {
					states.put(state)
				}
				p.Close()
			},
		}, nil
	}}
}

// piped is wrapped without a state.
func piped(in operator, wrap func(in puller) puller) operator {
	return wrapped(in, func() struct{} { return struct{}{} }, func(_ struct{}, in puller) puller { return wrap(in) })
}

// mapped passes each batch that has rows through a function, of which each worker has its own.
func (t *task) mapped(in operator, newMapper func() mapper) operator {
	return wrapped(in, newMapper, func(f mapper, in puller) puller {
		return func() (*column.Batch, error) {
			b, err := in()
			if !hasRows(b, err) {
				return b, err
			}
			defer t.stats.since(t.stats.now())
			return f(b)
		}
	})
}

// picked returns the columns of in at the given positions.
func picked(in operator, positions []int) operator {
	return (&task{}).mapped(in, func() mapper {
		return func(b *column.Batch) (*column.Batch, error) { return pickColumns(b, positions), nil }
	})
}

// deferred returns an operator that calls start when it is first asked for a part.
func deferred(start func() (operator, error)) operator {
	var in operator
	return &funcOperator{
		next: func() (part, error) {
			if in == nil {
				started, err := start()
				if err != nil {
					return nil, err
				}
				in = started
			}
			return in.Next()
		},
		close: func() error {
			if in == nil {
				return nil
			}
			return in.Close()
		},
	}
}
