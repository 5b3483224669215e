package publish

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// local is a dataset's directory on disk.
//
// The work directory lies beside it, so that the two can be swapped. Where that cannot be (a mount point,
// a parent that is closed to us) it lies inside, and every mode goes through the journal.
type local struct {
	fs         storage.FS
	dest, dir  string // as the caller spelled it, and resolved
	work       string
	stage      localStage
	existing   fs.FileInfo // nil if dir was not there
	found      survey
	locks      []io.Closer
	made       []string // the directories above dir that were missing, innermost first
	oneStep    bool
	hasJournal bool
}

func beginLocal(
	ctx context.Context, access storage.Access, dest, id string,
) (_ place, _ Stage, hidden []string, err error) {
	l := &local{fs: fileSystem(access), dest: dest, found: survey{}}
	if l.dir, err = resolve(access, dest); err != nil {
		return nil, nil, nil, err
	}
	defer func() {
		if err != nil {
			l.close(context.Background())
		}
	}()
	_, outside := access.Resolve(filepath.Dir(l.dir))
	outer, err := l.lock(outside == nil && filepath.Dir(l.dir) != l.dir)
	if err != nil {
		return nil, nil, nil, err
	}
	if err := l.found.add(ctx, l.fs, l.dir, "."); err != nil {
		return nil, nil, nil, err
	}
	if err := l.makeWork(outer); err != nil {
		return nil, nil, nil, err
	}
	if err := l.makeStage(id); err != nil {
		return nil, nil, nil, err
	}
	if l.existing != nil {
		if hidden, err = l.readJournal(); err != nil {
			return nil, nil, nil, err
		}
	}
	return l, l.stage, hidden, nil
}

func (l *local) path(name string) string { return filepath.Join(l.dir, filepath.FromSlash(name)) }

// lock takes the lock beside the directory, if it may, and the one inside, if there is a directory.
// Any two jobs therefore meet at one of them. It reports whether it has the first.
func (l *local) lock(outer bool) (bool, error) {
	take := func(lock io.Closer, err error) error {
		if errors.Is(err, storage.ErrLocked) {
			return busy(l.dest)
		} else if err == nil {
			l.locks = append(l.locks, lock)
		}
		return err
	}
	var refused error
	if outer {
		// A neighbour that fails takes away the directories that it made, until our lock is in them.
		for range 5 {
			err := l.makeParents()
			if refused = err; err == nil {
				refused = take(lockBeside(l.fs, l.dir))
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false, err
			} else if !errors.Is(refused, fs.ErrNotExist) {
				break
			}
		}
		if refused != nil && !closedToUs(refused) {
			return false, refused
		}
	}
	info, err := l.fs.Lstat(l.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && outer:
		return true, refused
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, errs.New(errs.Exists, "%s already exists and is a file, but a dataset is a directory", l.dest)
	}
	l.existing = info
	permissions, err := l.fs.Permissions(l.dir)
	if err != nil {
		return false, err
	}
	return outer && refused == nil, take(l.fs.Like(permissions).Lock(l.path(lockName)))
}

func (l *local) makeParents() (err error) {
	if l.made, err = storage.MissingDirs(l.fs, filepath.Dir(l.dir)); err != nil {
		return err
	}
	return storage.MkdirAll(l.fs, filepath.Dir(l.dir))
}

func closedToUs(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EXDEV)
}

// makeWork replaces a dead job's work directory with ours, and finds out what the file system can do.
func (l *local) makeWork(outer bool) error {
	inside := l.path(stageName)
	if err := storage.RemoveAll(l.fs, inside); err != nil {
		return err
	}
	if outer {
		l.work = beside(l.dir, storage.TempSuffix)
		if err := storage.RemoveAll(l.fs, l.work); err != nil {
			return err
		}
	}
	if l.existing == nil {
		l.oneStep = true
		return l.fs.Mkdir(l.work)
	}
	if err := l.makeWorkDir(inside); err != nil {
		return err
	}
	// Moving it out shows whether the two places are on one file system.
	if outer {
		if err := l.fs.Rename(inside, l.work); err == nil {
			return l.probeExchange()
		} else if !closedToUs(err) {
			l.work = inside
			return err
		}
	}
	l.work = inside
	return nil
}

func (l *local) makeWorkDir(name string) error { return l.fs.Like(l.found.forWorkDir()).Mkdir(name) }

// modelName is an empty file in a stage, whose permissions other processes give to the files that they stage.
const modelName = "permissions"

func (l *local) makeStage(id string) error {
	l.stage = localStage{l.fs, filepath.Join(l.work, id), l.found.forStagedFile()}
	if err := l.makeWorkDir(l.stage.dir); err != nil || l.stage.permissions == nil {
		return err
	}
	model, err := l.fs.Like(l.stage.permissions).Create(filepath.Join(l.stage.dir, modelName))
	if err != nil {
		return err
	}
	return model.Close()
}

func (l *local) probeExchange() error {
	// Swapping the current directory would strand the shell in the old one.
	if here, err := os.Stat("."); err == nil && os.SameFile(here, l.existing) {
		return nil
	}
	a, b := filepath.Join(l.work, "a"), filepath.Join(l.work, "b")
	if err := errors.Join(l.makeWorkDir(a), l.makeWorkDir(b)); err != nil {
		return err
	}
	l.oneStep = l.fs.Exchange(a, b) == nil
	return nil
}

func (l *local) readJournal() ([]string, error) {
	name := l.path(storage.JournalName)
	if err := storage.IgnoreMissing(l.fs.Remove(name + storage.TempSuffix)); err != nil {
		return nil, err
	}
	data, err := storage.ReadFile(l.fs, name)
	if err != nil {
		return nil, storage.IgnoreMissing(err)
	}
	l.hasJournal = true
	journal, err := storage.ParseJournal(name, data)
	if err != nil {
		return nil, err
	}
	// The dead job may not have synced it, and files are about to be deleted on its word.
	return journal.Hidden, l.fs.SyncDir(l.dir)
}

func attachLocal(access storage.Access, dest, id string) (Stage, error) {
	dir, err := access.Resolve(dest)
	if err != nil {
		return nil, err
	}
	for _, work := range []string{filepath.Join(dir, stageName), beside(dir, storage.TempSuffix)} {
		if real, err := access.Resolve(filepath.Join(work, id)); err == nil {
			if _, err := fileSystem(access).Lstat(real); err == nil {
				permissions, err := fileSystem(access).Permissions(filepath.Join(real, modelName))
				return localStage{fileSystem(access), real, permissions}, storage.IgnoreMissing(err)
			}
		}
	}
	return nil, notRunning(dest)
}

func (l *local) close(context.Context) {
	if l.work != "" {
		_ = storage.RemoveAll(l.fs, l.work) // what is left is hidden, and the next job clears it
	}
	for _, lock := range slices.Backward(l.locks) {
		lock.Close()
	}
	for _, dir := range l.made {
		_ = l.fs.Remove(dir) // which fails if it holds the dataset, or anything else
	}
	l.work, l.locks, l.made = "", nil, nil
}

func (l *local) list(ctx context.Context) (map[string]bool, error) {
	files := map[string]bool{}
	for dirs := []string{""}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := l.fs.ReadDir(l.path(dirs[0]))
		if err = cmp.Or(storage.IgnoreMissing(err), ctx.Err()); err != nil {
			return nil, err
		}
		for _, entry := range entries {
			switch name := path.Join(dirs[0], entry.Name()); {
			case name == lockName || name == stageName || name == storage.JournalName:
			case entry.IsDir():
				dirs = append(dirs, name)
			default:
				files[name] = entry.Type().IsRegular()
			}
		}
	}
	return files, nil
}

func (l *local) open(_ context.Context, name string) (storage.File, error) {
	if info, err := l.fs.Lstat(l.path(name)); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() { // a link could lead out of ursus.files.root
		return nil, errs.New(errs.Invalid, "%s is not a regular file", l.path(name))
	}
	return l.fs.Open(l.path(name))
}

func (l *local) swap(ctx context.Context, moves []move) (bool, error) {
	if !l.oneStep {
		return false, nil
	}
	tree := filepath.Join(l.work, "tree")
	err := l.makeWorkDir(tree)
	if err == nil {
		err = l.moveInto(ctx, tree, moves)
	}
	if err == nil && l.existing != nil {
		err = l.fs.Permit(tree, l.found["."].own)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return true, err
	}
	step := l.fs.RenameNew
	if l.existing != nil {
		step = l.fs.Exchange
	}
	if err := step(tree, l.dir); errors.Is(err, fs.ErrExist) {
		return true, taken(l.dest)
	} else if err != nil {
		return true, err
	}
	err = l.fs.SyncDir(filepath.Dir(l.dir))
	if err != nil && step(l.dir, tree) == nil {
		return true, err
	}
	if err != nil {
		l.work = "" // the old files stay until the swap is known to last
	}
	return true, published("a power cut may undo that", err)
}

func (l *local) move(ctx context.Context, moves []move) error { return l.moveInto(ctx, l.dir, moves) }

// moveInto durably moves staged files below root.
func (l *local) moveInto(ctx context.Context, root string, moves []move) error {
	dirs := parents(len(moves), func(i int) string { return moves[i].to })
	listed := map[string][]fs.DirEntry{}
	for _, dir := range dirs[1:] {
		name := filepath.Join(root, dir)
		err := l.fs.Like(l.found.forDir(dir)).Mkdir(name)
		if errors.Is(err, fs.ErrExist) {
			err = l.checkSameDir(name, listed)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	for _, m := range moves {
		if err := cmp.Or(l.moveFile(root, m), ctx.Err()); err != nil {
			return err
		}
	}
	return l.syncDirs(ctx, root, dirs)
}

// moveFile gives a staged file the permissions of its partition, where partitions differ, and moves it there.
func (l *local) moveFile(root string, m move) error {
	staged := filepath.Join(l.stage.dir, m.Name)
	if final := l.found.forFile(path.Dir(m.to)); !final.Equal(l.stage.permissions) {
		if err := l.fs.Permit(staged, final); err != nil {
			return err
		}
	}
	return l.fs.Rename(staged, filepath.Join(root, m.to))
}

// checkSameDir refuses a link, and a directory whose name differs in case: its rows would read back with another value.
func (l *local) checkSameDir(name string, listed map[string][]fs.DirEntry) (err error) {
	parent, base := filepath.Split(name)
	if listed[parent] == nil {
		if listed[parent], err = l.fs.ReadDir(parent); err != nil {
			return err
		}
	}
	i, found := slices.BinarySearchFunc(listed[parent], base, func(e fs.DirEntry, base string) int { return strings.Compare(e.Name(), base) })
	if !found || !listed[parent][i].IsDir() {
		return errs.New(errs.Exists, "%s: the partition %s is taken by a file, a link, or a directory that differs only in case", l.dest, base)
	}
	return nil
}

// parents returns the top, as "", and every directory above n files, each before its children.
func parents(n int, file func(int) string) []string {
	dirs := map[string]bool{"": true}
	for i := range n {
		for dir := path.Dir(file(i)); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

func (l *local) syncDirs(ctx context.Context, root string, dirs []string) error {
	return each(ctx, 16, dirs, func(_ context.Context, dir string) error {
		return storage.IgnoreMissing(l.fs.SyncDir(filepath.Join(root, dir)))
	})
}

// remove also drops the directories that it empties. It goes through no link.
func (l *local) remove(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	dirs, real := parents(len(names), func(i int) string { return names[i] }), map[string]bool{".": true}
	for _, dir := range dirs[1:] {
		if real[path.Dir(dir)] {
			info, err := l.fs.Lstat(l.path(dir))
			if storage.IgnoreMissing(err) != nil {
				return err
			}
			real[dir] = err == nil && info.IsDir()
		}
	}
	for _, name := range names {
		if real[path.Dir(name)] {
			if err := storage.IgnoreMissing(l.fs.Remove(l.path(name))); err != nil {
				return err
			}
		}
	}
	kept := []string{""}
	for _, dir := range slices.Backward(dirs[1:]) {
		if real[dir] && l.fs.Remove(l.path(dir)) != nil {
			kept = append(kept, dir)
		}
	}
	return l.syncDirs(ctx, l.dir, kept)
}

func (l *local) hide(_ context.Context, names []string) error {
	name := l.path(storage.JournalName)
	if len(names) > 0 {
		l.hasJournal = true
		journal := storage.Journal{Job: filepath.Base(l.stage.dir), Hidden: names}
		return storage.WriteAtomic(l.fs.Like(l.stage.permissions), name, journal.Bytes())
	}
	if !l.hasJournal {
		return nil
	}
	if err := storage.IgnoreMissing(l.fs.Remove(name)); err != nil {
		return err
	}
	return l.fs.SyncDir(l.dir)
}

func (l *local) mark(context.Context, bool) error { return nil }

type localStage struct {
	fs          storage.FS
	dir         string
	permissions *storage.Permissions // of its files
}

func (s localStage) Create(context.Context) (string, Sink, error) {
	name := newID() + storage.TempSuffix
	w, err := s.fs.Like(s.permissions).Create(filepath.Join(s.dir, name))
	return name, localSink{w}, err
}

func (s localStage) Open(_ context.Context, name string) (storage.File, error) {
	return s.fs.Open(filepath.Join(s.dir, name))
}

// Scratch is on the destination's disk, which has room for the data. The system's temporary directory may be memory.
func (s localStage) Scratch() (storage.FS, string) {
	return s.fs, filepath.Join(s.dir, newID()+storage.ScratchSuffix)
}

type localSink struct{ storage.Writer }

func (s localSink) Close() error { return cmp.Or(s.Sync(), s.Writer.Close()) }
func (s localSink) Abort()       { _ = s.Writer.Close() }
