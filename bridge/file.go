package bridge

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

// file is one Parquet file being written.
type file struct {
	*parquetio.Writer
	rows   int64
	stored atomic.Int64 // bytes that reached the destination
	sums   *checksums   // nil unless it is to be verified
}

func newFile(
	ctx context.Context, w io.Writer, schema *arrow.Schema, opts parquetio.WriterOptions, verify bool,
) (*file, error) {
	f := &file{}
	if verify {
		sums, err := newChecksums(schema)
		if err != nil {
			return nil, err
		}
		f.sums = sums
	}
	writer, err := parquetio.NewWriter(countingWriter{ctx: ctx, w: w, count: &f.stored}, schema, opts)
	if err != nil {
		return nil, err
	}
	f.Writer = writer
	return f, nil
}

func (f *file) write(rec arrow.RecordBatch) error {
	if err := f.Write(rec); err != nil {
		return err
	}
	f.rows += rec.NumRows()
	if f.sums == nil {
		return nil
	}
	return f.sums.add(rec)
}

// countingWriter counts bytes, and lets a cancellation stop the writer inside a large record.
type countingWriter struct {
	ctx   context.Context
	w     io.Writer
	count *atomic.Int64
}

func (s countingWriter) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.w.Write(p)
	s.count.Add(int64(n))
	return n, err
}
