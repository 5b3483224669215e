// Package store keeps a catalog in a directory, as Parquet files and a manifest. docs/storage.md has the format.
package store

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/ursusbridge/ursusbridge/internal/catalog"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/vfs"
)

// Store is an open database directory. It is a catalog.Disk.
//
// A snapshot is counted while it is current or a transaction reads it, and a file while a snapshot or the
// transaction that wrote it has it. Other processes cannot be counted: they share the read lock instead.
type Store struct {
	fs      vfs.FS
	dir     string
	catalog *catalog.Catalog
	cache   *cache
	opens   int // guarded by writers

	mu        sync.Mutex
	writeLock io.Closer // nil when read-only, and once closed
	readLock  *flock.Flock
	current   *snapshot
	pins      int
	garbage   []*file
	doubtful  []*snapshot // of failed commits whose manifest may be the one on disk
}

type snapshot struct {
	state    catalog.State
	manifest []byte
	files    []*file
	refs     int
}

// Catalog returns the directory's catalog.
func (s *Store) Catalog() *catalog.Catalog { return s.catalog }

// Dir returns the directory's absolute path.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

// Acquire implements catalog.Storage.
func (s *Store) Acquire() (catalog.State, func(), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pins++; s.writeLock == nil {
		if err := s.follow(); err != nil {
			s.unpin()
			return nil, nil, err
		}
	}
	held := s.current
	held.refs++
	return held.state, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop(held)
		s.unpin()
	}, nil
}

// follow catches up with a writer elsewhere. The lock comes first, so that no file of the manifest can go.
func (s *Store) follow() error {
	if err := s.share(); err != nil {
		return err
	}
	data, err := vfs.ReadFile(s.fs, s.path(manifestName))
	if err != nil || s.current != nil && bytes.Equal(data, s.current.manifest) {
		return err
	}
	state, err := s.decode(data)
	if err == nil {
		s.current = hold(state, data)
	}
	return err
}

func (s *Store) share() error {
	err := s.readLock.RLock()
	if _, absent := s.fs.Lstat(s.readLock.Path()); err != nil && absent != nil {
		return nil // a copy on a read-only disk: a writer would have made the lock
	}
	return errs.Default(errs.IO, err)
}

func (s *Store) unpin() {
	if s.pins--; s.pins == 0 && s.writeLock == nil {
		_ = s.readLock.Unlock()
	}
	s.collect()
}

// hold returns a snapshot with one reference.
func hold(state catalog.State, manifest []byte) *snapshot {
	snap := &snapshot{state: state, manifest: manifest, refs: 1}
	for _, e := range state {
		for _, segment := range e.Segments {
			f := segment.(*file)
			f.refs++
			snap.files = append(snap.files, f)
		}
	}
	return snap
}

func (s *Store) drop(snap *snapshot) {
	if snap.refs--; snap.refs == 0 {
		for _, f := range snap.files {
			s.dropFile(f)
		}
	}
}

func (s *Store) dropFile(f *file) {
	if f.refs--; f.refs > 0 || s.writeLock == nil {
		return
	}
	if s.cache.forget(f); f.published {
		s.garbage = append(s.garbage, f)
	} else {
		_ = s.fs.Remove(s.path(f.Path)) // or the next opening sweeps it up
	}
}

// collect deletes the garbage, unless another process is reading. One that starts later sees a newer manifest.
func (s *Store) collect() {
	if len(s.garbage) == 0 || s.writeLock == nil {
		return
	}
	if free, _ := s.readLock.TryLock(); !free {
		return
	}
	_ = s.readLock.Unlock()
	for _, f := range s.garbage {
		_ = s.fs.Remove(s.path(f.Path))
	}
	s.garbage = nil
}

// Publish implements catalog.Storage.
func (s *Store) Publish(state catalog.State) error {
	manifest, err := encode(state)
	if err != nil {
		return err
	}
	s.mu.Lock()
	if s.writeLock == nil {
		s.mu.Unlock()
		return errs.New(errs.Denied, "the database is read-only")
	}
	old, next, added := s.current, hold(state, manifest), false
	for _, f := range next.files {
		added, f.published = added || !f.published, true
	}
	s.mu.Unlock()

	if added {
		err = s.fs.SyncDir(s.path(dataDir))
	}
	if err == nil {
		err = vfs.WriteAtomic(s.fs, s.path(manifestName), manifest)
	}
	// A commit that is reported as failed should not turn up later, so the old manifest is put back.
	inDoubt := errors.Is(err, vfs.ErrUnsynced) && vfs.WriteAtomic(s.fs, s.path(manifestName), old.manifest) != nil

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case inDoubt:
		s.doubtful = append(s.doubtful, next)
		return errs.New(errs.IO, "the commit failed, but may be there whole when %s is next opened: %w", s.dir, err)
	case err != nil:
		s.drop(next)
		return errs.New(errs.IO, "the commit to %s failed: %w", s.dir, err)
	}
	for _, snap := range append(s.doubtful, old) {
		s.drop(snap)
	}
	s.current, s.doubtful = next, nil
	return nil
}
