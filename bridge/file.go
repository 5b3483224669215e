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
	stored atomic.Int64 // bytes that reached the sink
	sums   *checksums   // nil unless it is to be verified
}

func newFile(ctx context.Context, w io.Writer, schema *arrow.Schema, opts parquetio.WriterOptions, verify bool) (f *file, err error) {
	f = &file{}
	if verify {
		if f.sums, err = newChecksums(schema); err != nil {
			return nil, err
		}
	}
	f.Writer, err = parquetio.NewWriter(sink{ctx, w, &f.stored}, schema, opts)
	return f, err
}

func (f *file) write(rec arrow.RecordBatch) error {
	if err := f.Write(rec); err != nil {
		return err
	}
	if f.rows += rec.NumRows(); f.sums != nil {
		return f.sums.add(rec)
	}
	return nil
}

// sink counts bytes, and lets a cancellation stop the writer inside a large record.
type sink struct {
	ctx   context.Context
	w     io.Writer
	count *atomic.Int64
}

func (s sink) Write(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.w.Write(p)
	s.count.Add(int64(n))
	return n, err
}
