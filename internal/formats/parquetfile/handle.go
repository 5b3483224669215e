package parquetfile

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// handle keeps a file open only while someone reads it, so that a glob of any size needs few descriptors.
// A footer outlives the descriptor, so each reopening checks that the file still ends as it did.
type handle struct {
	in fileio.File

	mu     sync.RWMutex
	users  int
	file   storage.File
	cancel context.CancelFunc
	size   int64
	tail   *uint64 // the hash of the file's end at the first opening
}

// tailBytes is how much of a file's end is compared.
const tailBytes = 8 << 10

// acquire opens the file until release is called or ctx ends.
func (h *handle) acquire(ctx context.Context) (release func(), err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.users == 0 {
		// Later users share the file, so only the opening itself may end with this ctx.
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		stop := context.AfterFunc(ctx, cancel)
		err := h.open(shared)
		stop()
		if err != nil {
			cancel()
			return nil, err
		}
		h.cancel = cancel
	}
	h.users++
	once := sync.OnceFunc(h.release)
	stop := context.AfterFunc(ctx, once)
	return func() {
		stop()
		once()
	}, nil
}

func (h *handle) open(ctx context.Context) error {
	f, err := h.in.Open(ctx)
	if err != nil {
		return err
	}
	tail := make([]byte, min(f.Size(), tailBytes))
	if _, err := f.ReadAt(tail, f.Size()-int64(len(tail))); err != nil && err != io.EOF {
		f.Close()
		return errs.Default(errs.IO, err)
	}
	sum := xxh3.Hash(tail)
	if h.tail != nil && *h.tail != sum {
		f.Close()
		return fileio.ChangedError(h.in.Path)
	}
	h.file = f
	if h.tail == nil {
		h.size = f.Size()
		h.tail = &sum
	}
	return nil
}

func (h *handle) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	if h.users == 0 {
		h.cancel()
		h.file.Close()
		h.file = nil
	}
}

// ReadAt implements io.ReaderAt.
func (h *handle) ReadAt(p []byte, offset int64) (int, error) {
	h.mu.RLock()
	f := h.file
	h.mu.RUnlock()
	if f == nil {
		return 0, fs.ErrClosed
	}
	return f.ReadAt(p, offset)
}
