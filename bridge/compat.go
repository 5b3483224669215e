package bridge

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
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
	s.input = sparkInput(s.input, converter)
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

// sparkInput returns another input after conversion for Spark.
func sparkInput(source input, converter *spark.Converter) input {
	converted := mappedInput(source, converter.Fields, converter.Convert)
	return batchInput{converter.Fields, func(ctx context.Context, visit visitor, progress func(int64)) error {
		if err := converted.eachBatch(ctx, visit, progress); err != nil {
			return err
		}
		return converter.Finish()
	}}
}

// checkForSpark refuses to add to a dataset whose own columns Spark cannot read.
func checkForSpark(columns []column.Field, parquetIntervals bool) error {
	if parquetIntervals {
		return errs.New(errs.Invalid,
			"Spark cannot read this dataset, whose files have Parquet's INTERVAL: overwrite it with its own rows first")
	}
	converter, err := spark.NewConverter(columns, nil)
	if err != nil {
		return err
	}
	for i, f := range columns {
		if !f.Type.Equal(converter.Fields[i].Type) {
			return errs.New(errs.Invalid,
				"column %q is %s there and %s for Spark: overwrite the dataset with its own rows first",
				f.Name, f.Type, converter.Fields[i].Type)
		}
	}
	return nil
}
