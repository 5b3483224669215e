package postgres

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// These bound what each connection decodes ahead of the consumer. The bytes are counted as the server sent them.
const (
	readAheadBytes   = 12 << 20
	readAheadBatches = 64
)

// Rows is a query's result, as a column.Stream. The connections take the query's parts in turn, and Next visits them
// in the same turn, so the rows keep the order that one connection would give them.
type Rows struct {
	fields  []column.Field
	readers []*reader
	part    int // the one that Next is in
	parts   int
	long    *longRows

	ctx     context.Context
	cancel  context.CancelCauseFunc // the first failure stops all readers
	running sync.WaitGroup
}

// reader is one connection's share of the work.
type reader struct {
	session  *Session
	watchdog *watchdog
	ready    chan delivery
	room     *semaphore.Weighted
	long     *longRows
}

// delivery is a batch and the room that it takes. One without a batch ends a part.
type delivery struct {
	batch *column.Batch
	bytes int64
}

// startRows starts to read. It closes the helpers when they are done, and leaves the first session open.
func startRows(ctx context.Context, q *query, work parts, first *Session, helpers []*Session, w *watchdog) *Rows {
	rows := &Rows{fields: q.fields(), parts: work.count(), long: newLongRows(ctx)}
	rows.ctx, rows.cancel = context.WithCancelCause(ctx)
	sessions := append([]*Session{first}, helpers...)
	for i, session := range sessions {
		r := &reader{
			session:  session,
			watchdog: w,
			long:     rows.long,
			ready:    make(chan delivery, readAheadBatches),
			room:     semaphore.NewWeighted(readAheadBytes),
		}
		rows.readers = append(rows.readers, r)
		w.add(session, rows.cancel)
		rows.running.Go(func() {
			if err := r.read(rows.ctx, q, work, i, len(sessions)); err != nil {
				rows.cancel(err)
			}
			if session != first {
				w.remove(session)
				session.Close()
			}
		})
	}
	return rows
}

// read copies every stride-th part, from the first on.
func (r *reader) read(ctx context.Context, q *query, work parts, first, stride int) (err error) {
	defer errs.Recover(&err)
	part := first
	deliver := func(b *column.Batch, bytes int) error {
		return r.deliver(ctx, delivery{batch: b, bytes: min(int64(bytes), readAheadBytes)})
	}
	approve := func(bytes int) error { return r.long.approve(ctx, part, bytes) }
	decoder := newCopyDecoder(q, deliver, approve)
	r.session.inflow.approve.Store(&approve)
	defer r.session.inflow.approve.Store(nil)
	for ; part < work.count(); part += stride {
		if _, err := r.session.conn.CopyTo(ctx, decoder, q.copyStatement(work.sql(part))); err != nil {
			return queryError(ctx, err)
		}
		if err := decoder.finish(); err != nil {
			return err
		}
		if err := r.deliver(ctx, delivery{}); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) deliver(ctx context.Context, d delivery) error {
	r.watchdog.moved.Store(true)
	if err := r.room.Acquire(ctx, d.bytes); err != nil {
		return err
	}
	select {
	case r.ready <- d:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Fields returns the columns.
func (rows *Rows) Fields() ([]column.Field, error) { return rows.fields, nil }

// Facts returns none.
func (rows *Rows) Facts() column.Facts { return column.Facts{} }

// Next returns the next batch. It returns nil only once the server has confirmed the end of every part.
func (rows *Rows) Next() (*column.Batch, error) {
	for rows.part < rows.parts {
		r := rows.readers[rows.part%len(rows.readers)]
		select {
		case d := <-r.ready:
			r.room.Release(d.bytes)
			if d.batch != nil {
				return d.batch, nil
			}
			rows.part++
			rows.long.reach(rows.part)
		case <-rows.ctx.Done():
			return nil, context.Cause(rows.ctx)
		}
	}
	return nil, nil
}

// Close stops the query, if it has not ended, and waits for its readers.
func (rows *Rows) Close() {
	rows.cancel(context.Canceled)
	rows.running.Wait()
	rows.long.reach(rows.parts)
	first := rows.readers[0]
	first.watchdog.remove(first.session)
}
