package store

import (
	"maps"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// dataPermissions remembers the intersection of the permissions of the manifest and of all data files.
type dataPermissions struct {
	mu      sync.Mutex
	sampled *file                // stays the same while it can, since files may differ in their permissions
	sample  *localfs.Permissions // of the manifest and one file, when all were last looked at
	all     *localfs.Permissions
}

// forData returns the file system in which to create a data file. Its rows may come from any table, so it is no
// more readable than any file of the database. All are looked at only when a sample has changed, as after a chmod.
func (s *Store) forData() (localfs.FS, error) {
	known := &s.permissions
	known.mu.Lock()
	defer known.mu.Unlock()
	known.sampled = s.anyListed(known.sampled)
	var sampled []*file
	if known.sampled != nil {
		sampled = []*file{known.sampled}
	}
	sample, err := s.intersection(sampled)
	if err != nil {
		return nil, err
	}
	if !sample.Equal(known.sample) {
		all, err := s.intersection(s.allListed())
		if err != nil {
			return nil, err
		}
		known.sample = sample
		known.all = all
	}
	return s.fs.Like(known.all), nil
}

// anyListed returns one of the current files, the preferred one if it can, or nil if there are none.
func (s *Store) anyListed(preferred *file) *file {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listed[preferred] {
		return preferred
	}
	for f := range s.listed {
		return f
	}
	return nil
}

func (s *Store) allListed() []*file {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.listed))
}

// intersection returns what the manifest and these files all permit.
func (s *Store) intersection(files []*file) (*localfs.Permissions, error) {
	shared, err := s.fs.Permissions(s.path(manifestName))
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		p, err := s.fs.Permissions(s.path(f.Path))
		if localfs.IgnoreMissing(err) != nil {
			return nil, err
		}
		shared = shared.Intersect(p)
	}
	return shared, nil
}

// forLocks returns the file system in which to create a lock file, for those who may read the manifest.
func (s *Store) forLocks() localfs.FS {
	manifest, _ := s.fs.Permissions(s.path(manifestName)) // a new database has none, and a lock file holds nothing
	return s.fs.Like(manifest.ForLock())
}
