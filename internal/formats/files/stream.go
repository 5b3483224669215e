package files

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

func isStdin(path string) bool { return path == "-" || path == "/dev/stdin" }

// stdin copies standard input to a file with no name, because a source is read more than once.
var stdin = sync.OnceValues(func() (*io.SectionReader, error) {
	f, err := os.CreateTemp("", "ursusbridge-stdin-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(f.Name()) // Windows refuses, and leaves it to its own cleaning
	n, err := io.Copy(f, os.Stdin)
	return io.NewSectionReader(f, 0, n), err
})

type spooled struct{ *io.SectionReader }

func (spooled) Close() error { return nil }

// openEntry opens a listed file, and makes sure that its size is still what was listed.
func openEntry(ctx context.Context, access storage.Access, e storage.Entry) (storage.File, error) {
	if !isStdin(e.Path) {
		f, err := access.Open(ctx, e.Path)
		if err == nil && f.Size() != e.Size {
			f.Close()
			return nil, changed(e.Path)
		}
		return f, err
	}
	if !access.Stdin {
		return nil, errs.New(errs.Denied, "standard input is outside ursus.files.root")
	}
	done := make(chan struct{})
	go func() { defer close(done); _, _ = stdin() }() // a terminal may never send the end
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-done:
	}
	r, err := stdin()
	if err != nil {
		return nil, errs.New(errs.IO, "reading standard input: %w", err)
	}
	return spooled{r}, nil
}

func changed(path string) error {
	return errs.New(errs.IO, "%s changed after the query was planned: run it again", path)
}

type stream struct {
	io.ReadCloser
	file storage.File
}

func (s stream) Close() error {
	s.ReadCloser.Close()
	return s.file.Close()
}

func streamOf(access storage.Access, e storage.Entry) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) { return openStream(ctx, access, e) }
}

// openStream reads a file from its start, through gzip or zstd if it begins as they do.
func openStream(ctx context.Context, access storage.Access, e storage.Entry) (*stream, error) {
	f, err := openEntry(ctx, access, e)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReaderSize(io.NewSectionReader(f, 0, f.Size()), int(min(f.Size(), 4<<20)))
	var inflated io.ReadCloser
	switch head, _ := raw.Peek(4); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		inflated, err = gzip.NewReader(raw)
	case bytes.Equal(head, []byte("\x28\xb5\x2f\xfd")):
		var d *zstd.Decoder
		if d, err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1)); err == nil {
			inflated = d.IOReadCloser()
		}
	default:
		return &stream{io.NopCloser(raw), f}, nil
	}
	if err != nil {
		f.Close()
		return nil, errs.New(errs.Data, "%s: %w", e.Path, err)
	}
	return &stream{inflated, f}, nil
}
