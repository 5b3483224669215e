package bridge

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// recordWriter is Parquet's writer, or that of another format in encoded_file.go.
type recordWriter interface {
	Write(arrow.RecordBatch) error
	Flush() error
	Size() int64
	Buffered() int64
	Close() error
	Abort()
}

// file is one file being written.
type file struct {
	recordWriter
	rows   int64
	stored atomic.Int64  // bytes that reached the destination
	sums   *checksums    // nil unless it is Parquet that is to be verified
	hash   *xxh3.Hasher  // nil unless it is another format that is to be verified
	tail   *bytes.Buffer // what is written from now on, if it is not nil
	memory *memoryPlan   // nil unless the row groups must be checked against it
}

func newParquetFile(
	ctx context.Context, w io.Writer, schema *arrow.Schema, opts parquetio.WriterOptions,
	description parquetprivate.Description, verify bool,
) (*file, error) {
	f := &file{}
	if verify {
		sums, err := newChecksums(schema)
		if err != nil {
			return nil, err
		}
		f.sums = sums
	}
	parquetprivate.CancelWith(ctx, &opts)
	writer, err := parquetio.NewWriter(countingWriter{ctx: ctx, w: w, file: f}, schema, opts)
	if err != nil {
		return nil, err
	}
	parquetprivate.Describe(writer, description)
	f.recordWriter = writer
	return f, nil
}

// keepWithin makes the file fail before it passes the memory limit, if the options ask for row groups that could.
func (f *file) keepWithin(opts Options) {
	if opts.memory.checkRowGroup(opts.Parquet.RowGroupBytes) != nil {
		f.memory = &opts.memory
	}
}

func (f *file) write(rec arrow.RecordBatch) error {
	if err := f.Write(rec); err != nil {
		return err
	}
	f.rows += rec.NumRows()
	if f.memory != nil {
		if err := f.memory.checkRowGroup(f.Buffered()); err != nil {
			return err
		}
	}
	if f.sums == nil {
		return nil
	}
	return f.sums.add(rec)
}

// verify compares a stored file with what was written.
func (f *file) verify(ctx context.Context, stored storage.File, name string) error {
	if f.sums == nil {
		return f.verifyBytes(ctx, stored, name)
	}
	return f.sums.verify(ctx, stored, name)
}

// trailerBytes end a Parquet file: the length of its footer, and the magic.
const trailerBytes = 8

// closeForFooter is Close, and returns the end of the file from its footer on.
func (f *file) closeForFooter() ([]byte, error) {
	if err := f.Flush(); err != nil {
		return nil, err
	}
	f.tail = new(bytes.Buffer)
	if err := f.Close(); err != nil {
		return nil, err
	}
	tail := f.tail.Bytes()
	trailer := len(tail) - trailerBytes
	return bytes.Clone(tail[trailer-int(binary.LittleEndian.Uint32(tail[trailer:])):]), nil
}

// countingWriter counts bytes, and lets a cancellation stop the writer inside a row group.
type countingWriter struct {
	ctx  context.Context
	w    io.Writer
	file *file
}

func (s countingWriter) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.w.Write(p)
	s.file.stored.Add(int64(n))
	if s.file.tail != nil {
		s.file.tail.Write(p[:n])
	}
	return n, err
}
