package catalog

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Writer cuts batches into segments. Where there is a disk, large segments go to it at once, so that a table
// may exceed memory. Small ones wait for the commit, since they may yet be merged.
type Writer struct {
	txn     *Txn
	table   *Entry
	threads int
	buffers []buffer
	rows    int
	bytes   int64
	done    []*Segment

	ctx    context.Context
	cancel context.CancelCauseFunc
	saves  errgroup.Group
}

// NewWriter returns a writer of rows for a table. It must be closed.
func (t *Txn) NewWriter(ctx context.Context, table *Entry, threads int) *Writer {
	w := &Writer{txn: t, table: table, threads: threads, buffers: make([]buffer, len(table.Fields))}
	for i, f := range table.Fields {
		w.buffers[i].typ = f.Type
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.saves.SetLimit(2) // one is encoded while the other is synced
	return w
}

// Write adds rows that have the table's types. Columns that Copies does not name must stay unchanged.
func (w *Writer) Write(b *column.Batch) error {
	for i, f := range w.table.Fields {
		if err := checkValues(w.table, f, b.Cols[i]); err != nil {
			return err
		}
	}
	for at := 0; at < b.Len; {
		if w.ctx.Err() != nil {
			return context.Cause(w.ctx)
		}
		piece := b.Slice(at, min(b.Len, at+segmentRows-w.rows))
		bytes := piece.StoredSize()
		for room := segmentBytes - w.bytes; bytes > room+segmentBytes/8 && piece.Len > 1; bytes = piece.StoredSize() {
			piece = piece.Slice(0, max(1, int(float64(piece.Len)*float64(room)/float64(bytes))))
		}
		if bytes > segmentBytes && w.rows > 0 { // one huge row
			w.seal()
		}
		expect := piece.Len
		if w.rows == 0 && at+piece.Len == b.Len && len(w.done) > 0 || w.bytes > segmentBytes/64 {
			expect = int(min(int64(segmentRows), segmentBytes*int64(piece.Len)/max(1, bytes)))
		}
		err := Parallel(len(w.buffers), w.threads, bytes, func(i int) error {
			w.buffers[i].add(piece.Cols[i], expect)
			return nil
		})
		if err != nil {
			return err
		}
		at, w.rows, w.bytes = at+piece.Len, w.rows+piece.Len, w.bytes+bytes
		if w.rows == segmentRows || w.bytes >= segmentBytes-segmentBytes/16 {
			w.seal()
		}
	}
	return nil
}

func checkValues(table *Entry, f column.Field, v *column.Vector) error {
	if f.NotNull && v.NullCount() > 0 {
		return errs.New(errs.Constraint, "NOT NULL constraint failed: %s.%s", table.Name, f.Name)
	}
	return nil
}

func (w *Writer) seal() {
	b := &column.Batch{Cols: make([]*column.Vector, len(w.buffers)), Len: w.rows}
	for i := range w.buffers {
		b.Cols[i] = w.buffers[i].take()
	}
	var s Segment = &resident{batch: b, bytes: max(1, w.bytes)}
	w.done, w.rows, w.bytes = append(w.done, &s), 0, 0
	if err := w.txn.admit(w.table, s); err != nil {
		w.cancel(err)
	}
	if w.txn.catalog.disk == nil || small(s) {
		return
	}
	w.saves.Go(func() (err error) {
		defer func() {
			if err != nil {
				w.cancel(err)
			}
		}()
		defer errs.Recover(&err)
		s, err = w.txn.save(w.ctx, w.table, s, w.threads)
		return err
	})
}

// Finish returns the segments.
func (w *Writer) Finish() ([]Segment, error) {
	if w.rows > 0 {
		w.seal()
	}
	if w.saves.Wait() != nil || w.ctx.Err() != nil {
		return nil, context.Cause(w.ctx)
	}
	segments := make([]Segment, len(w.done))
	for i, s := range w.done {
		segments[i] = *s
	}
	return segments, nil
}

// Close stops the work that Finish has not waited for.
func (w *Writer) Close() {
	w.cancel(nil)
	_ = w.saves.Wait()
}

// Parallel calls work for 0 to n-1, which together touch so many bytes, and returns the first error in that
// order. The caller works too, and alone when waking another thread would cost more than it saves.
func Parallel(n, threads int, bytes int64, work func(i int) error) error {
	if threads = int(min(int64(threads), int64(n), bytes>>17)); threads < 2 {
		for i := range n {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	}
	var (
		next     atomic.Int64
		helpers  errgroup.Group
		failures = make([]error, n)
	)
	run := func() error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			func() {
				defer errs.Recover(&failures[i])
				failures[i] = work(i)
			}()
		}
		return nil
	}
	for range threads - 1 {
		helpers.Go(run)
	}
	_, _ = run(), helpers.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}
