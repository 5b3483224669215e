// Package store keeps a catalog in a directory, as Parquet files and a manifest. docs/storage.md has the format.
//
// open.go opens and closes a directory, store.go hands out snapshots and commits, and manifest.go encodes the manifest.
// save.go writes a segment as a Parquet file and file.go reads it, through cache.go. readers.go deletes replaced
// files once no other process needs them, and permissions.go keeps new files as private as the old.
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
// Snapshots and files have reference counts. A snapshot is referenced while it is current, and by each transaction that
// reads it. A file is referenced by each snapshot that lists it, and by the transaction that wrote it.
// Readers in other processes hold no references, so readers.go tracks them by lock files.
type Store struct {
	fs      localfs.FS
	dir     string
	catalog *catalog.Catalog
	cache   *cache
	lines   map[*catalog.Entry][]byte // of the last manifest encoded
	opens   int                       // guarded by writers

	permissions dataPermissions

	mu          sync.Mutex
	writeLock   io.Closer // nil when read-only, and once closed
	current     *snapshot
	pins        int          // the transactions and results that hold a snapshot
	lastLock    *flock.Flock // keeps the files of those that outlast Close
	garbage     []*file      // files that no snapshot lists any more, oldest first
	retired     []lockPeriod // renamed lock files that a reader may still hold
	clock       int64        // a logical clock, which tick advances
	periodStart int64        // when the period of the present read.lock began
	doubtful    []*snapshot  // of failed commits whose manifest may be the one on disk
}

// snapshot is the catalog as one manifest describes it.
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
		return s.acquireShared()
	}
	held := s.current
	held.refs++
	s.pins++
	return held.state, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pins--
		if s.pins == 0 && s.lastLock != nil {
			_ = s.lastLock.Unlock()
		}
		s.drop(held)
		s.collect()
	}, nil
}

// acquireShared is Acquire for a store that is not the writer. It reads the latest manifest.
func (s *Store) acquireShared() (catalog.State, func(), error) {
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
		s.current = newSnapshot(state, data)
	}
	return s.current.state, release, nil
}

// newSnapshot returns a snapshot with one reference.
func newSnapshot(state catalog.State, manifest []byte) *snapshot {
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
	snap.refs--
	if snap.refs == 0 {
		for _, f := range snap.files {
			s.dropFile(f)
		}
	}
}

// dropFile gives up a reference. After the last, a file that no manifest has named is deleted at once.
func (s *Store) dropFile(f *file) {
	f.refs--
	if f.refs > 0 || s.writeLock == nil {
		return
	}
	s.cache.forget(f)
	if f.published {
		f.died = s.tick()
		s.garbage = append(s.garbage, f)
	} else {
		_ = s.fs.Remove(s.path(f.Path)) // or the next opening deletes it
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
	old := s.current
	next := newSnapshot(state, manifest)
	added := false
	for _, f := range next.files {
		if !f.published {
			added = true
			f.published = true
			f.born = s.tick()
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
	inDoubt := false
	if errors.Is(err, localfs.ErrUnsynced) {
		inDoubt = localfs.WriteAtomic(s.fs, s.path(manifestName), old.manifest) != nil
	}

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
	s.current = next
	s.doubtful = nil
	return nil
}
