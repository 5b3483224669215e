package bridge

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/export/split"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// closingBytes bounds the unfinished row groups of the files that are being closed. Closing mostly waits for the disk
// or the network.
const closingBytes = 32 << 20

// part is a staged file.
type part struct {
	storage.Part
	Rows   int64  `json:"rows"`
	Footer []byte `json:"footer,omitempty"` // for the statistics of a table
}

// withRows leaves out the files that empty sources leave.
func withRows(parts []part) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.Rows == 0 })
}

// fileStore is where a job's files go until they are published. It is safe for concurrent use.
type fileStore interface {
	// create starts a file that is bound for a partition's directory, under a name that is never used again.
	create(ctx context.Context, dir string) (name string, sink storage.Sink, err error)
	open(ctx context.Context, p storage.Part) (storage.File, error)
	// scratch names a local file for the caller to create and remove.
	scratch() (localfs.FS, string)
	// needsFooters reports whether parts must keep their footers.
	needsFooters() bool
	// fileBytes returns the size at which a file is cut, given the option FileBytes.
	fileBytes(option int64) int64
}

func total(parts []part) Result {
	r := Result{Files: len(parts)}
	for _, p := range parts {
		r.Rows += p.Rows
		r.Bytes += p.Size
	}
	return r
}

// stager writes rows of one shape as the staged files of a dataset or a table.
// Each directory has an output, in output.go.
type stager struct {
	ctx      context.Context
	files    fileStore
	shape    *shape
	opts     Options
	exporter *column.Exporter // for the rows of partitions
	encoder  *encode.Encoder  // nil for Parquet

	maxOpen     int // files that are being filled, and as many that are being closed
	open        []*output
	parts       []*part // in the order in which they were started
	closedBytes int64   // for progress

	closing       *errgroup.Group
	closingMemory *semaphore.Weighted // of closingBytes
}

// stageFiles returns at least one file. For an empty source that is one with every column and no rows.
func stageFiles(ctx context.Context, files fileStore, shape *shape, opts Options) ([]part, error) {
	return withStager(ctx, files, shape, opts, func(s *stager) error {
		if err := s.write(shape.input, progressOf(opts.Progress, s.written)); err != nil || len(s.parts) > 0 {
			return err
		}
		return s.writeEmpty("", shape.whole, opts.Parquet)
	})
}

// withStager returns the files that write starts, once they are all whole.
func withStager(
	ctx context.Context, files fileStore, shape *shape, opts Options, write func(*stager) error,
) ([]part, error) {
	encoder, err := newEncoder(shape, opts, files.scratch)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	opts.FileBytes = files.fileBytes(opts.FileBytes)
	s := &stager{files: files, shape: shape, opts: opts, closingMemory: semaphore.NewWeighted(closingBytes)}
	s.encoder = encoder
	s.maxOpen = opts.memory.openFiles(shape.fields)
	s.exporter = newFileExporter(pick.At(shape.fields, shape.stored))
	s.closing, s.ctx = errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = s.closing.Wait()
		for _, out := range s.open {
			out.abort()
		}
	}()
	if err := write(s); err != nil {
		if s.ctx.Err() != nil { // a file that failed to close stopped the rest
			return nil, context.Cause(s.ctx)
		}
		return nil, err
	}
	if err := s.closing.Wait(); err != nil {
		return nil, err
	}
	parts := make([]part, len(s.parts))
	for i, p := range s.parts {
		parts[i] = *p
	}
	return parts, nil
}

func (s *stager) write(in input, progress func(rows int64)) error {
	if len(s.shape.keys) > 0 {
		return s.writePartitions(in, progress)
	}
	return s.writeWhole(in, progress)
}

// writeEmpty writes a file without rows.
func (s *stager) writeEmpty(dir string, schema *arrow.Schema, opts parquetio.WriterOptions) error {
	empty := &output{stager: s, dir: dir}
	if err := empty.start(schema, opts); err != nil {
		return err
	}
	return empty.Close()
}

func (s *stager) written() (bytes int64, files int) {
	bytes = s.closedBytes
	for _, out := range s.open {
		bytes += out.file.stored.Load()
	}
	return bytes, len(s.parts)
}

// writeWhole writes a dataset without partitions.
func (s *stager) writeWhole(in input, progress func(rows int64)) error {
	out := &output{stager: s}
	if err := in.eachRecord(s.ctx, out.writeRecord, progress); err != nil {
		return err
	}
	return out.Close()
}

// writePartitions splits the rows as vectors. Each partition's rows become Arrow in output.Write.
func (s *stager) writePartitions(in input, progress func(rows int64)) error {
	shape := s.shape
	splitter := split.New(s.ctx, split.Config{
		Keys:        pick.At(shape.fields, shape.keys),
		Create:      func(dir string) split.Output { return &output{stager: s, dir: dir} },
		Scratch:     s.files.scratch,
		BufferBytes: cmp.Or(s.opts.splitBufferBytes, s.opts.memory.splitBytes()),
		MaxOpen:     s.maxOpen,
	})
	defer splitter.Close()
	add := func(b *column.Batch) error {
		keys := &column.Batch{Cols: pick.At(b.Cols, shape.keys), Len: b.Len}
		stored := &column.Batch{Cols: pick.At(b.Cols, shape.stored), Len: b.Len}
		return splitter.Add(keys, stored)
	}
	if err := in.eachBatch(s.ctx, add, progress); err != nil {
		return err
	}
	return splitter.Finish()
}

// writeInto writes rows that all belong in one directory.
func (s *stager) writeInto(dir string, in input) error {
	out := &output{stager: s, dir: dir}
	write := func(b *column.Batch) error {
		return out.Write(&column.Batch{Cols: pick.At(b.Cols, s.shape.stored), Len: b.Len})
	}
	if err := in.eachBatch(s.ctx, write, noProgress); err != nil {
		return err
	}
	return out.Close()
}

// limitMemory ends the largest row group early, if the open files together hold too much.
func (s *stager) limitMemory() error {
	if len(s.open) == 1 {
		return nil
	}
	var sum int64
	var largest *file
	for _, out := range s.open {
		sum += out.file.Buffered()
		if largest == nil || out.file.Buffered() > largest.Buffered() {
			largest = out.file
		}
	}
	if sum <= s.opts.memory.openBytes() {
		return nil
	}
	return largest.Flush()
}
