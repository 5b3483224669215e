package bridge

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// sliceRows bounds the rows that are converted, split or hashed in one step.
const sliceRows = 64 << 10

// input is the rows of an export. The writer of a file takes them as records, and the splitter as vectors. They are
// validated once, and converted only if they came in the other form.
//
// Both methods read to the end, and call progress with the number of rows so far after each of the source's batches.
type input interface {
	eachRecord(ctx context.Context, visit func(arrow.RecordBatch) error, progress func(rows int64)) error
	eachBatch(ctx context.Context, visit func(*column.Batch) error, progress func(rows int64)) error
}

// newInput also returns the fields of src with their categories, for which it may read the first rows.
func newInput(src array.RecordReader, fields []column.Field, threads int) (input, []column.Field, error) {
	if reader, ok := src.(*column.StreamReader); ok {
		return newStreamInput(reader.Stream, src.Schema(), fields)
	}
	fields, src = column.Peek(fields, src)
	return &recordInput{src: src, fields: fields, threads: cmp.Or(threads, runtime.GOMAXPROCS(0))}, fields, nil
}

// recordInput is Arrow records, from any producer.
type recordInput struct {
	src     array.RecordReader
	fields  []column.Field
	threads int

	unchecked bool // eachRecord leaves validation to its visitor
}

// leaveChecksToWriter is for an input whose records go to one Parquet writer, and nowhere else. The writer validates
// them on its workers, in passing. It knows nothing of annotations, though, whose checks need valid records.
func leaveChecksToWriter(in input) {
	if records, ok := in.(*recordInput); ok {
		annotated := func(f column.Field) bool { return f.Type.HasAnnotation() }
		records.unchecked = !slices.ContainsFunc(records.fields, annotated)
	}
}

func (in *recordInput) eachRecord(
	ctx context.Context, visit func(arrow.RecordBatch) error, progress func(int64),
) error {
	var rows int64
	for ctx.Err() == nil && in.src.Next() {
		rec := in.src.RecordBatch()
		if rec == nil {
			return errs.New(errs.Invalid, "the source gave a nil record")
		}
		if err := in.visitRecord(ctx, rec, rows, visit); err != nil {
			return err
		}
		rows += rec.NumRows()
		progress(rows)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errs.Default(errs.IO, in.src.Err())
}

func (in *recordInput) visitRecord(
	ctx context.Context, rec arrow.RecordBatch, firstRow int64, visit func(arrow.RecordBatch) error,
) error {
	if in.unchecked {
		return visit(rec)
	}
	// The rows are checked here, where they still have the source's numbers.
	return column.EachValid(ctx, rec, firstRow, in.threads, visit)
}

func (in *recordInput) eachBatch(ctx context.Context, visit func(*column.Batch) error, progress func(int64)) error {
	var importer column.Importer
	visitSlice := func(rec arrow.RecordBatch) error {
		importer.Copy = !arrowbuf.Sealed(rec) // rows are held back, and the source may reuse its memory
		b, err := importer.Batch(rec, in.fields)
		if err != nil {
			return err
		}
		return visit(b)
	}
	return in.eachRecord(ctx, func(rec arrow.RecordBatch) error {
		return inSlices(rec, func() int64 { return sliceRows }, visitSlice)
	}, progress)
}

// streamInput is the vectors of a query that the engine runs for COPY or the CLI.
type streamInput struct {
	stream   column.Stream
	fields   []column.Field
	exporter *column.Exporter
	first    *column.Batch // read for its categories, and not yet visited
}

func newStreamInput(stream column.Stream, schema *arrow.Schema, fields []column.Field) (input, []column.Field, error) {
	own, err := stream.Fields()
	if err != nil {
		return nil, nil, errs.Default(errs.IO, err)
	}
	in := &streamInput{stream: stream, fields: fields, exporter: newFileExporter(own)}
	if !column.AnyCategories(fields) {
		return in, fields, nil
	}
	// The categories are those of the first record that the rows would make, as for any other source.
	in.first, err = stream.Next()
	if err != nil {
		return nil, nil, errs.Default(errs.IO, err)
	}
	var sample arrow.RecordBatch
	if in.first != nil {
		recs, err := in.exporter.Records(in.first)
		if err != nil {
			return nil, nil, err
		}
		sample = recs[0]
	}
	in.fields = column.CategorizeBy(fields, schema, sample)
	return in, in.fields, nil
}

// newFileExporter returns the exporter for an input's vectors, which have passed the seam checks.
func newFileExporter(fields []column.Field) *column.Exporter {
	exporter := column.NewExporter(fields, column.AnyLayout)
	exporter.Checked = true
	return exporter
}

func (in *streamInput) eachRecord(
	ctx context.Context, visit func(arrow.RecordBatch) error, progress func(int64),
) error {
	return in.read(ctx, func(b *column.Batch) error { return visitRecords(in.exporter, b, visit) }, progress)
}

func (in *streamInput) eachBatch(ctx context.Context, visit func(*column.Batch) error, progress func(int64)) error {
	return in.read(ctx, func(b *column.Batch) error {
		for lo := 0; lo < b.Len; lo += sliceRows {
			slice := b.Slice(lo, min(lo+sliceRows, b.Len))
			if err := visit(column.Conform(slice, in.fields)); err != nil {
				return err
			}
		}
		return nil
	}, progress)
}

func (in *streamInput) read(ctx context.Context, visit func(*column.Batch) error, progress func(int64)) error {
	var rows int64
	for ctx.Err() == nil {
		b, err := in.next()
		if err != nil || b == nil {
			return cmp.Or(ctx.Err(), errs.Default(errs.IO, err))
		}
		if err := column.CheckJSON(in.fields, b, rows); err != nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
		rows += int64(b.Len)
		progress(rows)
	}
	return ctx.Err()
}

func (in *streamInput) next() (*column.Batch, error) {
	first := in.first
	if first == nil {
		return in.stream.Next()
	}
	in.first = nil
	return first, nil
}

// visitRecords converts a batch, and visits the records that it makes.
func visitRecords(exporter *column.Exporter, b *column.Batch, visit func(arrow.RecordBatch) error) error {
	recs, err := exporter.Records(b)
	if err != nil {
		return err
	}
	for _, rec := range recs {
		if err := visit(rec); err != nil {
			return err
		}
	}
	return nil
}

// inSlices visits rec in slices. It asks maxRows for the size of each.
func inSlices(rec arrow.RecordBatch, maxRows func() int64, visit func(arrow.RecordBatch) error) error {
	for lo := int64(0); lo < rec.NumRows(); {
		rows := min(maxRows(), rec.NumRows()-lo)
		if rows == rec.NumRows() {
			return visit(rec)
		}
		slice := arrowbuf.Slice(rec, lo, lo+rows)
		err := visit(slice)
		slice.Release()
		if err != nil {
			return err
		}
		lo += rows
	}
	return nil
}

// progressOf adapts the option Progress, which may be nil, to an input. written counts what has been written so far.
func progressOf(report func(Result), written func() (bytes int64, files int)) func(rows int64) {
	return func(rows int64) {
		if report != nil {
			bytes, files := written()
			report(Result{Rows: rows, Bytes: bytes, Files: files})
		}
	}
}
