// Package fileio is the contract between the table of formats and each format's folder, with what the folders share:
// file.go opens a listed file, and option.go parses the named arguments of a table function. For CSV and JSON,
// text.go reads text in chunks, digits.go and uuid.go read its values, and cast.go converts those to the types that an
// option gives.
package fileio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Reader opens the files of one call of a table function.
type Reader interface {
	// Options returns the format's own named arguments. Each one's function stores its value in the reader.
	Options() Options
	// Open learns a file's columns. It is called for several files at once, and leaves none of them open.
	Open(ctx context.Context, file File) (source.Source, error)
	// Reconcile sees all the sources that Open gave, before their fields are asked for.
	// A format that infers types uses it to make the files agree.
	Reconcile(ctx context.Context, sources []source.Source) error
}

// Named puts a file's path before an error, if there is one.
func Named(path string, err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.KindOf(err), "%s: %w", path, err)
}

// EachBatch calls visit with the rows of src as columns, in batches of at most column.BatchRows rows.
func EachBatch(src array.RecordReader, fields []column.Field, visit func(*column.Batch) error) error {
	next := batchesOf(src, fields)
	for {
		b, err := next()
		if err != nil || b == nil {
			return err
		}
		for lo := 0; lo < b.Len; lo += column.BatchRows {
			if err := visit(b.Slice(lo, min(lo+column.BatchRows, b.Len))); err != nil {
				return err
			}
		}
	}
}

// batchesOf returns a function that gives each batch of src, and then nil. A column.Stream is read without Arrow.
func batchesOf(src array.RecordReader, fields []column.Field) func() (*column.Batch, error) {
	if reader, ok := src.(*column.StreamReader); ok {
		return func() (*column.Batch, error) {
			b, err := reader.Stream.Next()
			if err != nil || b == nil {
				return nil, err
			}
			return column.Conform(b, fields), nil
		}
	}
	var importer column.Importer
	return func() (*column.Batch, error) {
		if !src.Next() {
			return nil, src.Err()
		}
		return importer.Batch(src.RecordBatch(), fields)
	}
}
