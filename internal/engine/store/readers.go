package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"math"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// A reader in another process holds a shared lock on read.lock for as long as it uses a manifest. When that
// stands in the way of deleting, the writer renames the file and lets later readers lock a new one. So each lock
// file covers a stretch of time, and protects only the files that a manifest named within it.

var retiredName = regexp.MustCompile(`^read\.[A-Z2-7]+\.lock$`)

// stretch is a lock file, and the ticks of the store's clock between which its holders read their manifests.
type stretch struct {
	name     string
	from, to int64
}

func (s *Store) tick() int64 {
	s.clock++
	return s.clock
}

func (s *Store) lockFile(name string, mode int) *flock.Flock {
	return flock.New(s.path(name), flock.SetFlag(os.O_CREATE|mode), flock.SetPermissions(0o666))
}

func (s *Store) createReadLock() error {
	name := s.path(readLockName)
	if _, err := s.fs.Lstat(name); err == nil {
		return nil
	}
	w, err := s.forLocks().Create(name)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return w.Close()
}

// readShared returns the manifest, and a lock that keeps its files in place.
func (s *Store) readShared() (manifest []byte, lock *flock.Flock, err error) {
	for tries := 0; tries < 1000; tries++ {
		lock = s.lockFile(readLockName, os.O_RDONLY)
		if err = lock.RLock(); err != nil {
			if _, noWriter := s.fs.Lstat(s.path(writeLockName)); noWriter == nil {
				time.Sleep(time.Millisecond) // it is between two lock files, and we may not create one
				continue
			}
		}
		// With no lock and no writer, this is a copy on a read-only disk.
		if manifest, err = localfs.ReadFile(s.fs, s.path(manifestName)); err == nil && (!lock.RLocked() || stillNamed(lock)) {
			return manifest, lock, nil
		}
		if _ = lock.Unlock(); err != nil {
			break
		}
	}
	return nil, nil, errs.New(errs.IO, "cannot read the database %s: %w", s.dir, cmp.Or(err, localfs.ErrLocked))
}

func stillNamed(lock *flock.Flock) bool {
	held, err := lock.Stat()
	named, nameErr := os.Stat(lock.Path())
	return err == nil && nameErr == nil && os.SameFile(held, named)
}

// busy reports whether a reader may hold a lock file, which it creates if need be.
func (s *Store) busy(name string) bool {
	lock := s.lockFile(name, os.O_RDWR) // the mode that an exclusive lock needs on NFS
	free, _ := lock.TryLock()
	_ = lock.Unlock()
	return !free
}

// collect deletes the garbage that no reader can need.
func (s *Store) collect() {
	if len(s.garbage) == 0 || s.writeLock == nil {
		return
	}
	s.retired = slices.DeleteFunc(s.retired, func(old stretch) bool {
		return !s.busy(old.name) && localfs.IgnoreMissing(s.fs.Remove(s.path(old.name))) == nil
	})
	if s.garbage[len(s.garbage)-1].died >= s.since {
		if !s.busy(readLockName) {
			s.since = s.tick()
		} else if name := "read." + rand.Text() + ".lock"; s.fs.Rename(s.path(readLockName), s.path(name)) == nil {
			s.retired = append(s.retired, stretch{name, s.since, s.tick()})
			s.since = s.tick()
			_ = s.createReadLock() // or whoever needs it next does
		}
	}
	held := append(slices.Clip(s.retired), stretch{readLockName, s.since, math.MaxInt64})
	s.garbage = slices.DeleteFunc(s.garbage, func(f *file) bool {
		needed := slices.ContainsFunc(held, func(l stretch) bool { return f.born <= l.to && f.died >= l.from })
		if !needed {
			_ = s.fs.Remove(s.path(f.Path)) // or the next opening sweeps it up
		}
		return !needed
	})
}
