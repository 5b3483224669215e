package disk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

func (d *directory) Swap(ctx context.Context, moves []storage.Move) (bool, error) {
	if !d.canSwap {
		return false, nil
	}
	next := filepath.Join(d.work, "tree")
	err := d.makeWorkDir(next)
	if err == nil {
		err = d.moveInto(ctx, next, moves)
	}
	if err == nil && d.existing != nil {
		err = d.fs.Permit(next, d.tree.top.own)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return true, err
	}
	d.tree = newTree(d.dir) // no later job could use the old one
	step := d.fs.RenameNew
	if d.existing != nil {
		step = d.fs.Exchange
	}
	err = step(next, d.dir)
	if errors.Is(err, fs.ErrExist) {
		return true, storage.TakenError(d.dest)
	}
	if err != nil {
		return true, err
	}
	err = d.fs.SyncDir(filepath.Dir(d.dir))
	if err != nil && step(d.dir, next) == nil {
		return true, err
	}
	if err != nil {
		d.work = "" // the old files stay until the swap is known to last
	}
	return true, storage.PublishedError(unsyncedProblem, err)
}

func (d *directory) Move(ctx context.Context, moves []storage.Move) error {
	return d.moveInto(ctx, d.dir, moves)
}

// moveInto durably moves staged files below root.
func (d *directory) moveInto(ctx context.Context, root string, moves []storage.Move) error {
	dirs := storage.Parents(storage.Targets(moves))
	listed := map[string][]fs.DirEntry{}
	for _, dir := range dirs[1:] {
		name := filepath.Join(root, dir)
		err := d.fs.Like(d.tree.forDir(dir)).Mkdir(name)
		if errors.Is(err, fs.ErrExist) {
			err = d.checkSameDir(name, listed)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if err := cmp.Or(d.moveFile(root, m), ctx.Err()); err != nil {
			return err
		}
	}
	return d.syncDirs(ctx, root, dirs)
}

// moveFile gives a staged file the permissions of its partition, where partitions differ, and moves it there.
func (d *directory) moveFile(root string, m storage.Move) error {
	staged := filepath.Join(d.stage.dir, m.Name)
	if final := d.tree.forFile(path.Dir(m.To)); !final.Equal(d.stage.permissions) {
		if err := d.fs.Permit(staged, final); err != nil {
			return err
		}
	}
	return d.fs.Rename(staged, filepath.Join(root, m.To))
}

// checkSameDir refuses a link, and a directory whose name differs in case: its rows would read back with another value.
func (d *directory) checkSameDir(name string, listed map[string][]fs.DirEntry) (err error) {
	parent, base := filepath.Split(name)
	if listed[parent] == nil {
		listed[parent], err = d.fs.ReadDir(parent)
		if err != nil {
			return err
		}
	}
	byName := func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) }
	i, found := slices.BinarySearchFunc(listed[parent], base, byName)
	if !found || !listed[parent][i].IsDir() {
		return errs.New(errs.Exists,
			"%s: the partition %s is taken by a file, a link, or a directory that differs only in case", d.dest, base)
	}
	return nil
}

func (d *directory) syncDirs(ctx context.Context, root string, dirs []string) error {
	return storage.Each(ctx, storage.CallsAtOnce, dirs, func(_ context.Context, dir string) error {
		return localfs.IgnoreMissing(d.fs.SyncDir(filepath.Join(root, dir)))
	})
}

// Remove also drops the directories that it empties. It goes through no link.
func (d *directory) Remove(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	dirs := storage.Parents(names)
	real := map[string]bool{".": true} // whether each is a directory that no link leads to
	for _, dir := range dirs[1:] {
		if real[path.Dir(dir)] {
			info, err := d.fs.Lstat(d.path(dir))
			if localfs.IgnoreMissing(err) != nil {
				return err
			}
			real[dir] = err == nil && info.IsDir()
		}
	}
	for _, name := range names {
		if real[path.Dir(name)] {
			if err := localfs.IgnoreMissing(d.fs.Remove(d.path(name))); err != nil {
				return err
			}
		}
	}
	kept := []string{""}
	for _, dir := range slices.Backward(dirs[1:]) {
		if real[dir] && d.fs.Remove(d.path(dir)) != nil {
			kept = append(kept, dir)
		}
	}
	return d.syncDirs(ctx, d.dir, kept)
}

func (d *directory) Hide(_ context.Context, names []string) error {
	name := d.path(storage.JournalName)
	if len(names) > 0 {
		d.hasJournal = true
		journal := storage.Journal{Job: filepath.Base(d.stage.dir), Hidden: names}
		return localfs.WriteAtomic(d.fs.Like(d.stage.permissions), name, journal.Bytes())
	}
	if !d.hasJournal {
		return nil
	}
	if err := localfs.IgnoreMissing(d.fs.Remove(name)); err != nil {
		return err
	}
	return d.fs.SyncDir(d.dir)
}

// Mark does nothing, because a dataset on disk has no _SUCCESS file.
func (d *directory) Mark(context.Context, bool) error { return nil }
