// Package localfs is the local file system behind an interface, so that tests can inject faults.
// The disk store, database directories and the scratch files of an export all write through it.
//
// fs.go has the interface and the durable steps that are built on it. The os files implement it, lock.go takes locks,
// and permissions.go decides who may use a new file. temp.go makes the scratch files of readers.
package localfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is an open file. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer is a new file. What it was given survives a power cut only after Sync.
type Writer interface {
	io.WriteCloser
	Sync() error
}

// FS is a local file system. A change of names survives a power cut only after SyncDir.
type FS interface {
	// Create makes a new file, and fails if the name is taken.
	Create(name string) (Writer, error)
	Open(name string) (File, error)
	Mkdir(name string) error
	// Permissions returns those of a file or a directory, or of what a link leads to.
	Permissions(name string) (*Permissions, error)
	// Permit sets permissions, as far as the user may. Where the group cannot be set, its rights go to nobody.
	Permit(name string, p *Permissions) error
	// Like returns the same file system, in which Create, Mkdir and Lock give what they make these permissions.
	// Until it has them, it is open to its maker alone. A directory always lets its owner in.
	Like(p *Permissions) FS
	// Rename replaces a file that is in the way.
	Rename(from, to string) error
	// RenameNew fails with fs.ErrExist if the name is taken.
	RenameNew(from, to string) error
	// Exchange swaps two names in one step, or fails with errors.ErrUnsupported.
	Exchange(a, b string) error
	// Remove deletes a file or an empty directory.
	Remove(name string) error
	Lstat(name string) (fs.FileInfo, error)
	ReadDir(name string) ([]fs.DirEntry, error)
	SyncDir(name string) error
	// Lock creates and locks a file, or fails with ErrLocked. Closing deletes it; a process's death only unlocks it.
	Lock(name string) (io.Closer, error)
}

// ErrLocked says that someone else, in this process or another, holds a lock.
var ErrLocked = errors.New("locked by another writer")

// TempSuffix ends the name of a file that WriteAtomic has not finished.
const TempSuffix = ".tmp"

// WriteFile creates a file, fills it and syncs it, but not its directory. A failure removes it.
func WriteFile(fsys FS, name string, fill func(io.Writer) error) (err error) {
	w, err := fsys.Create(name)
	if err != nil {
		return err
	}
	whole := false
	defer func() {
		closeErr := w.Close()
		if err == nil {
			err = closeErr
		}
		if err != nil || !whole {
			_ = fsys.Remove(name)
		}
	}()
	if err := fill(w); err != nil {
		return err
	}
	whole = true
	return w.Sync()
}

// ErrUnsynced marks a failure that came after the rename: the new file is in place, but a power cut may undo that.
var ErrUnsynced = errors.New("in place, but not known to be on disk")

// WriteAtomic replaces a file in one durable step, by way of name+TempSuffix. It keeps the file's permissions.
// The caller must be the only writer of name. Any error but ErrUnsynced leaves the old file.
func WriteAtomic(fsys FS, name string, data []byte) error {
	old, err := fsys.Permissions(name)
	if err == nil {
		fsys = fsys.Like(old)
	} else if IgnoreMissing(err) != nil {
		return err
	}
	temp := name + TempSuffix
	if err := IgnoreMissing(fsys.Remove(temp)); err != nil {
		return err
	}
	fill := func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
	if err := WriteFile(fsys, temp, fill); err != nil {
		return err
	}
	if err := fsys.Rename(temp, name); err != nil {
		_ = fsys.Remove(temp)
		return err
	}
	if err := fsys.SyncDir(filepath.Dir(name)); err != nil {
		return errors.Join(err, ErrUnsynced)
	}
	return nil
}

// ReadFile returns a file's contents.
func ReadFile(fsys FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
}

// MkdirAll durably creates a directory and its missing parents.
func MkdirAll(fsys FS, name string) error {
	_, err := fsys.Lstat(name)
	parent := filepath.Dir(name)
	if !errors.Is(err, fs.ErrNotExist) || parent == name {
		return err
	}
	if err := MkdirAll(fsys, parent); err != nil {
		return err
	}
	if err := fsys.Mkdir(name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(parent)
}

// MissingDirs returns the directories that MkdirAll would create, innermost first.
func MissingDirs(fsys FS, name string) (missing []string, err error) {
	for dir := name; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := fsys.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return missing, err
		}
		missing = append(missing, dir)
	}
	return missing, nil
}

// RemoveAll deletes a tree, if it is there. It follows no symbolic link.
func RemoveAll(fsys FS, name string) error {
	info, err := fsys.Lstat(name)
	if err != nil {
		return IgnoreMissing(err)
	}
	if info.IsDir() {
		entries, err := fsys.ReadDir(name)
		if err != nil {
			return IgnoreMissing(err)
		}
		for _, entry := range entries {
			if err := RemoveAll(fsys, filepath.Join(name, entry.Name())); err != nil {
				return err
			}
		}
	}
	return IgnoreMissing(fsys.Remove(name))
}

// IgnoreMissing returns err, unless it says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}
