package bridge

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// newEncoder returns what writes the files of a shape, or nil if they are Parquet.
func newEncoder(s *shape, opts Options, scratch func() (localfs.FS, string)) (*encode.Encoder, error) {
	if !opts.Format.isEncoded() {
		return nil, nil
	}
	encoding := opts.encoding()
	encoding.Metadata = notes.Unknown(s.whole.Metadata())
	encoding.Scratch = scratch
	return encode.New(encoding)
}

// newEncodedFile starts a file of CSV, JSON lines or Arrow.
func newEncodedFile(
	ctx context.Context, w io.Writer, fields []column.Field, encoder *encode.Encoder, verify bool,
) (*file, error) {
	f := &file{}
	if verify {
		f.hash = xxh3.New()
		w = io.MultiWriter(w, f.hash)
	}
	writer, err := encoder.NewWriter(ctx, countingWriter{ctx: ctx, w: w, file: f}, fields)
	if err != nil {
		return nil, err
	}
	f.recordWriter = &encodedWriter{Writer: writer, fields: fields}
	return f, nil
}

// encodedWriter gives records to a writer of vectors.
type encodedWriter struct {
	encode.Writer
	fields   []column.Field
	importer column.Importer
}

func (w *encodedWriter) Write(rec arrow.RecordBatch) error {
	return inSlices(rec, func() int64 { return sliceRows }, func(rec arrow.RecordBatch) error {
		w.importer.Copy = !arrowbuf.Sealed(rec) // rows are held back, and the source may reuse its memory
		b, err := w.importer.Batch(rec, w.fields)
		if err != nil {
			return err
		}
		return w.Writer.Write(b)
	})
}

// verifyBytes reads a stored file, and compares it with the bytes that were written.
func (f *file) verifyBytes(ctx context.Context, stored storage.File, name string) error {
	const stepBytes = 4 << 20 // each read from a remote store is a request
	read := xxh3.New()
	whole := io.NewSectionReader(stored, 0, stored.Size())
	discarded := countingWriter{ctx: ctx, w: read, file: &file{}}
	if _, err := io.CopyBuffer(discarded, whole, make([]byte, min(stored.Size()+1, stepBytes))); err != nil {
		return errs.New(errs.KindOf(err), "verification failed: %w", err)
	}
	if read.Sum128() != f.hash.Sum128() {
		return errs.New(errs.Data, "verification failed: %s differs from what was written", name)
	}
	return nil
}
