package catalog

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Editor updates or deletes rows by their source.RowID, and rewrites only the segments that hold them.
type Editor struct {
	ctx     context.Context
	txn     *Txn
	table   *Entry
	threads int
	full    segmentSize
	columns []int // those assigned, or nil to delete

	starts []int64       // the first row of each of the table's segments; and at the end, the table's rows
	edits  map[int]*edit // for the segments that have an edited row

	waitingBytes int64 // of the new values in edits
	unsavedBytes int64 // of the table's segments that are in memory only
	rows         int64
}

// edit is the work on one segment.
type edit struct {
	pieces  []Segment // what has become of it so far
	changed int       // its rows that are edited, applied or not

	// What waits to be applied.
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
		full:         t.catalog.fullFor(table),
		columns:      columns,
		starts:       make([]int64, 1, len(table.Segments)+1),
		edits:        map[int]*edit{},
		unsavedBytes: residentBytes(table.Segments),
	}
	for i, s := range table.Segments {
		e.starts = append(e.starts, e.starts[i]+int64(s.Rows()))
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

// search returns the segment that holds a row.
func (e *Editor) search(id int64) int {
	return sort.Search(len(e.table.Segments), func(s int) bool { return e.starts[s+1] > id })
}

func (e *Editor) editOf(segment int) *edit {
	if e.edits[segment] == nil {
		e.edits[segment] = &edit{pieces: e.table.Segments[segment : segment+1]}
	}
	return e.edits[segment]
}

// eachRun calls f for each run of ids that lie in one segment.
func (e *Editor) eachRun(ids []int64, f func(segment, lo, hi int)) {
	for lo := 0; lo < len(ids); {
		segment := e.search(ids[lo])
		hi := lo + 1
		for hi < len(ids) && e.starts[segment] <= ids[hi] && ids[hi] < e.starts[segment+1] {
			hi++
		}
		f(segment, lo, hi)
		lo = hi
	}
}

func (e *Editor) delete(ids []int64) {
	e.eachRun(ids, func(segment, lo, hi int) {
		change := e.editOf(segment)
		if change.kept == nil {
			change.kept = column.FullBitmap(e.table.Segments[segment].Rows())
		}
		change.changed += hi - lo
		for _, id := range ids[lo:hi] {
			change.kept.Clear(int(id - e.starts[segment]))
		}
	})
}

func (e *Editor) update(ids []int64, values *column.Batch) error {
	for i, c := range e.columns {
		if err := checkValues(e.table, e.table.Fields[c], values.Cols[i]); err != nil {
			return err
		}
	}
	bySegment := map[int][]int32{} // rows of values
	e.eachRun(ids, func(segment, lo, hi int) {
		rows := bySegment[segment]
		for i := lo; i < hi; i++ {
			rows = append(rows, int32(i))
		}
		bySegment[segment] = rows
	})
	for segment, rows := range bySegment {
		change := e.editOf(segment)
		change.changed += len(rows)
		change.values = append(change.values, values.Filter(rows).Compact())
		for _, i := range rows {
			change.rows = append(change.rows, int32(ids[i]-e.starts[segment]))
		}
	}
	e.waitingBytes += values.StoredSize() + int64(arrow.Int32SizeBytes*len(ids))
	if e.waitingBytes > e.full.maxUnsaved() { // an update moves no row, so it can be applied in steps
		return e.apply()
	}
	return nil
}

// Finish replaces the table, and returns the number of rows edited.
func (e *Editor) Finish() (int64, error) {
	if err := e.apply(); err != nil || e.rows == 0 {
		return 0, err
	}
	segments := make([]Segment, 0, len(e.table.Segments))
	done := 0
	for _, i := range slices.Sorted(maps.Keys(e.edits)) {
		segments = append(segments, e.table.Segments[done:i]...)
		segments = append(segments, e.edits[i].pieces...)
		done = i + 1
	}
	next := e.table.with(append(segments, e.table.Segments[done:]...))
	next.Epoch = rand.Uint64()
	e.txn.set(next.Key(), next)
	return e.rows, nil
}

func (e *Editor) apply() error {
	for _, i := range slices.Sorted(maps.Keys(e.edits)) {
		change := e.edits[i]
		if len(change.rows) == 0 && change.kept == nil {
			continue
		}
		if err := e.ctx.Err(); err != nil {
			return err
		}
		next, err := e.rewrite(e.table.Segments[i], change)
		if err != nil {
			return err
		}
		if err := e.txn.admit(e.ctx, e.table, next...); err != nil {
			return err
		}
		// A few rewritten segments stay in memory, so that a transaction's many small edits make one file.
		e.unsavedBytes -= residentBytes(change.pieces)
		if e.unsavedBytes+residentBytes(next) > e.full.maxUnsaved() {
			next, err = e.txn.saveAll(e.ctx, e.table, next, e.threads)
			if err != nil {
				return err
			}
		}
		e.unsavedBytes += residentBytes(next)
		*change = edit{pieces: next, changed: change.changed}
	}
	e.waitingBytes = 0
	return nil
}

// rewrite returns what becomes of one of the table's segments.
func (e *Editor) rewrite(original Segment, change *edit) ([]Segment, error) {
	if e.columns == nil && change.kept.Count(original.Rows()) == 0 {
		return nil, nil
	}
	old, err := readJoined(e.ctx, change.pieces, len(e.table.Fields))
	if err != nil {
		return nil, err
	}
	var next *column.Batch
	if e.columns == nil {
		next = old.Filter(change.kept.Rows(old.Len))
	} else {
		next = e.updated(old, change)
	}
	h, pieces := e.full.afterEdit(original, change.changed)
	segments := cut(next, pieces)
	for _, s := range segments {
		s.hints().history = h
		h.changed = 0 // the first piece counts them for all
	}
	if len(change.pieces) == 1 {
		shareIndexes(e.lastingIndexes(change, old, next), segments)
	}
	if e.columns != nil && len(segments) == 1 && len(change.pieces) == 1 {
		segments[0].hints().inheritRanges(original.hints(), e.columns)
		for c, v := range old.Cols {
			if next.Cols[c] == v {
				segments[0].(*resident).share(c, change.pieces[0], v)
			}
		}
	}
	return segments, nil
}

// lastingIndexes returns the indexes of a segment that an edit has left right. INSERT OR REPLACE assigns the key
// too, but the value that it had.
func (e *Editor) lastingIndexes(change *edit, old, next *column.Batch) []indexShare {
	isAssigned := func(c int) bool { return slices.Contains(e.columns, c) }
	editedKeys := func(b *column.Batch, columns []int) []uint64 {
		keys := &column.Batch{Cols: pick.At(b.Cols, columns), Len: b.Len}
		return hashKeys(columns, keys.Take(change.rows).Cols)
	}
	return slices.DeleteFunc(slices.Clone(change.pieces[0].hints().shares()), func(s indexShare) bool {
		if !slices.ContainsFunc(s.columns, isAssigned) {
			return false
		}
		return s.table.Load() == nil || !slices.Equal(editedKeys(old, s.columns), editedKeys(next, s.columns))
	})
}

// updated puts the new values after the old ones of each assigned column, and takes each row from its place.
func (e *Editor) updated(old *column.Batch, change *edit) *column.Batch {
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
