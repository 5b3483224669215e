// Package web is the store for http:// and https://, which only reads.
//
// A URL names one file. If its server answers ranges, each read is a request; otherwise the file is downloaded once.
// store.go has the storage interface, resource.go follows one version of a file, download.go copies a whole one,
// visits.go keeps the files of a statement, and request.go sends, watches and repeats the requests.
// No path or error that leaves here has a URL's query or password.
package web

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Tuning holds times. A zero field means its default.
type Tuning struct {
	Backoff time.Duration // the longest pause before a second attempt; it doubles with each further one
	Stall   time.Duration // how long a request may move no byte
}

const (
	defaultBackoff = 400 * time.Millisecond
	defaultStall   = 30 * time.Second
)

// Store implements storage.Store.
type Store struct {
	tuning Tuning
	visits *Visits
}

// NewStore returns a store that keeps the files it finds in visits, which may be nil.
func NewStore(tuning Tuning, visits *Visits) Store {
	hostenv.Sync() // for the proxy
	tuning.Backoff = cmp.Or(tuning.Backoff, defaultBackoff)
	tuning.Stall = cmp.Or(tuning.Stall, defaultStall)
	return Store{tuning: tuning, visits: visits}
}

// Canonical implements storage.Store.
func (Store) Canonical(address string) (string, error) { return address, nil }

// Stat implements storage.Store. The entry is pinned to the version that it describes.
func (s Store) Stat(ctx context.Context, address string) (storage.Entry, bool, error) {
	r, err := s.visits.locate(ctx, address, s.tuning)
	if err != nil {
		return storage.Entry{}, false, err
	}
	return storage.Entry{Path: r.name, Size: r.size, Version: r.version(), Pinned: r}, false, nil
}

// Open implements storage.Store.
func (s Store) Open(ctx context.Context, address string) (storage.File, error) {
	r, err := s.visits.locate(ctx, address, s.tuning)
	if err != nil {
		return nil, err
	}
	return r.Open(ctx), nil
}

// ReadFile implements storage.Store.
func (s Store) ReadFile(ctx context.Context, address string) ([]byte, error) {
	r, err := s.visits.locate(ctx, address, s.tuning)
	if err != nil {
		return nil, err
	}
	f := r.Open(ctx)
	claim, err := storage.ClaimWhole(ctx, r.name, f.Size())
	if err != nil {
		return nil, err
	}
	defer claim.Release()
	data := make([]byte, 0, min(f.Size(), firstBufferBytes))
	// The buffer grows only as bytes arrive, since the size is the server's word.
	for int64(len(data)) < f.Size() {
		more := make([]byte, min(f.Size()-int64(len(data)), int64(cap(data))))
		if _, err := io.ReadFull(io.NewSectionReader(f, int64(len(data)), int64(len(more))), more); err != nil {
			return nil, err
		}
		data = append(data, more...)
	}
	return data, nil
}

const firstBufferBytes = 4 << 20

// EnclosingTable implements storage.Store. A server lists no directory, so none is seen to be a table.
func (Store) EnclosingTable(context.Context, string) (*storage.Table, error) { return nil, nil }

// Walk implements storage.Store.
func (Store) Walk(_ context.Context, g storage.Glob) (storage.Listing, error) {
	return storage.Listing{}, listError(g.Base)
}

// ListFiles implements storage.Store.
func (Store) ListFiles(_ context.Context, dir, _ string) ([]storage.Entry, error) {
	return nil, listError(dir)
}

// ListStarting implements storage.Store.
func (Store) ListStarting(_ context.Context, dir string, _ ...string) ([]storage.Entry, error) {
	return nil, listError(dir)
}

// PublishFile implements storage.Store.
func (Store) PublishFile(_ context.Context, dest string, _ storage.NewFile) error {
	return storage.ReadOnlyError(dest)
}

// LockDirectory implements storage.Store.
func (Store) LockDirectory(_ context.Context, dest, _ string) (storage.Directory, []string, error) {
	return nil, nil, storage.ReadOnlyError(dest)
}

// AttachStage implements storage.Store.
func (Store) AttachStage(_ context.Context, dest, _ string) (storage.Stage, error) {
	return nil, storage.ReadOnlyError(dest)
}

// CreateFile implements storage.Store.
func (Store) CreateFile(_ context.Context, address string) (storage.Sink, error) {
	return nil, storage.ReadOnlyError(address)
}

// PutIfAbsent implements storage.Store.
func (Store) PutIfAbsent(_ context.Context, address string, _ []byte) error {
	return storage.ReadOnlyError(address)
}

// Put implements storage.Store.
func (Store) Put(_ context.Context, address string, _ []byte) error {
	return storage.ReadOnlyError(address)
}

// Remove implements storage.Store.
func (Store) Remove(_ context.Context, addresses []string) error {
	if len(addresses) == 0 {
		return nil
	}
	return storage.ReadOnlyError(addresses[0])
}

// Scratch implements storage.Store.
func (Store) Scratch(string) (localfs.FS, string) { return storage.TempScratch() }

func listError(dir string) error {
	return errs.New(errs.Unsupported, "cannot list %s: a URL names one file, and no directory or table",
		storage.Shown(dir))
}
