package disk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Walk implements storage.Store. It follows links, except one that leads back to a directory on its own path.
func (s Store) Walk(ctx context.Context, g storage.Glob) (storage.Listing, error) {
	if _, err := s.Canonical(g.Base + "."); err != nil {
		return storage.Listing{}, err
	}
	// Reading one huge directory, or one on a network's disk, is a long call that cannot be stopped.
	return detach.Call(ctx, func() (storage.Listing, error) {
		w := walker{store: s, glob: g}
		err := w.visitDir(ctx, g.Base, g.Start(), nil)
		return w.found, err
	})
}

type walker struct {
	store Store
	glob  storage.Glob
	found storage.Listing
}

// visitDir lists dir, which is empty or ends in a slash. above holds the directories on the way to it.
func (w *walker) visitDir(ctx context.Context, dir string, states storage.States, above []fs.FileInfo) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	real := w.store.anchored(dir + ".")
	self, err := os.Stat(real)
	if err != nil {
		return ignoreGone(err)
	}
	if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, self) }) {
		return nil
	}
	entries, err := os.ReadDir(real)
	if err != nil {
		return ignoreGone(err)
	}
	above = append(above, self)
	for _, entry := range entries {
		if entry.Name() == storage.JournalName {
			w.found.Journals = append(w.found.Journals, dir)
		}
		noteTable(&w.found, dir, real, entry.Name())
		if err := cmp.Or(w.visitEntry(ctx, dir, entry, states, above), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// visitEntry adds a file that matches, or goes into a directory that can hold one.
func (w *walker) visitEntry(
	ctx context.Context, dir string, entry fs.DirEntry, states storage.States, above []fs.FileInfo,
) error {
	inside := w.glob.Enter(states, entry.Name())
	matches := w.glob.Accepts(states, entry.Name())
	isLink := entry.Type()&fs.ModeSymlink != 0
	mayHoldMatch := inside != nil && (entry.IsDir() || isLink)
	if !matches && !mayHoldMatch {
		return nil
	}
	path := dir + entry.Name()
	info, statErr := os.Stat(w.store.anchored(path))
	isDir := statErr == nil && info.IsDir()
	if isLink && (matches || isDir) {
		if err := w.checkLink(ctx, path, isDir); err != nil {
			return err
		}
	}
	switch {
	case statErr != nil && isLink && matches: // a broken link that matches is a missing file
		return statErr
	case statErr != nil:
		return ignoreGone(statErr)
	case isDir && inside != nil:
		return w.visitDir(ctx, path+"/", inside, above)
	case info.Mode().IsRegular() && matches:
		w.found.Files = append(w.found.Files, entryOf(path, info))
	}
	return nil
}

// checkLink refuses a link that leads out of the root, and notes one that leads into a lake table.
func (w *walker) checkLink(ctx context.Context, path string, isDir bool) error {
	if _, err := w.store.Canonical(path); err != nil || !isDir {
		return err
	}
	table, err := w.store.EnclosingTable(ctx, path)
	w.found.AddTable(path+"/", table)
	return err
}

// ignoreGone passes over what was deleted, or replaced by a file, during the walk.
func ignoreGone(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return localfs.IgnoreMissing(err)
}
