package structs

import (
	"cmp"
	"context"
	"iter"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Check refuses a type that cannot be a row.
func Check[T any]() error {
	_, err := planRow(reflect.TypeFor[T]())
	return err
}

// Columns returns the names of the columns of a schema that rows of type T are read from.
func Columns[T any](schema *arrow.Schema) ([]string, error) {
	d, err := newRowDecoder(reflect.TypeFor[T](), schema)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(d.positions))
	for i, position := range d.positions {
		names[i] = schema.Field(position).Name
	}
	return names, nil
}

// rowDecoder reads the records of one stream. It converts only the columns that the row has a field for.
type rowDecoder struct {
	plan      rowPlan
	width     int          // of the stream
	positions []int        // in the stream
	typ       *column.Type // a struct of the columns at those positions
	decode    decoder
	importer  column.Importer
}

func newRowDecoder(t reflect.Type, schema *arrow.Schema) (*rowDecoder, error) {
	plan, err := planRow(t)
	if err != nil {
		return nil, err
	}
	if schema == nil {
		return nil, errs.New(errs.Invalid, "the stream has no schema")
	}
	names := make([]string, schema.NumFields())
	for i := range names {
		names[i] = schema.Field(i).Name
	}
	d := &rowDecoder{plan: plan, width: len(names)}
	d.positions, err = plan.findColumns(names)
	if err != nil {
		return nil, err
	}
	fields := make([]column.Field, len(d.positions))
	for i, position := range d.positions {
		fields[i].Name = plan.members[i].name
		fields[i].Type, err = column.TypeFromArrow(schema.Field(position))
		if err != nil {
			return nil, err
		}
	}
	d.typ = column.StructOf(fields...)
	d.decode, err = structDecoder(plan.node, d.typ)
	return d, err
}

// vector checks a record, and returns its rows as structs.
func (d *rowDecoder) vector(rec arrow.RecordBatch, firstRow int64) (*column.Vector, error) {
	if rec == nil || int(rec.NumCols()) != d.width {
		return nil, errs.New(errs.Data, "a record lacks the %d columns of its stream", d.width)
	}
	if err := seams.Validate(rec, firstRow); err != nil {
		return nil, err
	}
	d.importer.NextBatch()
	kids := make([]*column.Vector, len(d.positions))
	for i, position := range d.positions {
		var err error
		kids[i], err = d.importer.Vector(rec.Column(position).Data(), d.typ.Fields[i].Type)
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "column %q: %w", rec.ColumnName(position), err)
		}
	}
	return column.NewNested(d.typ, int(rec.NumRows()), kids, nil), nil
}

// store puts row i in a zero value of the row's type.
func (d *rowDecoder) store(rows *column.Vector, i int, to address) error {
	if d.plan.indirect {
		target := allocate(d.plan.goType)
		*at[address](to) = target
		to = target
	}
	return d.decode(rows, i, to)
}

// Rows returns an iterator over a stream's rows, which share no memory with it. An error comes last.
func Rows[T any](ctx context.Context, records array.RecordReader) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := eachRow(ctx, records, func(row T) bool { return yield(row, nil) }); err != nil {
			var zero T
			yield(zero, err)
		}
	}
}

// Collect returns all of a stream's rows, or none and an error.
func Collect[T any](ctx context.Context, records array.RecordReader) ([]T, error) {
	rows := []T{}
	err := eachRow(ctx, records, func(row T) bool {
		rows = append(rows, row)
		return true
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

func eachRow[T any](ctx context.Context, records array.RecordReader, visit func(T) bool) error {
	if records == nil {
		return errs.New(errs.Invalid, "the stream is nil")
	}
	d, err := newRowDecoder(reflect.TypeFor[T](), records.Schema())
	if err != nil {
		return err
	}
	var number int64
	var row, zero T
	for ctx.Err() == nil && records.Next() {
		rows, err := d.vector(records.RecordBatch(), number)
		if err != nil {
			return err
		}
		for i := 0; i < rows.Len && ctx.Err() == nil; i++ {
			row = zero
			if err := d.store(rows, i, addressOf(&row)); err != nil {
				return inRow(number, err)
			}
			if !visit(row) {
				return nil
			}
			number++
		}
	}
	return cmp.Or(ctx.Err(), errs.Default(errs.IO, records.Err()))
}
