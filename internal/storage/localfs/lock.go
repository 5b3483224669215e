package localfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

func (o osFS) Lock(name string) (io.Closer, error) { return o.lockWith(name, (*flock.Flock).TryLock) }

// lockWith takes the system call as an argument, so that a test can stand in for a file system that has no locks.
func (o osFS) lockWith(name string, tryLock func(*flock.Flock) (bool, error)) (io.Closer, error) {
	for {
		created, err := createLock(name, o.like.ForLock())
		if err != nil {
			return nil, errs.Default(errs.IO, err)
		}
		lock := fileLock{flock.New(name, flock.SetFlag(os.O_RDWR))}
		locked, err := tryLock(lock.Flock)
		switch {
		case errors.Is(err, fs.ErrNotExist): // its holder has just deleted it
			continue
		case err != nil:
			if created {
				_ = os.Remove(name)
			}
			return nil, errs.New(errs.IO, "cannot lock %s: %w", name, err)
		case !locked:
			return nil, errs.New(errs.Conflict, "%s is %w", name, ErrLocked)
		}
		// The last holder may have deleted the file between our opening and our locking it.
		current, err := lock.current()
		if current {
			return lock, nil
		}
		if err := errors.Join(IgnoreMissing(err), lock.Unlock()); err != nil {
			return nil, err
		}
	}
}

// createLock makes a lock file, unless there is one.
func createLock(name string, p *Permissions) (created bool, err error) {
	if info, err := os.Lstat(name); err == nil {
		if !info.Mode().IsRegular() {
			return false, errs.New(errs.IO, "the lock %s is not a regular file", name)
		}
		return false, nil
	}
	f, err := create(name, p)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.Close()
}

type fileLock struct{ *flock.Flock }

// current reports whether the file that we hold still has its name.
func (l fileLock) current() (bool, error) {
	held, err := l.Stat()
	if err != nil {
		return false, err
	}
	named, err := os.Stat(l.Path())
	return err == nil && os.SameFile(held, named), err
}

func (l fileLock) Close() error {
	if !l.Locked() {
		return nil
	}
	if runtime.GOOS == "windows" { // an open file cannot be deleted there, which also protects the next holder
		defer os.Remove(l.Path())
	} else if current, _ := l.current(); current {
		_ = os.Remove(l.Path())
	}
	return l.Unlock()
}
