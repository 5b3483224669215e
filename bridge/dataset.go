package bridge

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/split"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	openBytes    = 64 << 20 // of unfinished row groups, over all open files
	closingBytes = 32 << 20 // of those in files that are being closed
	maxClosing   = 16       // files; closing mostly waits for the disk or the network
)

// part is a staged file.
type part struct {
	storage.Part
	Rows int64 `json:"rows"`
}

func total(parts []part) Result {
	r := Result{Files: len(parts)}
	for _, p := range parts {
		r.Rows += p.Rows
		r.Bytes += p.Size
	}
	return r
}

// stager writes one source as the staged files of a dataset. Each directory has an output, in output.go.
type stager struct {
	ctx      context.Context
	stage    storage.Stage
	shape    *shape
	opts     Options
	exporter *column.Exporter // for the rows of partitions

	open        []*output
	parts       []*part // in the order in which they were started
	closedBytes int64   // for progress

	closing       *errgroup.Group
	closingMemory *semaphore.Weighted // of closingBytes
}

// stageFiles returns at least one file. For an empty source that is one with every column and no rows.
func stageFiles(ctx context.Context, stage storage.Stage, shape *shape, opts Options) ([]part, error) {
	ctx, cancel := context.WithCancel(ctx)
	s := &stager{stage: stage, shape: shape, opts: opts, closingMemory: semaphore.NewWeighted(closingBytes)}
	s.closing, s.ctx = errgroup.WithContext(ctx)
	defer func() {
		cancel()
		_ = s.closing.Wait()
		for _, out := range s.open {
			out.abort()
		}
	}()
	if err := s.write(); err != nil {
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

func (s *stager) write() error {
	write := s.writeWhole
	if len(s.shape.keys) > 0 {
		write = s.writePartitions
	}
	if err := write(progressOf(s.opts.Progress, s.written)); err != nil || len(s.parts) > 0 {
		return err
	}
	empty := &output{stager: s}
	if err := empty.start(s.shape.whole, s.opts.Parquet); err != nil {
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
func (s *stager) writeWhole(progress func(rows int64)) error {
	out := &output{stager: s}
	if err := s.shape.input.eachRecord(s.ctx, out.writeRecord, progress); err != nil {
		return err
	}
	return out.Close()
}

// writePartitions splits the rows as vectors. Each partition's rows become Arrow in output.Write.
func (s *stager) writePartitions(progress func(rows int64)) error {
	shape := s.shape
	s.exporter = newFileExporter(pick(shape.fields, shape.stored))
	splitter := split.New(s.ctx, split.Config{
		Keys:        pick(shape.fields, shape.keys),
		Create:      func(dir string) split.Output { return &output{stager: s, dir: dir} },
		Scratch:     s.stage.Scratch,
		BufferBytes: s.opts.splitBufferBytes,
	})
	defer splitter.Close()
	add := func(b *column.Batch) error {
		keys := &column.Batch{Cols: pick(b.Cols, shape.keys), Len: b.Len}
		stored := &column.Batch{Cols: pick(b.Cols, shape.stored), Len: b.Len}
		return splitter.Add(keys, stored)
	}
	if err := shape.input.eachBatch(s.ctx, add, progress); err != nil {
		return err
	}
	return splitter.Finish()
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
	if sum <= openBytes {
		return nil
	}
	return largest.Flush()
}
