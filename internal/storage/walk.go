package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// localTree is the local files that an Access may reach.
type localTree struct{ access Access }

func (t localTree) stat(_ context.Context, path string) (Entry, bool, error) {
	info, err := os.Stat(t.access.anchored(path))
	if err != nil {
		return Entry{}, false, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Entry{}, false, errs.New(errs.Invalid, "%s is not a regular file", path)
	}
	return localEntry(path, info), info.IsDir(), nil
}

func localEntry(path string, info fs.FileInfo) Entry {
	return Entry{path, info.Size(), fmt.Sprintf("%x-%x-%x", inode(info), info.Size(), info.ModTime().UnixNano())}
}

func (t localTree) walk(ctx context.Context, g glob) (listing, error) {
	var found listing
	// visit follows links, except one that leads back to a directory on its own path.
	var visit func(dir string, s states, above []fs.FileInfo) error
	visit = func(dir string, s states, above []fs.FileInfo) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		real := t.access.anchored(dir + ".")
		self, err := os.Stat(real)
		if err != nil || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, self) }) {
			return ignoreGone(err)
		}
		entries, err := os.ReadDir(real)
		if err != nil {
			return ignoreGone(err)
		}
		for _, entry := range entries {
			name := entry.Name()
			if name == JournalName {
				found.journals = append(found.journals, dir)
			}
			found.noteLocalTable(dir, real, name)
			inside, accepted := g.enter(s, name), g.accepts(s, name)
			isLink := entry.Type()&fs.ModeSymlink != 0
			if !accepted && (inside == nil || !entry.IsDir() && !isLink) {
				continue
			}
			info, err := os.Stat(t.access.anchored(dir + name))
			if isLink && (accepted || err == nil && info.IsDir()) {
				if _, err := t.access.Resolve(dir + name); err != nil {
					return err
				}
			}
			if isLink && err == nil && info.IsDir() {
				target, err := t.enclosingTable(ctx, dir+name)
				if err != nil {
					return err
				}
				found.addTable(dir+name+"/", target)
			}
			switch {
			case err != nil && (!isLink || !accepted): // a broken link that matches is a missing file
				err = ignoreGone(err)
			case err != nil:
			case info.IsDir() && inside != nil:
				err = visit(dir+name+"/", inside, append(above, self))
			case info.Mode().IsRegular() && accepted:
				found.files = append(found.files, localEntry(dir+name, info))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if _, err := t.access.Resolve(g.base + "."); err != nil {
		return found, err
	}
	err := visit(g.base, g.start(), nil)
	return found, err
}

func ignoreGone(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return IgnoreMissing(err)
}
