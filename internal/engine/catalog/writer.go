package catalog

import (
	"context"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Parts of a full segment's bytes.
const (
	overshootPart = 8  // a segment may be larger by this part, so that a batch is not cut for a few rows
	shortfallPart = 16 // a segment that lacks no more than this part is full
	longLoadPart  = 64 // a segment that has this part is likely to be filled
)

// Writer cuts batches into segments. Where there is a disk, large segments go to it at once, so that a table
// may exceed memory. Small ones wait for the commit, since they may yet be merged.
type Writer struct {
	txn     *Txn
	table   *Entry
	threads int
	full    segmentSize
	done    []*Segment // a save replaces what its pointer points to

	// The segment that is being filled.
	buffers []buffer
	rows    int
	bytes   int64

	ctx    context.Context
	cancel context.CancelCauseFunc
	saves  errgroup.Group
}

// NewWriter returns a writer of rows for a table. It must be closed.
func (t *Txn) NewWriter(ctx context.Context, table *Entry, threads int) *Writer {
	w := &Writer{txn: t, table: table, threads: threads, full: t.catalog.fullFor(table)}
	for _, f := range table.Fields {
		w.buffers = append(w.buffers, buffer{typ: f.Type, maxChars: w.full.bytes})
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.saves.SetLimit(t.catalog.concurrentSaves())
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
		piece, bytes := w.nextPiece(b, at)
		at += piece.Len
		if err := w.add(piece, bytes, at == b.Len); err != nil {
			return err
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

// nextPiece returns as many rows from a position on as the segment takes, but at least one, and their size.
func (w *Writer) nextPiece(b *column.Batch, at int) (piece *column.Batch, bytes int64) {
	free := w.full.bytes - w.bytes
	piece = b.Slice(at, min(b.Len, at+w.full.rows-w.rows))
	bytes = piece.StoredSize()
	for bytes > free+w.full.bytes/overshootPart && piece.Len > 1 {
		fitting := float64(piece.Len) * float64(free) / float64(bytes)
		piece = piece.Slice(0, max(1, int(fitting)))
		bytes = piece.StoredSize()
	}
	return piece, bytes
}

// add puts a piece into the segment, and finishes that if it is full.
func (w *Writer) add(piece *column.Batch, bytes int64, endsBatch bool) error {
	if bytes > w.full.bytes && w.rows > 0 { // one huge row gets a segment of its own
		w.finishSegment()
	}
	isHugeRow := bytes > w.full.bytes && piece.Len == 1
	if isHugeRow && w.txn.catalog.disk != nil {
		claim := mem.NewClaim(w.ctx, "storing a row of "+humanize.Bytes(uint64(bytes)))
		defer claim.Release()
		if err := claim.Grow(saveCost * bytes); err != nil {
			return err
		}
	}
	// The buffers get their full size at once only when the load has shown itself to be long.
	expectedRows := piece.Len
	followsFullSegment := w.rows == 0 && endsBatch && len(w.done) > 0
	if followsFullSegment || w.bytes > w.full.bytes/longLoadPart {
		rowsByBytes := w.full.bytes * int64(piece.Len) / max(1, bytes)
		expectedRows = int(min(int64(w.full.rows), rowsByBytes))
	}
	err := Parallel(len(w.buffers), w.threads, bytes, func(i int) error {
		w.buffers[i].add(piece.Cols[i], expectedRows)
		return nil
	})
	if err != nil {
		return err
	}
	w.rows += piece.Len
	w.bytes += bytes
	if w.rows == w.full.rows || w.bytes >= w.full.bytes-w.full.bytes/shortfallPart {
		w.finishSegment()
	}
	if isHugeRow { // so that the next huge row is not made while this one is held
		return w.saves.Wait()
	}
	return nil
}

// finishSegment reports a failure by cancelling the writer.
func (w *Writer) finishSegment() {
	b := &column.Batch{Cols: make([]*column.Vector, len(w.buffers)), Len: w.rows}
	for i := range w.buffers {
		b.Cols[i] = w.buffers[i].take()
	}
	var s Segment = newResident(b, w.bytes)
	w.done = append(w.done, &s)
	w.rows = 0
	w.bytes = 0
	if err := w.txn.admit(w.ctx, w.table, s); err != nil {
		w.cancel(err)
	}
	if w.txn.catalog.disk == nil || w.full.isSmall(s) {
		return
	}
	w.saves.Go(func() error {
		err := w.save(&s)
		if err != nil {
			w.cancel(err)
		}
		return err
	})
}

func (w *Writer) save(s *Segment) (err error) {
	defer errs.Recover(&err)
	*s, err = w.txn.save(w.ctx, w.table, *s, w.threads)
	return err
}

// Finish returns the segments.
func (w *Writer) Finish() ([]Segment, error) {
	if w.rows > 0 {
		w.finishSegment()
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
