package bridge

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/structs"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// ExportStructs is [Export] for a slice of structs, or of pointers to them.
//
// Each exported field is a column. The tag `ursus:"name"` names it, and `ursus:"-"` leaves it out.
// docs/structs.md lists the types, and the options that may follow the name.
func ExportStructs[T any](ctx context.Context, rows []T, dest string, opts Options) (Result, error) {
	records, err := structs.FromSlice(rows, structs.UntilReleased)
	if err != nil {
		return Result{}, err
	}
	defer records.Release()
	return Export(ctx, records, dest, opts)
}

// ExportSeq is [ExportStructs] for an iterator, in memory that does not grow with the rows.
//
// Each row is copied whole before yield returns, so the iterator may reuse it and all that it points to.
// The iterator runs once, on another goroutine, and a panic in it fails the export with [ErrInternal].
// ExportSeq returns only after the iterator has, unless ctx ends while the iterator is blocked.
func ExportSeq[T any](ctx context.Context, rows iter.Seq[T], dest string, opts Options) (Result, error) {
	withoutErrors := func(yield func(T, error) bool) {
		rows(func(row T) bool { return yield(row, nil) })
	}
	return ExportSeq2(ctx, withoutErrors, dest, opts)
}

// ExportSeq2 is [ExportSeq] for an iterator that can fail. Its first error fails the export, and dest stays as it was.
func ExportSeq2[T any](ctx context.Context, rows iter.Seq2[T, error], dest string, opts Options) (Result, error) {
	records, err := structs.FromSeq(ctx, rows)
	if err != nil {
		return Result{}, err
	}
	defer records.Release()
	return Export(ctx, records, dest, opts)
}

// FromStructs returns a slice of structs as a stream of records, for ADBC's ingest or for [Stage].
// The rows are copied as the stream is read, and must not change until then.
func FromStructs[T any](rows []T) (array.RecordReader, error) {
	return structs.FromSlice(rows, structs.Forever)
}

// Structs returns an iterator that reads a stream of records into structs. An error is the last thing that it yields.
// It does not release the stream.
//
// Fields find their columns by name, and other columns are passed over. It is an error if a column is missing, or if a
// field cannot hold a value exactly, as an int cannot hold NULL or 1.5.
func Structs[T any](ctx context.Context, records array.RecordReader) iter.Seq2[T, error] {
	return structs.Rows[T](ctx, records)
}

// ReadStructs reads one Parquet file into structs, by the rules of [Structs]. It decodes only their columns.
// path is local, or an s3:// address that AWS's environment variables and files give access to.
// For other formats, datasets and lake tables, use QueryStructs of package driver.
func ReadStructs[T any](ctx context.Context, path string) (_ []T, err error) {
	defer errs.Finish(&err)
	if err := structs.Check[T](); err != nil {
		return nil, err
	}
	stored, err := Options{}.caller().Access.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: path})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	names, err := structs.Columns[T](f.Schema())
	if err != nil {
		return nil, err
	}
	var opts parquetio.ReadOptions
	for _, name := range names {
		opts.Columns = append(opts.Columns, []string{name})
	}
	records, err := f.Read(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer records.Release()
	return structs.Collect[T](ctx, records)
}
