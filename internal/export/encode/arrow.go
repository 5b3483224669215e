package encode

import (
	"context"
	"io"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/spill"
)

// ipcWriter is Arrow's writer of a file or of a stream.
type ipcWriter interface {
	Write(arrow.RecordBatch) error
	Close() error
}

func newIPCWriter(out io.Writer, schema *arrow.Schema, o Options) (ipcWriter, error) {
	options := []ipc.Option{ipc.WithSchema(schema), ipc.WithCompressConcurrency(min(max(o.Threads, 1), maxWorkers))}
	switch o.Compression {
	case LZ4:
		options = append(options, ipc.WithLZ4())
	case Zstd:
		options = append(options, ipc.WithZstd())
	}
	if o.CompressionLevel != 0 {
		options = append(options, ipc.WithZstdLevel(o.CompressionLevel))
	}
	if o.Format == ArrowStream {
		return ipc.NewWriter(out, options...), nil
	}
	return ipc.NewFileWriter(out, options...)
}

// StreamRecords writes records as they are, as an IPC stream. Its end marker is optional, so after a failure it ends
// inside a message, which no reader takes for a whole stream.
func StreamRecords(out io.Writer, src array.RecordReader) error {
	w, err := newIPCWriter(out, src.Schema(), Options{Format: ArrowStream})
	if err != nil {
		return err
	}
	for src.Next() {
		if err := w.Write(src.RecordBatch()); err != nil {
			return err
		}
	}
	if err := src.Err(); err != nil {
		_, _ = io.WriteString(out, "\xff\xff\xff\xff\x08\x00\x00\x00\x00") // one byte of the eight that it announces
		return err
	}
	return w.Close()
}

// arrowWriter writes batches as records.
//
// An Arrow file has one dictionary for each column, and Polars reads no additions to it. So the rows of a file with
// categorical columns wait in a scratch file, until all their categories are known.
type arrowWriter struct {
	ctx  context.Context
	out  countingWriter
	opts Options

	exporter *column.Exporter
	ipc      ipcWriter

	waiting      *spill.File // nil unless the rows wait
	waitingBytes int64
	categories   *column.CategorySet
}

func newArrowWriter(ctx context.Context, out io.Writer, fields []column.Field, opts Options) (_ Writer, err error) {
	w := &arrowWriter{ctx: ctx, out: countingWriter{Writer: out}, opts: opts}
	if opts.Format == ArrowStream || !column.AnyCategorical(fields) {
		return w, w.start(column.WithoutUnusedCategories(fields))
	}
	w.categories = column.NewCategorySet(fields)
	w.waiting, err = spill.New(opts.Scratch())
	return w, err
}

func (w *arrowWriter) start(fields []column.Field) (err error) {
	w.exporter = column.NewExporter(fields, column.UTF8)
	w.exporter.Checked = true
	schema := w.exporter.Schema()
	keys := schema.Metadata().ToMap()
	maps.Copy(keys, w.opts.Metadata)
	schema = arrow.NewSchema(schema.Fields(), new(arrow.MetadataFrom(keys)))
	if w.opts.Compression == Zstd {
		w.ipc, err = newDetachedWriter(w.ctx, &w.out, schema, w.opts)
	} else {
		w.ipc, err = newIPCWriter(&w.out, schema, w.opts)
	}
	return err
}

func (w *arrowWriter) Write(b *column.Batch) (err error) {
	defer errs.Recover(&err)
	switch {
	case b.Len == 0:
		return nil
	case w.waiting == nil:
		return w.writeRecords(b)
	}
	b = b.Compact()
	w.categories.Add(b)
	w.waitingBytes += b.Size()
	return w.waiting.Write(0, b)
}

func (w *arrowWriter) writeRecords(b *column.Batch) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if w.opts.Compression == Zstd {
		b = b.Detached() // The rows may be borrowed, and a detachedWriter may outlive the export.
	}
	records, err := w.exporter.Records(b)
	if err != nil {
		return err
	}
	for _, record := range records {
		if err := w.ipc.Write(record); err != nil {
			return errs.Default(errs.IO, err)
		}
	}
	return nil
}

func (w *arrowWriter) Flush() error    { return nil }
func (w *arrowWriter) Size() int64     { return max(w.out.bytes, w.waitingBytes) }
func (w *arrowWriter) Buffered() int64 { return 0 }

func (w *arrowWriter) Close() error {
	defer w.Abort()
	if w.waiting != nil {
		if err := w.start(w.categories.Fields()); err != nil {
			return err
		}
		if err := w.waiting.Read(0, w.writeRecords); err != nil {
			return err
		}
	}
	return errs.Default(errs.IO, w.ipc.Close())
}

func (w *arrowWriter) Abort() {
	w.waiting.Close()
	w.waiting = nil
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.bytes += int64(n)
	return n, err
}
