package bridge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/spark"
)

// Compat names a program that must be able to read an export. The empty name keeps every type as it is.
type Compat string

// CompatSpark writes only what Spark reads: UUIDs and times of day as text, timestamps and durations in microseconds,
// and integers with a sign. A value that would lose something is an error that names its column and row.
const CompatSpark Compat = "spark"

// Validate refuses a name that is not known.
func (c Compat) Validate() error {
	if c != "" && c != CompatSpark {
		return errs.New(errs.Invalid, "there is no compatibility mode %q: the only one is %s", string(c), CompatSpark)
	}
	return nil
}

// convertForSpark changes the shape's input and columns to those that Spark reads. source is the caller's schema.
func (s *shape) convertForSpark(source *arrow.Schema) error {
	if parquetprivate.ParquetIntervals(&s.parquet) {
		return errs.New(errs.Invalid,
			"Spark cannot read this dataset, whose files have Parquet's INTERVAL: overwrite it with its own rows first")
	}
	// Spark's own notes are dropped beside a type that it lacks, but will be true again once that is converted.
	if err := s.takeMetadata(source); err != nil {
		return err
	}
	converter, err := spark.NewConverter(s.fields, s.keys)
	if err != nil {
		return err
	}
	noted, ok := notes.WithSparkIntervals(column.NotedSchema(converter.Fields).Fields())
	if !ok {
		return errs.New(errs.Unsupported, "Spark would read durations as bare numbers beside a column of an extension "+
			"type: cast that column to its storage, or the durations to INTERVAL")
	}
	s.input = &sparkInput{source: s.input, converter: converter}
	s.fields = converter.Fields
	s.whole = notes.ForFile(noted, s.whole.Metadata().ToMap())
	s.schema = s.whole
	return s.takeMetadata(arrow.NewSchema(noted, nil))
}

// takeMetadata gives the shape's fields the metadata and the notes of a schema's.
func (s *shape) takeMetadata(schema *arrow.Schema) error {
	fields, err := column.FromArrow(schema)
	for i, f := range fields {
		s.fields[i].Meta = f.Meta
	}
	return err
}

// sparkInput is another input after conversion for Spark.
type sparkInput struct {
	source    input
	converter *spark.Converter
}

func (in *sparkInput) eachRecord(
	ctx context.Context, visit func(arrow.RecordBatch) error, progress func(int64),
) error {
	exporter := newFileExporter(in.converter.Fields)
	return in.eachBatch(ctx, func(b *column.Batch) error { return visitRecords(exporter, b, visit) }, progress)
}

func (in *sparkInput) eachBatch(ctx context.Context, visit func(*column.Batch) error, progress func(int64)) error {
	convert := func(b *column.Batch) error {
		converted, err := in.converter.Convert(b)
		if err != nil {
			return err
		}
		return visit(converted)
	}
	if err := in.source.eachBatch(ctx, convert, progress); err != nil {
		return err
	}
	return in.converter.Finish()
}
