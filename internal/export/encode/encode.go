// Package encode writes rows as CSV, JSON lines or Arrow IPC, for exports and for the CLI's standard output.
//
// text.go cuts the rows into chunks, which are spelled and compressed in parallel and written in order. csv.go and
// jsonl.go spell one chunk, and csv_quotes.go says what needs quotes. arrow.go hands records to Arrow's own writer.
package encode

import (
	"cmp"
	"context"
	"io"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Format is a format's name, as users write it.
type Format string

// The formats.
const (
	CSV         Format = "csv"
	JSONLines   Format = "jsonl"
	ArrowFile   Format = "arrow"
	ArrowStream Format = "arrows"
)

// Title returns the format's name in messages.
func (f Format) Title() string {
	return map[Format]string{CSV: "CSV", JSONLines: "JSON lines", ArrowFile: "Arrow", ArrowStream: "Arrow"}[f]
}

// IsArrow reports whether the format is one of Arrow's two.
func (f Format) IsArrow() bool { return f == ArrowFile || f == ArrowStream }

// Options say how to write.
type Options struct {
	Format Format
	CSV    CSVOptions
	// Compression is empty for none. Text is compressed as a whole, and Arrow buffer by buffer.
	Compression      string
	CompressionLevel int
	// Threads is how many chunks are encoded at once, over all the writers of an Encoder. The default is GOMAXPROCS.
	Threads int
	// Live says that someone watches the rows come, so that few are held back.
	Live bool
	// Metadata goes into an Arrow schema.
	Metadata map[string]string
	// Scratch names a scratch file, which an Arrow file of categorical columns needs.
	Scratch func() (localfs.FS, string)
}

// Validate checks what can be checked without the columns.
func (o Options) Validate() error {
	return cmp.Or(o.checkCompression(), o.CSV.validate())
}

// Ending returns how the name of such a file ends.
func (o Options) Ending() string {
	ending := "." + string(o.Format)
	if o.Format == CSV {
		ending = cmp.Or(map[string]string{"\t": ".tsv", "|": ".psv"}[o.CSV.Delimiter], ending)
	}
	if o.Format.IsArrow() {
		return ending
	}
	return ending + map[string]string{Gzip: ".gz", Zstd: ".zst"}[o.Compression]
}

// Writer writes one file. It is for one goroutine at a time, and ends with Close or Abort.
type Writer interface {
	// Write adds rows, and may keep the batch.
	Write(*column.Batch) error
	// Flush ends any holding back of rows, and waits until they are written.
	Flush() error
	// Size estimates the file's size with the rows so far. It is only a guess before the first Flush.
	Size() int64
	// Buffered returns the bytes of the rows that are held back.
	Buffered() int64
	Close() error
	// Abort returns once nothing more will be written. It may follow Close.
	Abort()
}

// Encoder makes the writers of one export.
type Encoder struct {
	opts     Options
	workers  chan struct{}       // holds a token for each chunk that is not yet written
	text     *semaphore.Weighted // of maxTextBytes, for the same chunks
	compress compressor          // nil for none
}

// New returns an encoder.
func New(opts Options) (*Encoder, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	opts.Threads = cmp.Or(opts.Threads, runtime.GOMAXPROCS(0))
	compress, err := newCompressor(opts)
	return &Encoder{
		opts:     opts,
		workers:  make(chan struct{}, min(opts.Threads, maxWorkers)+1),
		text:     semaphore.NewWeighted(maxTextBytes),
		compress: compress,
	}, err
}

// maxWorkers bounds the memory of chunks. One goroutine feeds them all, so more would only wait.
const maxWorkers = 16

// NewWriter starts a file of batches with these fields, of which there must be at least one.
func (e *Encoder) NewWriter(ctx context.Context, out io.Writer, fields []column.Field) (Writer, error) {
	switch e.opts.Format {
	case CSV:
		return newTextWriter(ctx, e, out, newCSVRows(fields, e.opts)), nil
	case JSONLines:
		rows, err := newJSONRows(fields)
		if err != nil {
			return nil, err
		}
		return newTextWriter(ctx, e, out, rows), nil
	case ArrowFile, ArrowStream:
		return newArrowWriter(ctx, out, fields, e.opts)
	}
	return nil, errs.New(errs.Unsupported, "there is no format %q", string(e.opts.Format))
}
