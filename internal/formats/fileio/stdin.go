package fileio

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// IsStdin reports whether a path stands for standard input.
func IsStdin(path string) bool { return path == "-" || path == "/dev/stdin" }

// stdinCopy copies standard input to a file with no name, because a source is read more than once.
var stdinCopy = sync.OnceValues(func() (*io.SectionReader, error) {
	f, err := localfs.CreateNameless("stdin")
	if err != nil {
		return nil, err
	}
	n, err := io.Copy(f, os.Stdin)
	return io.NewSectionReader(f, 0, n), err
})

// sharedFile stays open for the life of the process.
type sharedFile struct{ *io.SectionReader }

func (sharedFile) Close() error { return nil }

func openStdin(ctx context.Context, access storage.Access) (storage.File, error) {
	if !access.Stdin {
		return nil, errs.New(errs.Denied, "standard input is outside ursus.files.root")
	}
	// A terminal may never send the end, so the copying must not hold up a cancellation.
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = stdinCopy()
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-done:
	}
	r, err := stdinCopy()
	if err != nil {
		return nil, errs.New(errs.IO, "reading standard input: %w", err)
	}
	return sharedFile{r}, nil
}
