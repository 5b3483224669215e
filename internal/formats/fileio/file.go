package fileio

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/unzstd"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// File is a file that a listing found, and the means to open it.
type File struct {
	storage.Entry
	Access storage.Access
}

// Open opens the file, and makes sure that its size is still what was listed.
func (f File) Open(ctx context.Context) (storage.File, error) {
	if IsStdin(f.Path) {
		return openStdin(ctx, f.Access)
	}
	stored, err := f.Access.OpenEntry(ctx, f.Entry)
	if err == nil && stored.Size() != f.Size {
		stored.Close()
		return nil, ChangedError(f.Path)
	}
	return stored, err
}

// ErrChanged marks a ChangedError.
var ErrChanged = errors.New("changed after the query was planned")

// ChangedError refuses a file that is no longer the one whose columns the query was planned with.
func ChangedError(path string) error {
	return errs.New(errs.IO, "%s %w: run it again", path, ErrChanged)
}

// Stream is a file's content from its start, decompressed.
type Stream struct {
	io.ReadCloser
	// Stored is the file as it is stored, for a format that needs to seek.
	Stored       storage.File
	IsCompressed bool
}

// Close closes the file too.
func (s *Stream) Close() error {
	s.ReadCloser.Close()
	return s.Stored.Close()
}

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	// readAheadBytes is large because each read from a remote store is a request.
	readAheadBytes = 4 << 20
)

// Stream reads the file from its start, through gzip or zstd if it begins as they do.
func (f File) Stream(ctx context.Context) (*Stream, error) {
	stored, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	whole := cancellable{ctx, io.NewSectionReader(stored, 0, stored.Size())}
	s := &Stream{Stored: stored, IsCompressed: true}
	raw := bufio.NewReaderSize(whole, int(min(stored.Size(), readAheadBytes)))
	head, _ := raw.Peek(len(zstdMagic)) // a fault shows again when the content is read
	switch {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		s.ReadCloser, err = gzip.NewReader(raw)
	case string(head) == zstdMagic:
		s.ReadCloser = unzstd.NewReader(ctx, raw)
	default:
		s.ReadCloser = io.NopCloser(raw)
		s.IsCompressed = false
	}
	if err != nil {
		stored.Close()
		return nil, Named(f.Path, errs.Default(errs.Data, err))
	}
	return s, nil
}

// cancellable stops a decoder that reads on and on without giving anything, as it does for empty blocks.
type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.reader.Read(p)
}
