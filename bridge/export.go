package bridge

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Export writes src to dest, which is a local path or an s3:// address. It reads src on the calling goroutine,
// only once dest is known to be free, and does not release it.
// After an error or a cancellation dest is as it was, unless the error is [ErrPublished] or [ErrUncertain].
func Export(ctx context.Context, src array.RecordReader, dest string, opts Options) (_ Result, err error) {
	defer errs.Finish(&err)
	if err := opts.validate(); err != nil {
		return Result{}, err
	}
	if !opts.isDataset(dest) {
		return exportFile(ctx, src, dest, opts)
	}
	job, err := Begin(ctx, dest, opts)
	if err != nil {
		return Result{}, err
	}
	defer job.Abort()
	shape, err := newShape(src, opts, job.keysInFiles)
	if err != nil {
		return Result{}, err
	}
	// A mismatch should not wait for the end of the job.
	if _, err := job.checkExisting(shape.signature()); err != nil {
		return Result{}, err
	}
	staged, err := stageFiles(ctx, job.dataset, shape, opts)
	if err != nil {
		return Result{}, err
	}
	return job.commit(ctx, shape.signature(), staged)
}

func exportFile(ctx context.Context, src array.RecordReader, dest string, opts Options) (Result, error) {
	var f *file
	var check func(storage.File) error
	if opts.Verify {
		check = func(stored storage.File) error { return f.sums.verify(ctx, stored, dest) }
	}
	fill := func(w io.Writer) error {
		shape, err := newShape(src, opts, false)
		if err != nil {
			return err
		}
		f, err = newFile(ctx, w, shape.whole, opts.Parquet, opts.Verify)
		if err != nil {
			return err
		}
		defer f.Abort()
		progress := func() (int64, int) { return f.stored.Load(), 1 }
		write := func(rec arrow.RecordBatch, _ int64) error { return f.write(rec) }
		if err := pump(ctx, shape.src, opts.Progress, progress, write); err != nil {
			return err
		}
		return f.Close()
	}
	caller := opts.caller()
	pending := storage.NewFile{Overwrite: opts.Mode == Overwrite, Fill: fill, Check: check}
	if err := publish.File(ctx, caller.Access, dest, pending); err != nil {
		return Result{}, caller.Advise(err)
	}
	return Result{Rows: f.rows, Bytes: f.stored.Load(), Files: 1}, nil
}

// pump hands write each record of src, and the number of its first row.
func pump(ctx context.Context, src array.RecordReader, report func(Result), written func() (int64, int),
	write func(arrow.RecordBatch, int64) error,
) error {
	var soFar Result
	for ctx.Err() == nil && src.Next() {
		rec := src.RecordBatch()
		if rec == nil {
			return errs.New(errs.Invalid, "the source gave a nil record")
		}
		if err := write(rec, soFar.Rows); err != nil {
			return err
		}
		soFar.Rows += rec.NumRows()
		if report != nil {
			soFar.Bytes, soFar.Files = written()
			report(soFar)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errs.Default(errs.IO, src.Err())
}
