package parquetio

import (
	"cmp"
	"io"
	"maps"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/seams"
)

// WriterOptions configures a [Writer]. The zero value is a good default.
type WriterOptions struct {
	// Compression is "snappy" (the default), "zstd", "gzip" or "none".
	Compression string
	// CompressionLevel is 1 to 22 for zstd (default 1) and 1 to 9 for gzip (default 6).
	CompressionLevel int
	// Encodings is "standard" (the default) or "compact". Compact files are smaller, because a column chunk may also
	// use a delta encoding or BYTE_STREAM_SPLIT. But fastparquet misreads them, with no error.
	Encodings string
	// RowGroupRows is the most rows in a row group. The default is 1,048,576.
	RowGroupRows int64
	// RowGroupBytes ends a row group at the row with which its values, before encoding, reach this size.
	// The default is 64 MiB.
	RowGroupBytes int64
	// BloomFilters names the columns that get a bloom filter. A dot leads to a field of a struct.
	BloomFilters []string
	// Metadata goes into the footer, on top of the schema's own.
	Metadata map[string]string
	// Threads is the number of goroutines that encode. The default is GOMAXPROCS; 1 starts none.
	// It has no effect on the bytes written.
	Threads int

	privateIntervals //nolint:unused // parquetprivate calls its methods
	privateGeometry  //nolint:unused // parquetprivate calls its methods
	privateCancel    //nolint:unused // parquetprivate calls its methods
}

// The values of WriterOptions.Encodings.
const (
	standardEncodings = "standard"
	compactEncodings  = "compact"
)

func (o WriterOptions) encodings() string {
	return strings.ToLower(cmp.Or(o.Encodings, standardEncodings))
}

// privateCancel gives the embedded field an unexported name.
type privateCancel = parquetprivate.CancelSettings //nolint:unused // as its field

// privateGeometry gives the embedded field an unexported name.
type privateGeometry = parquetprivate.GeometrySettings //nolint:unused // as its field

// privateIntervals gives the embedded field an unexported name.
type privateIntervals = parquetprivate.IntervalSettings //nolint:unused // as its field

// Validate checks what can be checked without a schema.
func (o WriterOptions) Validate() error {
	switch {
	case o.RowGroupRows < 0:
		return errs.New(errs.Invalid, "WriterOptions.RowGroupRows cannot be %d", o.RowGroupRows)
	case o.RowGroupBytes < 0:
		return errs.New(errs.Invalid, "WriterOptions.RowGroupBytes cannot be %d", o.RowGroupBytes)
	case o.Threads < 0:
		return errs.New(errs.Invalid, "WriterOptions.Threads cannot be %d", o.Threads)
	case o.encodings() != standardEncodings && o.encodings() != compactEncodings:
		return errs.New(errs.Invalid, "unknown encodings %q: use %s or %s", o.Encodings, standardEncodings, compactEncodings)
	}
	for key, value := range o.Metadata {
		if key == layout.StoredKey || key == layout.OriginalKey {
			return errs.New(errs.Invalid, "the metadata key %q is reserved for the file's schema", key)
		}
		if !utf8.ValidString(key) || !utf8.ValidString(value) {
			return errs.New(errs.Invalid, "the metadata under key %q is not valid UTF-8", key)
		}
	}
	_, err := codec.New(o.Compression, o.CompressionLevel)
	return err
}

// maxWriterThreads caps WriterOptions.Threads.
const maxWriterThreads = 256

// Writer writes one Parquet file. It is not safe for concurrent use.
//
// Encoding and output go on in the background, so an error may come from a later call than the one that
// caused it. After an error every call returns it, and the file never gets a footer.
type Writer struct {
	schema   *layout.Schema
	types    []arrow.DataType
	cutter   rowCutter
	pipeline *writePipeline
	file     *fileOutput
	rows     int64
	err      error
	closed   bool

	privateDescription //nolint:unused // parquetprivate calls its methods
}

// privateDescription gives the embedded field an unexported name.
type privateDescription = parquetprivate.WriterSettings //nolint:unused // as its field

// NewWriter starts a file with the given schema. It writes nothing to w yet.
// Later, w may be called from other goroutines, one at a time, until Flush, Close or Abort returns.
func NewWriter(w io.Writer, schema *arrow.Schema, opts WriterOptions) (_ *Writer, err error) {
	defer errs.Recover(&err)
	if w == nil || schema == nil {
		return nil, errs.New(errs.Invalid, "a Parquet writer needs a destination and a schema")
	}
	if err := cmp.Or(opts.Validate(), seams.CheckSchema(schema)); err != nil {
		return nil, err
	}
	parquetSchema, err := layout.New(schema, parquetprivate.ParquetIntervals(&opts))
	if err != nil {
		return nil, err
	}
	columns, err := newChunkColumns(parquetSchema, opts)
	if err != nil {
		return nil, err
	}
	writer := &Writer{
		schema: parquetSchema,
		file:   &fileOutput{sink: w, schema: parquetSchema, metadata: maps.Clone(opts.Metadata)},
	}
	writer.file.facts = make([]leafFacts, len(columns))
	for _, f := range schema.Fields() {
		writer.types = append(writer.types, f.Type)
	}
	writer.cutter = newRowCutter(writer.types, len(columns), opts)
	threads := min(cmp.Or(opts.Threads, runtime.GOMAXPROCS(0)), maxWriterThreads)
	writer.pipeline = newWritePipeline(parquetSchema.Leaves, columns, writer.file, threads)
	ctx := parquetprivate.Context(&opts)
	writer.pipeline.cancelled = ctx.Err
	writer.pipeline.frugal = mem.Capacity(ctx)-mem.BufferAllowance < frugalLimit
	return writer, nil
}

// newChunkColumns makes the encoder of each leaf.
func newChunkColumns(schema *layout.Schema, opts WriterOptions) ([]*chunk.Column, error) {
	compressor, err := codec.New(opts.Compression, opts.CompressionLevel)
	if err != nil {
		return nil, err
	}
	compressor = compressor.Until(parquetprivate.Context(&opts))
	columns := make([]*chunk.Column, len(schema.Leaves))
	for i, leaf := range schema.Leaves {
		columns[i] = chunk.NewColumn(leaf, compressor)
		columns[i].Compact = opts.encodings() == compactEncodings
		columns[i].LooksUpLate = len(schema.Leaves) >= manyLeaves
		columns[i].AllowBrokenGeometry = parquetprivate.BrokenGeometryAllowed(&opts)
	}
	for _, name := range opts.BloomFilters {
		leaves := schema.Find(name)
		if leaves == nil {
			return nil, errs.New(errs.Invalid, "bloom filter: there is no column %q", name)
		}
		hasFilter := false
		for _, i := range leaves {
			// Parquet has no filter for booleans, and DuckDB loses rows when it uses a filter on float16.
			if leaf := schema.Leaves[i]; leaf.Physical != format.Boolean && !leaf.IsFloat16() {
				columns[i].Bloom = true
				hasFilter = true
			}
		}
		if !hasFilter {
			return nil, errs.New(errs.Invalid, "bloom filter: column %q is boolean or float16, which cannot have one", name)
		}
	}
	return columns, nil
}

// Write validates a record and adds its rows. The writer retains the record for as long as it needs it,
// and releases it during a later call. A bad value in a large record may also be reported by a later call.
//
// A column may come in another layout than the schema's, and in a different one in each record:
// offsets or views, a dictionary, run ends, or a decimal of another width.
func (w *Writer) Write(rec arrow.RecordBatch) error {
	return w.guard(func() error {
		unchecked, err := w.check(rec)
		if err != nil {
			return err
		}
		columns := make([]arrow.ArrayData, len(w.types))
		for i := range columns {
			columns[i] = rec.Column(i).Data()
		}
		rows := int(rec.NumRows())
		piece := writePiece{rec: rec, columns: columns, firstRow: w.rows, sealed: arrowbuf.Sealed(rec), unchecked: unchecked}
		for lo := 0; lo < rows; lo = piece.hi {
			hi, size := w.cutter.advance(columns, lo, rows)
			if size > maxRowBytes {
				tooLarge := errs.New(errs.Invalid, "row %d is too large for Parquet's pages of 2 GiB", w.rows+int64(hi-1))
				return cmp.Or(seams.Validate(rec, w.rows), tooLarge) // unsound offsets can also give such a size
			}
			piece.lo, piece.hi = lo, hi
			if err := w.add(piece, size); err != nil {
				return err
			}
			if err := w.pipeline.submit(w.cutter.cut(false)); err != nil {
				return err
			}
		}
		w.rows += rec.NumRows()
		return nil
	})
}

// Flush ends the row group, if it has rows, and returns once it is written and its memory is free.
func (w *Writer) Flush() error { return w.guard(w.flush) }

func (w *Writer) flush() error {
	if err := w.pipeline.submit(w.cutter.cut(true)); err != nil {
		return err
	}
	return w.pipeline.drain()
}

// Close writes the last row group and the footer. It does not close the destination.
// A second call returns what the first did.
func (w *Writer) Close() error {
	if w.closed {
		return w.err
	}
	err := w.guard(func() error {
		if err := w.flush(); err != nil {
			return err
		}
		return w.file.finish(parquetprivate.Described(w))
	})
	w.closed = true
	return err
}

// Abort gives up on the file, and returns once nothing more will be written. After Close it does nothing.
func (w *Writer) Abort() {
	if !w.closed && w.err == nil {
		w.fail(errs.New(errs.State, "the Parquet writer was aborted"))
	}
}

// Size returns the bytes written, plus an estimate for the rows that are not. It is exact after Flush and Close.
// The estimate depends only on the rows, so that files split by it are the same in every run.
func (w *Writer) Size() int64 {
	if w.closed || w.err != nil {
		return w.file.offset
	}
	return w.pipeline.estimate.fileBytes()
}

// Buffered estimates the memory that Flush would free.
func (w *Writer) Buffered() int64 {
	if w.closed || w.err != nil {
		return 0
	}
	return w.pipeline.estimate.bufferedBytes()
}

// guard runs one call, and makes its failure the writer's.
func (w *Writer) guard(call func() error) (err error) {
	if w.err != nil {
		return w.err
	}
	if w.closed {
		return errs.New(errs.State, "the Parquet writer is closed")
	}
	defer func() {
		if err != nil {
			w.fail(err)
			err = w.err
		}
	}()
	defer errs.Recover(&err)
	return call()
}

func (w *Writer) fail(err error) {
	w.err = w.pipeline.stop(err)
	w.file.stash.close()
}
