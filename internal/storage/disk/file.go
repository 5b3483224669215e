package disk

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// beside returns the path of a hidden working file in the directory of dest.
func beside(dest, suffix string) string {
	return filepath.Join(filepath.Dir(dest), storage.SiblingName(filepath.Base(dest), suffix))
}

// lockBeside locks a destination, which need not exist, by a file in the same directory.
func lockBeside(fsys localfs.FS, dest string) (io.Closer, error) {
	permissions, err := fsys.Permissions(dest)
	if localfs.IgnoreMissing(err) != nil {
		return nil, err
	}
	return fsys.Like(permissions).Lock(beside(dest, ".lock"))
}

// PublishFile implements storage.Store. It writes a hidden file beside dest, and renames it.
func (s Store) PublishFile(ctx context.Context, dest string, file storage.NewFile) error {
	real, err := s.destination(dest)
	if err != nil {
		return err
	}
	// Looking before locking leaves no trace beside a destination that is refused.
	if _, err := replaced(s.fs, real, dest, file.Overwrite); err != nil {
		return err
	}
	lock, err := lockBeside(s.fs, real)
	switch {
	case errors.Is(err, localfs.ErrLocked):
		return storage.BusyError(dest)
	case errors.Is(err, fs.ErrNotExist):
		return errs.New(errs.NotFound, "cannot write %s: the directory %s does not exist", dest, filepath.Dir(real))
	case err != nil:
		return err
	}
	defer lock.Close()
	old, err := replaced(s.fs, real, dest, file.Overwrite)
	if err != nil {
		return err
	}
	temp := beside(real, localfs.TempSuffix)
	defer func() { _ = s.fs.Remove(temp) }()
	if err := cmp.Or(s.writeTemp(temp, real, file), ctx.Err()); err != nil {
		return err
	}

	rename := s.fs.RenameNew
	if file.Overwrite {
		rename = s.fs.Rename
	}
	err = rename(temp, real)
	if errors.Is(err, fs.ErrExist) {
		return storage.TakenError(dest)
	}
	if err != nil {
		return err
	}
	err = s.fs.SyncDir(filepath.Dir(real))
	// A file that replaced nothing can still be taken back.
	if err != nil && old == nil && s.fs.Remove(real) == nil {
		return err
	}
	return storage.PublishedError(unsyncedProblem, err)
}

const unsyncedProblem = "a power cut may undo that"

// writeTemp writes and checks the hidden file. It gets the permissions of the file at real, if there is one.
func (s Store) writeTemp(temp, real string, file storage.NewFile) error {
	permissions, err := s.fs.Permissions(real)
	if localfs.IgnoreMissing(err) != nil {
		return err
	}
	if err := localfs.RemoveAll(s.fs, temp); err != nil { // a dead job's
		return err
	}
	if err := localfs.WriteFile(s.fs.Like(permissions), temp, file.Fill); err != nil || file.Check == nil {
		return err
	}
	stored, err := s.fs.Open(temp)
	if err != nil {
		return err
	}
	defer stored.Close()
	return file.Check(stored)
}

// replaced describes the file that publishing would replace, if there is one and it may be.
func replaced(fsys localfs.FS, real, dest string, overwrite bool) (fs.FileInfo, error) {
	info, err := fsys.Lstat(real)
	switch {
	case err != nil:
		return nil, localfs.IgnoreMissing(err)
	case info.IsDir():
		return nil, storage.IsDirectoryError(dest)
	case !info.Mode().IsRegular():
		return nil, notRegularError(dest)
	case !overwrite:
		return nil, storage.TakenError(dest)
	}
	return info, nil
}
