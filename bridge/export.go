package bridge

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Export writes src to dest, which is a local path or an s3:// or gs:// address. It reads src on the calling goroutine,
// only once dest is known to be free, and does not release it.
// After an error or a cancellation dest is as it was, unless the error is [ErrPublished] or [ErrUncertain].
func Export(ctx context.Context, src array.RecordReader, dest string, opts Options) (_ Result, err error) {
	defer errs.Finish(&err)
	ctx, end := detach.WithCaller(ctx)
	defer end()
	opts, err = opts.forExport(ctx, dest)
	if err != nil {
		return Result{}, err
	}
	if !opts.isDirectory(dest) {
		result, err := exportFile(ctx, src, dest, opts)
		var isTable bool
		opts, isTable = opts.recognised(err)
		if !isTable {
			return result, err
		}
	}
	job, err := Begin(ctx, dest, opts)
	if err != nil {
		return Result{}, err
	}
	defer job.abort(ctx)
	src, done := column.WithRangeIndex(ctx, src) // one file can state a range, but a dataset cannot
	defer done()
	shape, err := newShape(src, opts, job.dest.keyNames(opts))
	if err != nil {
		return Result{}, err
	}
	// A mismatch should not wait for the end of the job.
	if err := job.dest.plan(ctx, shape); err != nil {
		return Result{}, err
	}
	staged, err := stageFiles(ctx, job.dest.files(), shape, opts)
	if err != nil {
		return Result{}, err
	}
	return job.commit(ctx, shape, staged)
}

func exportFile(ctx context.Context, src array.RecordReader, dest string, opts Options) (Result, error) {
	var f *file
	var check func(storage.File) error
	if opts.Verify {
		check = func(stored storage.File) error { return f.verify(ctx, stored, dest) }
	}
	fill := func(w io.Writer) error {
		src := src
		if opts.Format.isEncoded() { // only a footer can state a range
			var done func()
			src, done = column.WithRangeIndex(ctx, src)
			defer done()
		}
		shape, err := newShape(src, opts, nil)
		if err != nil {
			return err
		}
		f, err = newSingleFile(ctx, w, shape, factsOf(src).Copied, opts)
		if err != nil {
			return err
		}
		defer f.Abort()
		f.keepWithin(opts)
		if !opts.Verify && !opts.Format.isEncoded() {
			leaveChecksToWriter(shape.input)
		}
		written := func() (int64, int) { return f.stored.Load(), 1 }
		if err := shape.input.eachRecord(ctx, f.write, progressOf(opts.Progress, written)); err != nil {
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

// newSingleFile starts the only file of an export. copied is the metadata of a file that the rows are a copy of.
func newSingleFile(ctx context.Context, w io.Writer, s *shape, copied arrow.Metadata, opts Options) (*file, error) {
	encoder, err := newEncoder(s, opts, storage.TempScratch)
	switch {
	case err != nil:
		return nil, err
	case encoder != nil:
		return newEncodedFile(ctx, w, s.fields, encoder, opts.Verify)
	}
	description := parquetprivate.Description{Order: s.orderInFiles()}
	return newParquetFile(ctx, w, withCopiedKeys(s.whole, copied), opts.Parquet, description, opts.Verify)
}
