package foreign

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// This file calls a driver on a goroutine, so that one which cannot cancel does not hold up the caller. The goroutine
// opens and closes a connection of its own, and touches no memory of the caller's, so it can safely be left behind.

// task is a goroutine that calls the driver.
type task struct {
	done    chan struct{}
	err     error           // may be read once done is closed
	overdue context.Context // ends a moment after the cancellation, or with the task
}

func (d *database) start(ctx context.Context, work func() error) *task {
	overdue, release := detach.Linger(ctx, d.pace.Patience()+stopTime)
	t := &task{done: make(chan struct{}), overdue: overdue}
	go func() {
		defer release()
		defer close(t.done)
		t.err = work()
	}()
	return t
}

// wait reports whether the task has ended. A cancelled one gets the time to pass that on to its server, in case the
// process is about to end.
func (t *task) wait() (ended bool) {
	<-t.overdue.Done()
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// connector calls a function with a connection of its own.
type connector func(context.Context, func(connection) error) error

// ask returns what f finds out through a connection.
func ask[T any](ctx context.Context, d *database, use connector, f func(connection) (T, error)) (T, error) {
	var answer, none T
	t := d.start(ctx, func() error {
		return use(ctx, func(conn connection) (err error) {
			answer, err = f(conn)
			return err
		})
	})
	if !t.wait() {
		return none, context.Cause(ctx)
	}
	return answer, t.err
}

// emitter takes the next batch of a query.
type emitter func(*column.Batch) error

// rows are the batches of a query.
type rows struct {
	*task
	ctx     context.Context
	cancel  context.CancelFunc
	batches chan *column.Batch
}

func (d *database) startRows(ctx context.Context, produce func(context.Context, emitter) error) *rows {
	r := &rows{batches: make(chan *column.Batch)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.task = d.start(r.ctx, func() error { return produce(r.ctx, r.emit) })
	return r
}

func (r *rows) emit(batch *column.Batch) error {
	select {
	case r.batches <- batch:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

func (r *rows) Next() (*column.Batch, error) {
	select {
	case batch := <-r.batches:
		return batch, nil
	case <-r.done:
		return nil, r.err
	case <-r.ctx.Done():
		return nil, context.Cause(r.ctx)
	}
}

func (r *rows) Close() {
	r.cancel()
	r.wait()
}

// nextBatch returns the next rows of a change, or nil after the last.
type nextBatch = func() (*column.Batch, error)

// change calls f in a transaction, and commits that if f succeeds. When f asks for rows, next is called on the
// caller's goroutine. Nothing is committed once change has returned, unless the error says that this is uncertain.
func (d *database) change(ctx context.Context, next nextBatch, f func(connection, nextBatch) error) error {
	ctx, cancel := context.WithCancel(ctx) // A panic in next must stop the task too.
	defer cancel()
	relay := newRelay(ctx)
	var decided atomic.Bool // Whoever sets it chooses: the task to commit, or the caller to give up.
	var wasCutOff bool      // The commit has failed, and not because the database refused it.
	t := d.start(ctx, func() error {
		return d.use(ctx, func(conn connection) error {
			txn, err := Begin(conn.Connection)
			if err != nil {
				return fmt.Errorf("the driver cannot start a transaction, so a failed change could not be undone: %w", err)
			}
			defer txn.Rollback()
			if err := cmp.Or(f(conn, relay.next), ctx.Err()); err != nil {
				return err
			}
			if wasGivenUp := decided.Swap(true); wasGivenUp {
				return ctx.Err()
			}
			err = txn.Commit()
			wasCutOff = err != nil && !conn.answers(ctx)
			return err
		})
	})
	relay.serve(next, t.done)
	if t.wait() {
		if wasCutOff {
			return unconfirmedError(t.err)
		}
		return t.err
	}
	d.undone.Store(&t.done)
	if isCommitting := decided.Swap(true); isCommitting {
		return unconfirmedError(context.Cause(ctx))
	}
	return context.Cause(ctx)
}

// unconfirmedError keeps only the text of its cause, so that a cancellation does not read as "nothing happened".
func unconfirmedError(cause error) error {
	return errs.New(errs.IO, "%w: the other database did not confirm the commit, "+
		"so look at the table before you try again: %s", storage.ErrUncertain, cause.Error())
}

// undoTime is how long the next statement waits for a change that was left behind. One whose connection has stalled
// may never end, and a new connection may well work.
const undoTime = 2 * time.Second

// awaitUndone waits for a change that was left behind, whose locks would make SQLite refuse the next statement.
func (d *database) awaitUndone(ctx context.Context) error {
	undone := d.undone.Load()
	if undone == nil {
		return nil
	}
	select {
	case <-*undone:
	case <-time.After(undoTime):
	case <-ctx.Done():
		return ctx.Err()
	}
	d.undone.CompareAndSwap(undone, nil)
	return nil
}

// relay fetches batches for a task on the goroutine that started it.
type relay struct {
	ctx      context.Context
	requests chan struct{}
	replies  chan relayed
}

type relayed struct {
	batch *column.Batch
	err   error
}

func newRelay(ctx context.Context) relay {
	return relay{ctx: ctx, requests: make(chan struct{}, 1), replies: make(chan relayed, 1)}
}

// next is the task's end.
func (r relay) next() (*column.Batch, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	r.requests <- struct{}{}
	select {
	case reply := <-r.replies:
		return reply.batch, reply.err
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}

// serve answers requests until the task is done or cancelled.
func (r relay) serve(next nextBatch, done <-chan struct{}) {
	for {
		select {
		case <-r.requests:
			batch, err := next()
			r.replies <- relayed{batch, err}
		case <-done:
			return
		case <-r.ctx.Done():
			return
		}
	}
}
