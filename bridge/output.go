package bridge

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// How files are cut at Options.FileBytes.
const (
	firstRows       = 64      // are written before anything is known about the size of a row
	firstPageBytes  = 4 << 20 // past this size, the writer's estimate rests on pages that it has compressed
	shortfallShare  = 5       // a file is full when it lacks less than this part of the target
	leastGrowthPart = 16      // each step adds at least this part of the rows so far
)

// output is the files of one directory of a dataset, of which at most one is open.
type output struct {
	*stager
	dir string

	// Of the open file.
	file     *file
	sink     storage.Sink
	part     *part
	measured bool // a row group has ended, so the size is more than a guess
}

// start opens a new file.
func (o *output) start(schema *arrow.Schema, opts parquetio.WriterOptions) error {
	name, sink, err := o.files.create(o.ctx, o.dir)
	if err != nil {
		return err
	}
	f, err := o.newFile(sink, schema, opts)
	if err != nil {
		sink.Abort()
		return err
	}
	f.keepWithin(o.opts)
	o.file = f
	o.sink = sink
	o.part = &part{Part: storage.Part{Name: name, Dir: o.dir}}
	o.measured = false
	o.open = append(o.open, o)
	o.parts = append(o.parts, o.part)
	return nil
}

func (o *output) newFile(sink storage.Sink, schema *arrow.Schema, opts parquetio.WriterOptions) (*file, error) {
	if o.encoder == nil {
		description := parquetprivate.Description{Order: o.shape.orderInFiles(), InDataset: true}
		return newParquetFile(o.ctx, sink, schema, opts, description, o.opts.Verify)
	}
	fields := o.shape.fields // as a file without rows has them
	if schema.NumFields() < len(fields) {
		fields = pick.At(fields, o.shape.stored)
	}
	return newEncodedFile(o.ctx, sink, fields, o.encoder, o.opts.Verify)
}

// Write takes a partition's rows.
func (o *output) Write(b *column.Batch) error { return visitRecords(o.exporter, b, o.writeRecord) }

func (o *output) writeRecord(rec arrow.RecordBatch) error {
	return inSlices(rec, o.rowsThatFit, o.writeSlice)
}

// writeSlice adds rows to the open file or to a new one, and closes that if it is full.
func (o *output) writeSlice(rec arrow.RecordBatch) error {
	if o.file == nil {
		if err := o.start(o.shape.schema, o.shape.parquet); err != nil {
			return err
		}
	}
	if err := o.file.write(rec); err != nil {
		return err
	}
	target := o.opts.FileBytes
	mustMeasure := o.encoder != nil && !o.measured // nothing but writing rows tells their size as text
	if target > 0 && (mustMeasure || o.estimate() >= target) {
		o.measured = true
		if err := o.file.Flush(); err != nil {
			return err
		}
		if o.file.Size() >= target-target/shortfallShare {
			return o.Close()
		}
	}
	return o.limitMemory()
}

// estimate is the open file's size. Before its first page the writer guesses that compression halves the rows,
// which must not let a small file overshoot.
func (o *output) estimate() int64 {
	size := o.file.Size()
	if o.measured || size > firstPageBytes {
		return size
	}
	return 2 * size
}

// rowsThatFit guesses how many more rows reach the target size, and at most doubles the rows that the guess rests on.
func (o *output) rowsThatFit() int64 {
	switch {
	case o.opts.FileBytes == 0:
		return math.MaxInt64
	case o.file == nil:
		return firstRows
	}
	size := float64(max(o.estimate(), 1))
	rows := float64(o.file.rows)
	guess := rows * (float64(o.opts.FileBytes) - size) / size
	return int64(min(max(guess, rows/leastGrowthPart, 1), rows))
}

// Close finishes the open file in the background.
func (o *output) Close() error {
	if o.file == nil {
		return nil
	}
	weight := min(max(o.file.Buffered(), closingBytes/int64(o.maxOpen)), closingBytes)
	if err := o.closingMemory.Acquire(o.ctx, weight); err != nil {
		return err
	}
	done := *o
	o.closedBytes += o.file.Size()
	o.file = nil
	o.open = slices.DeleteFunc(o.open, func(open *output) bool { return open == o })
	o.closing.Go(func() (err error) {
		defer o.closingMemory.Release(weight)
		defer errs.Recover(&err)
		defer done.abort()
		return done.finish()
	})
	return nil
}

func (o *output) finish() (err error) {
	if o.files.needsFooters() {
		o.part.Footer, err = o.file.closeForFooter()
	} else {
		err = o.file.Close()
	}
	if err != nil {
		return err
	}
	if err := o.sink.Close(); err != nil {
		return err
	}
	o.part.Rows = o.file.rows
	o.part.Size = o.file.stored.Load()
	if !o.opts.Verify {
		return nil
	}
	stored, err := o.files.open(o.ctx, o.part.Part)
	if err != nil {
		return err
	}
	defer stored.Close()
	return o.file.verify(o.ctx, stored, "the new file in "+o.dir+"/")
}

// abort does nothing to a file that is finished.
func (o *output) abort() {
	o.file.Abort()
	o.sink.Abort()
}
