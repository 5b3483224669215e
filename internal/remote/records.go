package remote

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/cut"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Batches reads Arrow records as batches that share no memory with them.
type Batches struct {
	Fields []column.Field
	// Next returns the next batch, or nil after the last.
	Next func() (*column.Batch, error)
}

// BatchesOf checks and copies records from outside, and passes on the batches of the engine's own. The caller still
// releases the reader. A large record comes as several batches.
func BatchesOf(ctx context.Context, reader array.RecordReader) (Batches, error) {
	if own, ok := reader.(*column.StreamReader); ok {
		fields, err := own.Stream.Fields()
		return Batches{Fields: fields, Next: own.Stream.Next}, err
	}
	fields, err := column.FromArrow(reader.Schema())
	if err != nil {
		return Batches{}, err
	}
	r := &records{ctx: ctx, reader: reader, fields: fields, claim: mem.NewClaim(ctx, "copying a batch of Arrow data")}
	return Batches{Fields: fields, Next: r.next}, nil
}

type records struct {
	ctx      context.Context
	reader   array.RecordReader
	fields   []column.Field
	importer column.Importer
	claim    *mem.Claim // for the last batch
	record   cut.Cutter
	rows     int64 // read so far
}

func (r *records) next() (*column.Batch, error) {
	for !r.record.HasRows() {
		if !r.reader.Next() {
			r.claim.Release()
			return nil, errs.Default(errs.IO, r.reader.Err())
		}
		if err := r.start(r.reader.RecordBatch()); err != nil {
			return nil, err
		}
	}
	run, err := r.record.Next()
	if err != nil {
		return nil, err
	}
	if err := r.claim.Resize(int64(run.Bytes)); err != nil {
		return nil, err
	}
	return run.Batch(&r.importer, r.fields)
}

func (r *records) start(rec arrow.RecordBatch) error {
	if rec == nil || int(rec.NumCols()) != len(r.fields) {
		return errs.New(errs.Data, "a record does not have the columns of its stream")
	}
	if err := seams.Validate(rec, r.rows); err != nil {
		return err
	}
	if err := seams.CheckAnnotated(rec, r.rows); err != nil {
		return err
	}
	r.rows += rec.NumRows()
	r.record = cut.New(r.ctx, rec, true)
	return r.ctx.Err()
}
