package bridge

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/split"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	openBytes    = 64 << 20 // of unfinished row groups, over all open files
	closingBytes = 32 << 20 // of those in files that are being closed
	maxClosing   = 16       // files; closing mostly waits for the disk or the network
	sliceRows    = 64 << 10
)

// part is a staged file.
type part struct {
	storage.Part
	Rows int64 `json:"rows"`
}

func total(parts []part) Result {
	r := Result{Files: len(parts)}
	for _, p := range parts {
		r.Rows, r.Bytes = r.Rows+p.Rows, r.Bytes+p.Size
	}
	return r
}

// stager writes one source as the staged files of a dataset.
type stager struct {
	ctx      context.Context
	stage    storage.Stage
	shape    *shape
	opts     Options
	exporter *column.Exporter
	open     []*output
	parts    []*part // in the order in which they were started
	closed   int64   // bytes, for progress
	closing  *errgroup.Group
	room     *semaphore.Weighted
}

// stageFiles returns at least one file. For an empty source that is one with every column and no rows.
func stageFiles(ctx context.Context, stage storage.Stage, shape *shape, opts Options) ([]part, error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &stager{stage: stage, shape: shape, opts: opts, room: semaphore.NewWeighted(closingBytes)}
	s.closing, s.ctx = errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = s.closing.Wait()
		for _, out := range s.open {
			out.abort()
		}
	}()
	write := s.writeWhole
	if len(shape.keys) > 0 {
		write = s.writePartitions
	}
	err := write(shape.src)
	if err == nil && len(s.parts) == 0 {
		empty := &output{stager: s}
		if err = empty.start(shape.whole, opts.Parquet); err == nil {
			err = empty.Close()
		}
	}
	if err != nil && s.ctx.Err() != nil { // a file that failed to close stopped the rest
		err = context.Cause(s.ctx)
	}
	if err == nil {
		err = s.closing.Wait()
	}
	if err != nil {
		return nil, err
	}
	parts := make([]part, len(s.parts))
	for i, p := range s.parts {
		parts[i] = *p
	}
	return parts, nil
}

// pump checks each record here, where the rows still have the source's numbers.
func (s *stager) pump(src array.RecordReader, write func(arrow.RecordBatch) error) error {
	written := func() (int64, int) {
		bytes := s.closed
		for _, out := range s.open {
			bytes += out.file.stored.Load()
		}
		return bytes, len(s.parts)
	}
	return pump(s.ctx, src, s.opts.Progress, written, func(rec arrow.RecordBatch, firstRow int64) error {
		if err := seams.Validate(rec, firstRow); err != nil {
			return err
		}
		return write(rec)
	})
}

func (s *stager) writeWhole(src array.RecordReader) error {
	out := &output{stager: s}
	if err := s.pump(src, out.writeRecord); err != nil {
		return err
	}
	return out.Close()
}

func (s *stager) writePartitions(src array.RecordReader) error {
	shape := s.shape
	s.exporter = column.NewExporter(pick(shape.fields, shape.rest), column.AnyLayout)
	splitter := split.New(s.ctx, pick(shape.fields, shape.keys),
		func(dir string) split.Output { return &output{stager: s, dir: dir} }, s.stage.Scratch)
	defer splitter.Close()
	var importer column.Importer
	if err := s.pump(src, func(rec arrow.RecordBatch) error {
		importer.Copy = !arrowbuf.Sealed(rec) // rows are held back, and the source may reuse its memory
		return inSlices(rec, func() int64 { return sliceRows }, func(rec arrow.RecordBatch) error {
			b, err := importer.Batch(rec, shape.fields)
			if err != nil {
				return err
			}
			return splitter.Add(&column.Batch{Cols: pick(b.Cols, shape.keys), Len: b.Len}, &column.Batch{Cols: pick(b.Cols, shape.rest), Len: b.Len})
		})
	}); err != nil {
		return err
	}
	return splitter.Finish()
}

// inSlices visits rec in slices of at most rows() rows.
func inSlices(rec arrow.RecordBatch, rows func() int64, visit func(arrow.RecordBatch) error) (err error) {
	for lo, hi := int64(0), int64(0); lo < rec.NumRows() && err == nil; lo = hi {
		if hi = lo + min(rows(), rec.NumRows()-lo); hi-lo == rec.NumRows() {
			return visit(rec)
		}
		slice := rec.NewSlice(lo, hi)
		if arrowbuf.Sealed(rec) {
			slice = arrowbuf.Seal(slice)
		}
		err = visit(slice)
		slice.Release()
	}
	return err
}

// limitMemory ends the largest row groups early, while the open files together hold too much.
func (s *stager) limitMemory() error {
	if len(s.open) == 1 {
		return nil
	}
	var sum int64
	var largest *output
	for _, out := range s.open {
		if sum += out.file.Buffered(); largest == nil || out.file.Buffered() > largest.file.Buffered() {
			largest = out
		}
	}
	if sum <= openBytes {
		return nil
	}
	return largest.file.Flush()
}

// output is the files of one directory, of which at most one is open.
type output struct {
	*stager
	dir  string
	file *file
	sink storage.Sink
	part *part

	measured bool // a row group of the open file has ended
}

func (o *output) start(schema *arrow.Schema, opts parquetio.WriterOptions) error {
	name, sink, err := o.stage.Create(o.ctx)
	if err != nil {
		return err
	}
	f, err := newFile(o.ctx, sink, schema, opts, o.opts.Verify)
	if err != nil {
		sink.Abort()
		return err
	}
	o.file, o.sink, o.part = f, sink, &part{Part: storage.Part{Name: name, Dir: o.dir}}
	o.measured = false
	o.open, o.parts = append(o.open, o), append(o.parts, o.part)
	return nil
}

// Write takes a partition's rows.
func (o *output) Write(b *column.Batch) error {
	recs, err := o.exporter.Records(b)
	for i := 0; i < len(recs) && err == nil; i++ {
		err = o.writeRecord(recs[i])
	}
	return err
}

func (o *output) writeRecord(rec arrow.RecordBatch) error {
	return inSlices(rec, o.rowsThatFit, func(rec arrow.RecordBatch) error {
		if o.file == nil {
			if err := o.start(o.shape.schema, o.shape.parquet); err != nil {
				return err
			}
		}
		if err := o.file.write(rec); err != nil {
			return err
		}
		if target := o.opts.FileBytes; target > 0 && o.estimate() >= target {
			o.measured = true
			if err := o.file.Flush(); err != nil {
				return err
			}
			if o.file.Size() >= target-target/5 {
				return o.Close()
			}
		}
		return o.limitMemory()
	})
}

// estimate is the open file's size. Before its first page the writer guesses that compression halves the rows,
// which must not let a small file overshoot.
func (o *output) estimate() int64 {
	const firstPage = 4 << 20
	if size := o.file.Size(); o.measured || size > firstPage {
		return size
	}
	return 2 * o.file.Size()
}

// rowsThatFit guesses how many more rows reach the target size, and at most doubles what the guess rests on.
func (o *output) rowsThatFit() int64 {
	const first = 64
	switch {
	case o.opts.FileBytes == 0:
		return 1 << 62
	case o.file == nil:
		return first
	}
	size, rows := float64(max(o.estimate(), 1)), float64(o.file.rows)
	return int64(min(max(rows*(float64(o.opts.FileBytes)-size)/size, rows/16, 1), rows))
}

// Close finishes the open file in the background.
func (o *output) Close() error {
	if o.file == nil {
		return nil
	}
	weight := min(max(o.file.Buffered(), closingBytes/maxClosing), closingBytes)
	if err := o.room.Acquire(o.ctx, weight); err != nil {
		return err
	}
	done := *o
	o.closed += o.file.Size()
	o.file, o.open = nil, slices.DeleteFunc(o.open, func(open *output) bool { return open == o })
	o.closing.Go(func() (err error) {
		defer o.room.Release(weight)
		defer errs.Recover(&err)
		defer done.abort()
		return done.finish()
	})
	return nil
}

func (o *output) finish() error {
	if err := o.file.Close(); err != nil {
		return err
	}
	if err := o.sink.Close(); err != nil {
		return err
	}
	if o.part.Rows, o.part.Size = o.file.rows, o.file.stored.Load(); o.file.sums == nil {
		return nil
	}
	stored, err := o.stage.Open(o.ctx, o.part.Name)
	if err != nil {
		return err
	}
	defer stored.Close()
	return o.file.sums.verify(o.ctx, stored, "the new file in "+o.dir+"/")
}

func (o *output) abort() {
	o.file.Abort()
	o.sink.Abort()
}
