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
// file covers a period of time, and protects only the files that a manifest named within it.

var retiredName = regexp.MustCompile(`^read\.[A-Z2-7]+\.lock$`)

// lockPeriod is a lock file's name, and the ticks of the store's clock between which its holders read their manifests.
type lockPeriod struct {
	name     string
	from, to int64
}

// tick advances the store's clock, and returns the new time.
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
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// maxLockTries bounds the wait for a writer that is replacing read.lock.
const maxLockTries = 1000

// readShared reads the latest manifest into s.replay, and returns a lock that keeps its files in place.
func (s *Store) readShared() (lock *flock.Flock, err error) {
	for range maxLockTries {
		lock = s.lockFile(readLockName, os.O_RDONLY)
		err = lock.RLock()
		if err != nil && s.hasWriter() {
			time.Sleep(time.Millisecond) // the writer is between two lock files, and we may not create one
			continue
		}
		// With no lock and no writer, this is a copy on a read-only disk, and nothing deletes its files.
		err = s.refresh()
		if err == nil && (!lock.RLocked() || stillNamed(lock)) {
			return lock, nil
		}
		_ = lock.Unlock()
		if err != nil {
			return nil, err
		}
	}
	return nil, errs.New(errs.IO, "cannot read the database %s: %w", s.dir, cmp.Or(err, localfs.ErrLocked))
}

func (s *Store) hasWriter() bool {
	_, err := s.fs.Lstat(s.path(writeLockName))
	return err == nil
}

// stillNamed reports whether the writer has not renamed a lock file since it was opened.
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
	s.retired = slices.DeleteFunc(s.retired, func(old lockPeriod) bool {
		return !s.busy(old.name) && localfs.IgnoreMissing(s.fs.Remove(s.path(old.name))) == nil
	})
	newest := s.garbage[len(s.garbage)-1]
	if newest.died >= s.periodStart {
		s.startPeriod()
	}
	held := append(slices.Clip(s.retired), lockPeriod{readLockName, s.periodStart, math.MaxInt64})
	s.garbage = slices.DeleteFunc(s.garbage, func(f *file) bool {
		needed := slices.ContainsFunc(held, func(p lockPeriod) bool { return f.born <= p.to && f.died >= p.from })
		if !needed {
			_ = s.fs.Remove(s.path(f.Path)) // or the next opening deletes it
		}
		return !needed
	})
}

// startPeriod makes read.lock cover only the time from now on. If a reader holds it, it is renamed, and goes on
// protecting the files of its own period.
func (s *Store) startPeriod() {
	if !s.busy(readLockName) {
		s.periodStart = s.tick()
		return
	}
	name := "read." + rand.Text() + ".lock"
	if s.fs.Rename(s.path(readLockName), s.path(name)) != nil { // Windows cannot rename an open file
		return
	}
	s.retired = append(s.retired, lockPeriod{name, s.periodStart, s.tick()})
	s.periodStart = s.tick()
	_ = s.createReadLock() // or whoever needs it next does
}
