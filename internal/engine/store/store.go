// Package store keeps a catalog in a directory, as Parquet files and a manifest. docs/storage.md has the format.
//
// open.go opens and closes a directory, store.go hands out snapshots and commits, and snapshot.go counts their users.
// manifest.go encodes the manifest, and manifest_writer.go replaces it. For a large catalog, edit.go makes a line of
// each change, log.go arranges those in logs, and replay.go reads them back.
//
// save.go writes a segment as a Parquet file and file.go reads it, through a catalog.Cache. readers.go deletes
// replaced files once no other process needs them, and permissions.go keeps new files as private as the old.
package store

import (
	"io"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Store is an open database directory. It is a catalog.Disk.
type Store struct {
	fs      localfs.FS
	dir     string
	catalog *catalog.Catalog
	cache   *catalog.Cache
	writer  *manifestWriter // nil when read-only
	opens   int             // guarded by writers

	permissions dataPermissions

	mu          sync.Mutex
	writeLock   io.Closer      // nil when read-only, and once closed
	replay      *replay        // nil in the writer, which reads the manifest only once
	snapshots   []*snapshot    // the writer's that are in use, oldest first; the last is current
	listed      map[*file]bool // the files of the current snapshot
	pins        int            // the transactions and results that hold a snapshot
	lastLock    *flock.Flock   // keeps the files of those that outlast Close
	garbage     []*file        // files that no snapshot lists any more, oldest first
	retired     []lockPeriod   // renamed lock files that a reader may still hold
	clock       int64          // a logical clock, which tick advances
	periodStart int64          // when the period of the present read.lock began
	doubtful    []*file        // added by failed commits whose manifest may be the one on disk
}

// Catalog returns the directory's catalog.
func (s *Store) Catalog() *catalog.Catalog { return s.catalog }

// Cache returns the cache of the directory's decoded columns.
func (s *Store) Cache() *catalog.Cache { return s.cache }

// MemoryLimit implements catalog.Disk.
func (s *Store) MemoryLimit() int64 { return s.cache.MemoryLimit() }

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
	held := s.current()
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
	lock, err := s.readShared()
	if err != nil {
		return catalog.State{}, nil, err
	}
	return s.replay.state, func() { _ = lock.Unlock() }, nil
}

// Publish implements catalog.Storage.
func (s *Store) Publish(state catalog.State, entries catalog.Changes) error {
	s.mu.Lock()
	if s.writeLock == nil {
		s.mu.Unlock()
		return errs.New(errs.Denied, "the database is read-only")
	}
	old := s.current().state
	s.mu.Unlock()

	var (
		changes        []change
		added, removed []*file
	)
	for key, e := range entries {
		c := newChange(old.Get(key), e)
		if c.before != nil || c.after != nil {
			changes = append(changes, c)
		}
		added = append(added, c.added...)
		removed = append(removed, c.removed...)
	}
	draft, err := s.writer.draft(state, changes)
	if err != nil {
		return err
	}
	s.expose(added)
	if added != nil {
		err = s.fs.SyncDir(s.path(dataDir))
	}
	inDoubt := false
	if err == nil {
		inDoubt, err = s.writer.write(draft)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case inDoubt:
		s.doubtful = append(s.doubtful, added...)
		return errs.New(errs.IO, "the commit failed, but may be there whole when %s is next opened: %w", s.dir, err)
	case err != nil:
		s.dropFiles(added)
		return errs.New(errs.IO, "the commit to %s failed: %w", s.dir, err)
	}
	s.dropFiles(s.doubtful)
	s.doubtful = nil
	s.advance(state, added, removed)
	return nil
}

// expose takes a reference to each file that a manifest is about to name, and so to show to other processes.
func (s *Store) expose(files []*file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range files {
		f.refs++
		if !f.published {
			f.published = true
			f.born = s.tick()
		}
	}
}

func (s *Store) dropFiles(files []*file) {
	for _, f := range files {
		s.dropFile(f)
	}
}
