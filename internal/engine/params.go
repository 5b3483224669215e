package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Params are rows of bound values. They share no memory with the caller.
type Params struct {
	ByName bool
	fields []column.Field
	rows   *column.Batch
}

// reserveParams counts bound values against the memory limit.
func (db *Database) reserveParams(bytes int64) error {
	if db.budget.Reserve(bytes) {
		return nil
	}
	return errs.New(errs.Memory,
		"the bound parameters need more memory than %s (%s) leaves them: bind fewer rows at a time, "+
			"or ingest them",
		OptionMemoryLimit, humanize.Bytes(uint64(db.budget.Limit())))
}

// vectorBytes is about what a vector takes besides its values. It matters in a stream of single rows.
const vectorBytes = 256

// ReadParams validates and copies a stream, on the calling goroutine.
func (s *Session) ReadParams(ctx context.Context, stream array.RecordReader) (*Params, error) {
	var held int64
	defer func() { s.db.budget.Release(held) }()
	fields, err := column.FromArrow(stream.Schema())
	if err != nil {
		return nil, err
	}
	importer := column.Importer{Copy: true}
	empty := &column.Batch{} // gives the result its columns if the stream has no records
	for _, f := range fields {
		empty.Cols = append(empty.Cols, column.Nulls(f.Type, 0))
	}
	batches := []*column.Batch{empty}
	err = eachRecord(ctx, stream, func(rec arrow.RecordBatch, firstRow int64) error {
		if err := seams.Validate(rec, firstRow); err != nil {
			return err
		}
		if err := seams.CheckAnnotated(rec, firstRow); err != nil {
			return err
		}
		b, err := importer.Batch(rec, fields)
		if err != nil {
			return err
		}
		size := 2 * (b.Size() + vectorBytes*int64(len(b.Cols))) // the batches, and their copy as one
		if err := s.db.reserveParams(size); err != nil {
			return err
		}
		held += size
		batches = append(batches, b)
		return nil
	})
	if err != nil {
		return nil, err
	}
	rows := column.ConcatBatches(batches)
	for i, v := range rows.Cols {
		// R's NA is a boolean, so a column of nothing else says as little about its type as SQL's NULL does.
		if v.Type.Kind == column.Bool && v.NullCount() == v.Len {
			fields[i].Type = column.Of(column.Null)
			rows.Cols[i] = column.Nulls(fields[i].Type, v.Len)
		}
	}
	return &Params{fields: fields, rows: rows}, nil
}

// eachRecord reads a stream from outside to its end.
func eachRecord(
	ctx context.Context, stream array.RecordReader, f func(rec arrow.RecordBatch, firstRow int64) error,
) error {
	for row := int64(0); ctx.Err() == nil && stream.Next(); {
		rec := stream.RecordBatch()
		if rec == nil {
			return errs.New(errs.Data, "the stream gave a nil record")
		}
		if err := f(rec, row); err != nil {
			return err
		}
		row += rec.NumRows()
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return streamError(stream.Err())
}

func streamError(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.IO, "reading the input stream: %w", err)
}

// match puts the columns in the order of a script's parameters. As soon as one column has the name of a named
// parameter, all are matched by name: matching by position could then swap values unnoticed.
func (p *Params) match(names []string) (*column.Batch, error) {
	nothingBound := p == nil || len(p.fields) == 0 && p.rows.Len == 0
	if len(names) == 0 && nothingBound {
		return &column.Batch{Len: 1}, nil // the script runs once
	}
	if p == nil {
		return nil, errs.New(errs.Invalid, "the statement has %d parameters, and none is bound", len(names))
	}
	columns := make(map[string]int, len(p.fields))
	for i, f := range slices.Backward(p.fields) { // so that the first of two equal names wins
		name := strings.TrimPrefix(f.Name, "$")
		columns[strings.ToLower(name)] = i
	}
	byName := p.ByName
	for _, name := range names {
		_, bound := columns[strings.ToLower(name)]
		isNumbered := name[0] <= '9'
		if bound && !isNumbered {
			byName = true
		}
	}
	if !byName {
		if len(p.fields) != len(names) {
			return nil, errs.New(errs.Invalid, "the statement has %d parameters, but %d are bound", len(names), len(p.fields))
		}
		return p.rows, nil
	}
	out := &column.Batch{Len: p.rows.Len}
	for _, name := range names {
		i, ok := columns[strings.ToLower(name)]
		if !ok {
			return nil, errs.New(errs.Invalid, "no value is bound to the parameter $%s", name)
		}
		out.Cols = append(out.Cols, p.rows.Cols[i])
	}
	return out, nil
}

// rowOf returns one row of parameters, or nil past the last, which has the binder infer their types.
func rowOf(params *column.Batch, row int) []*column.Vector {
	if row >= params.Len {
		return nil
	}
	return params.Slice(row, row+1).Map(1, (*column.Vector).Plain).Cols
}

// batchSource makes a batch something to scan.
func batchSource(b *column.Batch) source.Source {
	fields := make([]column.Field, len(b.Cols))
	for i, v := range b.Cols {
		fields[i].Type = v.Type
	}
	return catalog.Borrowed(fields, b)
}
