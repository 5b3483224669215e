// Package disk is the store for local paths. It can confine them to one directory.
//
// path.go resolves and confines paths, walk.go lists files and table.go finds lake tables. file.go publishes a single
// file by a rename. directory.go locks a dataset's directory, stage.go holds the files that wait for it, and move.go
// moves them in. permissions.go decides who may read them. inplace.go writes the files of lake tables.
//
// tree.go reads a locked dataset's names and permissions. recent.go keeps them for the next job, which learns from the
// stamp files what has changed.
package disk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Store implements storage.Store.
type Store struct {
	root string
	fs   localfs.FS
}

// NewStore returns a store that writes through fsys. If root is not empty, no path may leave that directory,
// and a relative path starts there.
func NewStore(root string, fsys localfs.FS) Store { return Store{root: root, fs: fsys} }

// Open implements storage.Store.
func (s Store) Open(_ context.Context, path string) (storage.File, error) {
	if s.root == "" {
		return localfs.OS.Open(s.anchored(path))
	}
	root, real, err := s.resolve(path)
	if err != nil {
		return nil, err
	}
	below, _ := filepath.Rel(root, real) // resolve has done this without an error
	return localfs.OpenBelow(root, below)
}

// ReadFile implements storage.Store.
func (s Store) ReadFile(ctx context.Context, path string) ([]byte, error) {
	f, err := s.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	claim, err := storage.ClaimWhole(ctx, path, f.Size())
	if err != nil {
		return nil, err
	}
	defer claim.Release()
	data := bytes.NewBuffer(make([]byte, 0, f.Size()+bytes.MinRead)) // so that it never has to grow
	_, err = data.ReadFrom(io.NewSectionReader(f, 0, f.Size()))
	return data.Bytes(), err
}

// Stat implements storage.Store.
func (s Store) Stat(_ context.Context, path string) (storage.Entry, bool, error) {
	if s.root != "" {
		if _, err := s.Canonical(path); err != nil {
			return storage.Entry{}, false, err
		}
	}
	info, err := os.Stat(s.anchored(path))
	if err != nil {
		return storage.Entry{}, false, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return storage.Entry{}, false, notRegularError(path)
	}
	return entryOf(path, info), info.IsDir(), nil
}

func entryOf(path string, info fs.FileInfo) storage.Entry {
	version := fmt.Sprintf("%x-%x-%x", localfs.Inode(info), info.Size(), info.ModTime().UnixNano())
	return storage.Entry{Path: path, Size: info.Size(), Version: version, Modified: info.ModTime()}
}

func notRegularError(path string) error {
	return errs.New(errs.Invalid, "%s is not a regular file", path)
}
