package catalog

import (
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Editor updates or deletes rows by their source.RowID, and rewrites only the segments that hold them.
type Editor struct {
	ctx     context.Context
	txn     *Txn
	table   *Entry
	threads int
	columns []int // those assigned, or nil to delete

	starts  []int64     // the first row of each segment
	pieces  [][]Segment // what has become of each; one, unless its strings outgrew their offsets
	edits   []edit
	waiting int64 // bytes of new values in edits
	unsaved int64 // bytes of the table that are in memory only
	rows    int64
}

type edit struct {
	rows   []int32 // that are updated
	values []*column.Batch
	kept   column.Bitmap // by a delete
}

// NewEditor returns an editor that assigns the columns or, with nil, deletes.
func (t *Txn) NewEditor(ctx context.Context, table *Entry, columns []int, threads int) *Editor {
	e := &Editor{ctx: ctx, txn: t, table: table, columns: columns, threads: threads}
	e.edits, e.starts = make([]edit, len(table.Segments)), []int64{0}
	for i, s := range table.Segments {
		e.starts, e.pieces = append(e.starts, e.starts[i]+int64(s.Rows())), append(e.pieces, []Segment{s})
	}
	e.unsaved = residentBytes(table.Segments)
	return e
}

// Write takes the new values of the assigned columns, then the rows' ids. No id may come twice.
func (e *Editor) Write(b *column.Batch) error {
	values := &column.Batch{Cols: b.Cols[:len(e.columns)], Len: b.Len}
	for i, c := range e.columns {
		if err := checkValues(e.table, e.table.Fields[c], values.Cols[i]); err != nil {
			return err
		}
	}
	picked, at := map[int][]int32{}, 0
	for i, id := range column.Values[int64](b.Cols[len(b.Cols)-1]) {
		if id < e.starts[at] || id >= e.starts[at+1] {
			at = sort.Search(len(e.edits), func(s int) bool { return e.starts[s+1] > id })
		}
		change, row := &e.edits[at], int32(id-e.starts[at])
		if e.columns != nil {
			change.rows, picked[at] = append(change.rows, row), append(picked[at], int32(i))
			continue
		}
		if change.kept == nil {
			change.kept = column.FullBitmap(e.table.Segments[at].Rows())
		}
		change.kept.Clear(int(row))
	}
	for s, rows := range picked {
		e.edits[s].values = append(e.edits[s].values, values.Filter(rows).Compact())
	}
	// An update moves no row, so it can be applied in steps.
	if e.rows, e.waiting = e.rows+int64(b.Len), e.waiting+values.StoredSize()+4*int64(b.Len*min(len(e.columns), 1)); e.waiting > 2*segmentBytes {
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
		next, err := e.rewrite(e.pieces[i], int(e.starts[i+1]-e.starts[i]), change)
		if err != nil {
			return err
		}
		if err := e.txn.admit(e.table, next...); err != nil {
			return err
		}
		// A few rewritten segments stay in memory, so that a transaction's many small edits make one file.
		table := e.table.with(next)
		if err := e.txn.spill(e.ctx, table, 2*segmentBytes-e.unsaved, e.threads); err != nil {
			return err
		}
		e.unsaved += residentBytes(next) - residentBytes(e.pieces[i])
		e.pieces[i], e.edits[i] = next, edit{}
	}
	e.waiting = 0
	return nil
}

func residentBytes(segments []Segment) (n int64) {
	for _, s := range segments {
		if _, ok := s.(*resident); ok {
			n += s.Bytes()
		}
	}
	return n
}

func (e *Editor) rewrite(pieces []Segment, rows int, change edit) ([]Segment, error) {
	if e.columns == nil && change.kept.Count(rows) == 0 {
		return nil, nil
	}
	batches := make([]*column.Batch, len(pieces))
	for i, s := range pieces {
		var err error
		if batches[i], err = ReadAll(e.ctx, s, len(e.table.Fields)); err != nil {
			return nil, err
		}
	}
	old := column.ConcatBatches(batches)
	if e.columns == nil {
		return stored(old.Filter(change.kept.Rows(rows))), nil
	}
	from := column.Sequence(0, rows)
	for i, row := range change.rows {
		from[row] = int32(rows + i)
	}
	next := &column.Batch{Cols: slices.Clone(old.Cols), Len: rows}
	for i, c := range e.columns {
		parts := []*column.Vector{old.Cols[c]}
		for _, values := range change.values {
			parts = append(parts, values.Cols[i])
		}
		next.Cols[c] = column.Concat(e.table.Fields[c].Type, parts).Take(from)
	}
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
