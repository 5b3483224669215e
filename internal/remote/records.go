package remote

import (
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Batches reads Arrow records as batches that share no memory with them.
type Batches struct {
	Fields []column.Field
	// Next returns the next batch, or nil after the last.
	Next func() (*column.Batch, error)
}

// BatchesOf checks and copies records from outside, and passes on the batches of the engine's own. The caller still
// releases the reader.
func BatchesOf(reader array.RecordReader) (Batches, error) {
	if own, ok := reader.(*column.StreamReader); ok {
		fields, err := own.Stream.Fields()
		return Batches{Fields: fields, Next: own.Stream.Next}, err
	}
	fields, err := column.FromArrow(reader.Schema())
	if err != nil {
		return Batches{}, err
	}
	r := &records{reader: reader, fields: fields, importer: column.Importer{Copy: true}}
	return Batches{Fields: fields, Next: r.next}, nil
}

type records struct {
	reader   array.RecordReader
	fields   []column.Field
	importer column.Importer
	rows     int64 // read so far
}

func (r *records) next() (*column.Batch, error) {
	if !r.reader.Next() {
		return nil, errs.Default(errs.IO, r.reader.Err())
	}
	rec := r.reader.RecordBatch()
	if rec == nil || int(rec.NumCols()) != len(r.fields) {
		return nil, errs.New(errs.Data, "a record does not have the columns of its stream")
	}
	if err := seams.Validate(rec, r.rows); err != nil {
		return nil, err
	}
	if err := seams.CheckAnnotated(rec, r.rows); err != nil {
		return nil, err
	}
	r.rows += rec.NumRows()
	return r.importer.Batch(rec, r.fields)
}
