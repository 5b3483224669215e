package catalog

import (
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Editor updates or deletes rows by their source.RowID, and rewrites only the segments that hold them.
type Editor struct {
	ctx     context.Context
	txn     *Txn
	table   *Entry
	threads int
	columns []int // those assigned, or nil to delete

	// For each of the table's segments.
	starts []int64     // its first row; and at the end, the table's rows
	pieces [][]Segment // what has become of it: one segment, unless its strings outgrew their offsets
	edits  []edit      // what waits to be applied to it

	waitingBytes int64 // of the new values in edits
	unsavedBytes int64 // of the table's segments that are in memory only
	rows         int64
}

type edit struct {
	rows   []int32 // that are updated
	values []*column.Batch
	kept   column.Bitmap // by a delete
}

// NewEditor returns an editor that assigns the columns or, with nil, deletes.
func (t *Txn) NewEditor(ctx context.Context, table *Entry, columns []int, threads int) *Editor {
	e := &Editor{
		ctx:          ctx,
		txn:          t,
		table:        table,
		threads:      threads,
		columns:      columns,
		starts:       []int64{0},
		edits:        make([]edit, len(table.Segments)),
		unsavedBytes: residentBytes(table.Segments),
	}
	for i, s := range table.Segments {
		e.starts = append(e.starts, e.starts[i]+int64(s.Rows()))
		e.pieces = append(e.pieces, []Segment{s})
	}
	return e
}

// Write takes the new values of the assigned columns, then the rows' ids. No id may come twice.
func (e *Editor) Write(b *column.Batch) error {
	ids := column.Values[int64](b.Cols[len(b.Cols)-1])
	e.rows += int64(b.Len)
	if e.columns == nil {
		e.delete(ids)
		return nil
	}
	return e.update(ids, &column.Batch{Cols: b.Cols[:len(e.columns)], Len: b.Len})
}

// segmentOf returns the segment that holds a row. That is mostly the one given, which held the row before.
func (e *Editor) segmentOf(id int64, likely int) int {
	if e.starts[likely] <= id && id < e.starts[likely+1] {
		return likely
	}
	return e.search(id)
}

func (e *Editor) search(id int64) int {
	return sort.Search(len(e.edits), func(s int) bool { return e.starts[s+1] > id })
}

func (e *Editor) delete(ids []int64) {
	at := 0
	for _, id := range ids {
		at = e.segmentOf(id, at)
		change := &e.edits[at]
		if change.kept == nil {
			change.kept = column.FullBitmap(e.table.Segments[at].Rows())
		}
		change.kept.Clear(int(id - e.starts[at]))
	}
}

func (e *Editor) update(ids []int64, values *column.Batch) error {
	for i, c := range e.columns {
		if err := checkValues(e.table, e.table.Fields[c], values.Cols[i]); err != nil {
			return err
		}
	}
	bySegment := map[int][]int32{} // rows of values
	at := 0
	for i, id := range ids {
		at = e.segmentOf(id, at)
		e.edits[at].rows = append(e.edits[at].rows, int32(id-e.starts[at]))
		bySegment[at] = append(bySegment[at], int32(i))
	}
	for s, rows := range bySegment {
		e.edits[s].values = append(e.edits[s].values, values.Filter(rows).Compact())
	}
	e.waitingBytes += values.StoredSize() + int64(arrow.Int32SizeBytes*len(ids))
	if e.waitingBytes > e.txn.catalog.full.maxUnsaved() { // an update moves no row, so it can be applied in steps
		return e.apply()
	}
	return nil
}

// Finish replaces the table, and returns the number of rows edited.
func (e *Editor) Finish() (int64, error) {
	if err := e.apply(); err != nil || e.rows == 0 {
		return 0, err
	}
	next := e.table.with(slices.Concat(e.pieces...))
	next.Epoch = rand.Uint64()
	e.txn.set(next.Key(), next)
	return e.rows, nil
}

func (e *Editor) apply() error {
	for i, change := range e.edits {
		if len(change.rows) == 0 && change.kept == nil {
			continue
		}
		if err := e.ctx.Err(); err != nil {
			return err
		}
		next, err := e.rewrite(e.pieces[i], e.table.Segments[i].Rows(), change)
		if err != nil {
			return err
		}
		if err := e.txn.admit(e.table, next...); err != nil {
			return err
		}
		// A few rewritten segments stay in memory, so that a transaction's many small edits make one file.
		keep := e.txn.catalog.full.maxUnsaved() - e.unsavedBytes
		if err := e.txn.saveSegments(e.ctx, e.table.with(next), keep, e.threads); err != nil {
			return err
		}
		e.unsavedBytes += residentBytes(next) - residentBytes(e.pieces[i])
		e.pieces[i] = next
		e.edits[i] = edit{}
	}
	e.waitingBytes = 0
	return nil
}

// rewrite returns what becomes of the pieces of one segment, which have so many rows.
func (e *Editor) rewrite(pieces []Segment, rows int, change edit) ([]Segment, error) {
	if e.columns == nil && change.kept.Count(rows) == 0 {
		return nil, nil
	}
	batches := make([]*column.Batch, len(pieces))
	for i, s := range pieces {
		b, err := ReadAll(e.ctx, s, len(e.table.Fields))
		if err != nil {
			return nil, err
		}
		batches[i] = b
	}
	old := column.ConcatBatches(batches)
	if e.columns == nil {
		return stored(old.Filter(change.kept.Rows(rows))), nil
	}
	next := e.updated(old, change)
	segments := stored(next)
	if len(segments) == 1 && len(pieces) == 1 { // columns that did not change are shared, and so counted once
		for c, v := range old.Cols {
			if next.Cols[c] == v {
				segments[0].(*resident).batch.Cols[c] = v
			}
		}
	}
	return segments, nil
}

// updated puts the new values after the old ones of each assigned column, and takes each row from its place.
func (e *Editor) updated(old *column.Batch, change edit) *column.Batch {
	from := column.Sequence(0, old.Len)
	for i, row := range change.rows {
		from[row] = int32(old.Len + i)
	}
	next := &column.Batch{Cols: slices.Clone(old.Cols), Len: old.Len}
	for i, c := range e.columns {
		parts := []*column.Vector{old.Cols[c]}
		for _, values := range change.values {
			parts = append(parts, values.Cols[i])
		}
		next.Cols[c] = column.Concat(e.table.Fields[c].Type, parts).Take(from)
	}
	return next
}
