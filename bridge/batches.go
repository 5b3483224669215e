package bridge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// visitor takes batches one after another, and may keep them.
type visitor = func(*column.Batch) error

// batchInput is an input whose rows are made as vectors, and need no more checks.
type batchInput struct {
	fields []column.Field
	each   func(ctx context.Context, visit visitor, progress func(rows int64)) error
}

func (in batchInput) eachBatch(ctx context.Context, visit visitor, progress func(int64)) error {
	return in.each(ctx, visit, progress)
}

func (in batchInput) eachRecord(ctx context.Context, visit func(arrow.RecordBatch) error, progress func(int64)) error {
	exporter := newFileExporter(in.fields)
	return in.each(ctx, func(b *column.Batch) error { return visitRecords(exporter, b, visit) }, progress)
}

// mappedInput returns another input's rows after a conversion that gives them these fields.
func mappedInput(source input, fields []column.Field, convert func(*column.Batch) (*column.Batch, error)) input {
	return batchInput{fields, func(ctx context.Context, visit visitor, progress func(int64)) error {
		return source.eachBatch(ctx, converting(convert, visit), progress)
	}}
}

// converting returns a visitor that converts each batch for another.
func converting(convert func(*column.Batch) (*column.Batch, error), visit visitor) visitor {
	return func(b *column.Batch) error {
		converted, err := convert(b)
		if err != nil {
			return err
		}
		return visit(converted)
	}
}

func noProgress(int64) {}
