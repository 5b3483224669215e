package exec

import (
	"cmp"
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// input opens an operator for the task that will pull it, and may cancel it.
type input = func(*task) operator

// sink takes the batches that one worker reads. Parts are numbered in order.
type sink = func(b *column.Batch, part int) error

// consuming returns the task for a drain or a gather, with a context of its own. That has a new queue for memory, which
// all the scans whose parts reach this consumer join, as the branches of a UNION ALL do.
func (t *task) consuming() (*task, context.CancelFunc) {
	ctx, cancel := context.WithCancel(mem.WithQueue(t.ctx))
	out := *t
	out.ctx = ctx
	return &out, cancel
}

// drain reads an input to its end, in no set order, and closes it. The caller is the first worker, and
// another starts only when there is a part for it. Calls of newSink do not overlap.
func (t *task) drain(open input, newSink func() sink) (err error) {
	t, cancel := t.consuming()
	defer cancel()
	d := &drainer{task: t, in: open(t), newSink: newSink, cancel: cancel}
	defer func() { err = cmp.Or(err, d.in.Close()) }()
	d.work(nil, 0)
	d.helpers.Wait()
	return d.err
}

// drainer is the state that the workers of one drain share.
type drainer struct {
	*task
	in      operator
	newSink func() sink
	cancel  context.CancelFunc
	helpers sync.WaitGroup
	failure sync.Once
	err     error

	claiming       sync.Mutex
	parts, started int
	ended          bool
}

// work reads p, if it is set, and then any part that it can claim.
func (d *drainer) work(p part, number int) {
	var err error
	defer func() {
		if err != nil {
			d.failure.Do(func() { d.err = err })
			d.cancel()
		}
	}()
	defer errs.Recover(&err)
	defer func() {
		if p != nil {
			p.Close()
		}
	}()
	if p == nil {
		p, number, err = d.claim()
		if p == nil {
			return
		}
	}
	w := &drainWorker{drainer: d}
	err = w.join()
	for err == nil && p != nil {
		err = w.read(p, number)
		if err != nil {
			return
		}
		done := p
		p = nil // so that a panic in Close does not close it again
		done.Close()
		p, number, err = d.claim()
	}
}

func (d *drainer) claim() (part, int, error) {
	d.claiming.Lock()
	defer d.claiming.Unlock()
	return d.nextPart()
}

func (d *drainer) nextPart() (part, int, error) {
	if d.ended {
		return nil, 0, nil
	}
	if err := d.cancelled(); err != nil {
		return nil, 0, err
	}
	d.ended = true // and stays so after an error or a panic
	p, err := d.in.Next()
	if p == nil || err != nil {
		return nil, 0, err
	}
	d.ended = false
	d.parts++
	return p, d.parts - 1, nil
}

// drainWorker is one goroutine of a drain. Each starts the next.
type drainWorker struct {
	*drainer
	consume sink
	// owesNext says that the next worker waits for this one's first batch, which shows whether there is memory for it.
	owesNext bool
}

// join makes the worker's sink.
func (w *drainWorker) join() error {
	w.claiming.Lock()
	defer w.claiming.Unlock()
	w.consume = w.newSink()
	w.started++
	if w.started == w.Threads {
		return nil
	}
	if w.started >= w.workersFor(expr.PieceBytes) {
		w.owesNext = true
		return nil
	}
	return w.startNext()
}

// startNext starts another worker, if there is a part for it. The caller holds claiming.
func (w *drainWorker) startNext() error {
	if w.started >= w.maxWorkers() {
		return nil
	}
	p, number, err := w.nextPart()
	if p != nil {
		w.helpers.Go(func() { w.work(p, number) })
	}
	return err
}

// startOwed is startNext after the worker's first batch, which is nil if its first part had none.
func (w *drainWorker) startOwed(first *column.Batch) error {
	w.owesNext = false
	if first != nil {
		w.expectBatch(first.Size())
	}
	w.claiming.Lock()
	defer w.claiming.Unlock()
	return w.startNext()
}

func (w *drainWorker) read(p part, number int) error {
	for {
		if err := w.cancelled(); err != nil {
			return err
		}
		b, err := p.Next()
		if err == nil && w.owesNext {
			err = w.startOwed(b)
		}
		if b == nil || err != nil {
			return err
		}
		if b.Len > 0 {
			start := w.stats.now()
			if err := w.consume(b, number); err != nil {
				return err
			}
			w.stats.since(start)
		}
	}
}

// parallel calls f for 0 to n-1 on the workers. rows is the size of the whole job: a small one stays on the caller.
func (t *task) parallel(n, rows int, f func(i int) error) error {
	if rows <= t.BatchRows {
		for i := range n {
			if err := f(i); err != nil {
				return err
			}
		}
		return nil
	}
	jobs := source.Parts(n, func(i int) part {
		return &funcPart{next: func() (*column.Batch, error) { return nil, f(i) }}
	})
	return t.drain(func(*task) operator { return jobs }, func() sink { return nil })
}
