package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// This file ingests a stream whose metadata states a pandas range. The range holds only if the stream has its length,
// which shows at the end. So it is loaded as the last column, and left out again in the rare case that it was stale.

func (s *Session) ingestIndexed(
	ctx context.Context, in Ingest, stream array.RecordReader, index *notes.Range,
) (*Result, error) {
	indexed := &indexedReader{RecordReader: stream, index: index}
	defer indexed.releaseRecord()
	err := s.statement(ctx, in.Settings, func(sc *scope) error {
		_, table, _, err := sc.destination(in, []column.Field{column.RangeField(index)})
		indexed.noColumn = err == nil && indexOfField(table.Fields, index.Field.Name) < 0
		return err
	})
	if err != nil {
		return nil, err
	}
	if indexed.noColumn {
		// Only the end tells whether rows would lose their index, so the error waits until then.
		return s.ingest(ctx, in, indexed, func() (bool, error) { return false, indexed.checkNothingIsLost(in) })
	}
	return s.ingest(ctx, in, indexed, func() (bool, error) { return indexed.rows != index.Len, nil })
}

// ingestWithoutLast ingests again what a loader has written, without the last column of its stream.
func (s *Session) ingestWithoutLast(
	ctx context.Context, in Ingest, l *loader, loaded *catalog.Entry, schema *arrow.Schema,
) (*Result, error) {
	scan := scanAll(catalog.Table{Entry: loaded})
	project := &plan.Project{Input: scan}
	query := &plan.Query{Root: project}
	for i, input := range l.inputs[:len(l.inputs)-1] {
		field := loaded.Fields[input.position]
		field.NotNull = !schema.Field(i).Nullable
		query.Fields = append(query.Fields, field)
		col := scan.Cols[input.position]
		project.Items = append(project.Items, plan.Binding{Col: col, Expr: col})
	}
	var rows *Result
	err := s.statement(ctx, in.Settings, func(sc *scope) error {
		rows = sc.query(ctx, query)
		return nil
	})
	if rows != nil {
		defer rows.Release()
	}
	if err != nil {
		return nil, err
	}
	return s.Ingest(ctx, in, rows)
}

// indexedReader counts a stream's rows, and adds the range to its records.
type indexedReader struct {
	array.RecordReader
	index    *notes.Range
	noColumn bool // the table has no column for the range, so the records stay as they are

	rows   int64
	record arrow.RecordBatch
}

func (r *indexedReader) Schema() *arrow.Schema {
	if r.noColumn {
		return r.RecordReader.Schema()
	}
	return r.index.AddField(r.RecordReader.Schema())
}

func (r *indexedReader) Next() bool {
	r.releaseRecord()
	if !r.RecordReader.Next() {
		return false
	}
	rec := r.RecordReader.RecordBatch()
	if rec == nil { // the loader reports it
		return true
	}
	if r.noColumn {
		rec.Retain()
		r.record = rec
	} else {
		r.record = r.index.AddColumn(rec, r.rows)
	}
	r.rows += rec.NumRows()
	return true
}

func (r *indexedReader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *indexedReader) Record() arrow.RecordBatch      { return r.record }

func (r *indexedReader) releaseRecord() {
	if r.record != nil {
		r.record.Release()
		r.record = nil
	}
}

func (r *indexedReader) checkNothingIsLost(in Ingest) error {
	if r.rows != r.index.Len || r.rows == 0 {
		return nil
	}
	return errs.New(errs.Exists, "table %q has no column %q for the frame's index: add one, or use reset_index(drop=True)",
		in.Table.Table, r.index.Field.Name)
}
