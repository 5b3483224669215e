// Package store keeps a catalog in a directory, as Parquet files and a manifest. docs/storage.md has the format.
package store

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Store is an open database directory. It is a catalog.Disk.
//
// A snapshot is counted while it is current or a transaction reads it, and a file while a snapshot or the
// transaction that wrote it has it. Other processes cannot be counted: readers.go deals with them.
type Store struct {
	fs      localfs.FS
	dir     string
	catalog *catalog.Catalog
	cache   *cache
	lines   map[*catalog.Entry][]byte // of the last manifest encoded
	opens   int                       // guarded by writers

	permissions dataPermissions

	mu           sync.Mutex
	writeLock    io.Closer // nil when read-only, and once closed
	current      *snapshot
	pins         int          // transactions and results that began before Close
	lastLock     *flock.Flock // protects those after it
	garbage      []*file      // in the order of death
	retired      []stretch
	clock, since int64       // since is when the stretch of read.lock began
	doubtful     []*snapshot // of failed commits whose manifest may be the one on disk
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
	if s.writeLock == nil {
		return s.follow()
	}
	held := s.current
	held.refs++
	s.pins++
	return held.state, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pins--; s.pins == 0 && s.lastLock != nil {
			_ = s.lastLock.Unlock()
		}
		s.drop(held)
		s.collect()
	}, nil
}

// follow is Acquire when the writer is elsewhere.
func (s *Store) follow() (catalog.State, func(), error) {
	data, lock, err := s.readShared()
	if err != nil {
		return nil, nil, err
	}
	release := func() { _ = lock.Unlock() }
	if s.current == nil || !bytes.Equal(data, s.current.manifest) {
		state, err := s.decode(data)
		if err != nil {
			release()
			return nil, nil, err
		}
		s.current = hold(state, data)
	}
	return s.current.state, release, nil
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
		f.died, s.garbage = s.tick(), append(s.garbage, f)
	} else {
		_ = s.fs.Remove(s.path(f.Path)) // or the next opening sweeps it up
	}
}

// Publish implements catalog.Storage.
func (s *Store) Publish(state catalog.State) error {
	manifest, err := s.encode(state)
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
		if !f.published {
			added, f.published, f.born = true, true, s.tick()
		}
	}
	s.mu.Unlock()

	if added {
		err = s.fs.SyncDir(s.path(dataDir))
	}
	if err == nil {
		err = localfs.WriteAtomic(s.fs, s.path(manifestName), manifest)
	}
	// A commit that is reported as failed should not turn up later, so the old manifest is put back.
	inDoubt := errors.Is(err, localfs.ErrUnsynced) && localfs.WriteAtomic(s.fs, s.path(manifestName), old.manifest) != nil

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
