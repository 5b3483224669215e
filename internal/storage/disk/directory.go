package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// directory is a dataset's directory on disk.
//
// The work directory lies beside it, so that the two can be swapped. Where that cannot be (a mount point,
// a parent that is closed to us) it lies inside, and every mode goes through the journal.
type directory struct {
	fs         localfs.FS
	dest       string // as the caller spelled it
	dir        string // resolved
	work       string // holds the stage, and the tree that is swapped in
	stage      stage
	existing   fs.FileInfo // nil if dir was not there
	tree       *tree       // nil until the job has the lock
	isListed   bool        // List has given what the survey found
	locks      []io.Closer
	made       []string // the directories above dir that were missing, innermost first
	canSwap    bool
	hasJournal bool
}

// LockDirectory implements storage.Store.
func (s Store) LockDirectory(ctx context.Context, dest, job string) (_ storage.Directory, hidden []string, err error) {
	real, err := s.destination(dest)
	if err != nil {
		return nil, nil, err
	}
	d := &directory{fs: s.fs, dest: dest, dir: real}
	defer func() {
		if err != nil {
			d.Close(context.Background())
		}
	}()
	parent := filepath.Dir(real)
	_, outsideRoot := s.Canonical(parent)
	ownsSiblings, err := d.lock(outsideRoot == nil && parent != real)
	if err != nil {
		return nil, nil, err
	}
	d.tree = recentTrees.take(real)
	if err := d.update(ctx, survey, storage.Everywhere); err != nil {
		return nil, nil, err
	}
	if err := d.makeWork(ownsSiblings); err != nil {
		return nil, nil, err
	}
	if err := d.makeStage(job); err != nil {
		return nil, nil, err
	}
	if d.existing != nil {
		hidden, err = d.readJournal()
	}
	return d, hidden, err
}

func (d *directory) Stage() storage.Stage { return d.stage }

func (d *directory) path(name string) string { return filepath.Join(d.dir, filepath.FromSlash(name)) }

// lock takes the lock beside the directory, if it may use the parent, and the one inside, if there is a directory.
// Any two jobs therefore meet at one of them. It reports whether it has the first.
func (d *directory) lock(mayUseParent bool) (bool, error) {
	var refusal error
	if mayUseParent {
		var err error
		refusal, err = d.lockInParent()
		if err != nil {
			return false, err
		}
	}
	info, err := d.fs.Lstat(d.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && mayUseParent:
		return true, refusal
	case err != nil:
		return false, err
	case !info.IsDir():
		return false, storage.IsFileError(d.dest)
	}
	d.existing = info
	permissions, err := d.fs.Permissions(d.dir)
	if err != nil {
		return false, err
	}
	err = d.keepLock(d.fs.Like(permissions).Lock(d.path(storage.LockName)))
	return mayUseParent && refusal == nil, err
}

// lockInParent takes the lock beside the directory. If the parent is closed to us it returns that as a refusal,
// since a directory that exists can do without this lock.
func (d *directory) lockInParent() (refusal, err error) {
	// A neighbour that fails takes away the directories that it made, until our lock is in them.
	const tries = 5
	for range tries {
		err = d.makeParents()
		if localfs.IgnoreMissing(err) != nil {
			return nil, err
		}
		if err == nil {
			err = d.keepLock(lockBeside(d.fs, d.dir))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if closedToUs(err) {
		return err, nil
	}
	return nil, err
}

// keepLock takes the outcome of an attempt to lock, and holds the lock until Close.
func (d *directory) keepLock(lock io.Closer, err error) error {
	if errors.Is(err, localfs.ErrLocked) {
		return storage.BusyError(d.dest)
	}
	if err == nil {
		d.locks = append(d.locks, lock)
	}
	return err
}

func (d *directory) makeParents() (err error) {
	d.made, err = localfs.MissingDirs(d.fs, filepath.Dir(d.dir))
	if err != nil {
		return err
	}
	return localfs.MkdirAll(d.fs, filepath.Dir(d.dir))
}

func closedToUs(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EXDEV)
}

// makeWork replaces a dead job's work directory with ours, and finds out what the file system can do.
func (d *directory) makeWork(ownsSiblings bool) error {
	inside := d.path(storage.StageName)
	if err := localfs.RemoveAll(d.fs, inside); err != nil {
		return err
	}
	if ownsSiblings {
		d.work = beside(d.dir, localfs.TempSuffix)
		if err := localfs.RemoveAll(d.fs, d.work); err != nil {
			return err
		}
	}
	if d.existing == nil {
		d.canSwap = true
		return d.fs.Mkdir(d.work)
	}
	if err := d.makeWorkDir(inside); err != nil {
		return err
	}
	// Moving it out shows whether the two places are on one file system.
	if ownsSiblings {
		err := d.fs.Rename(inside, d.work)
		if err == nil {
			return d.probeExchange()
		}
		if !closedToUs(err) {
			d.work = inside
			return err
		}
	}
	d.work = inside
	return nil
}

func (d *directory) makeWorkDir(name string) error {
	return d.fs.Like(d.tree.forWorkDir()).Mkdir(name)
}

// probeExchange finds out whether the file system can swap two directories.
func (d *directory) probeExchange() error {
	// Swapping the current directory would strand the shell in the old one.
	if here, err := os.Stat("."); err == nil && os.SameFile(here, d.existing) {
		return nil
	}
	a, b := filepath.Join(d.work, "a"), filepath.Join(d.work, "b")
	if err := errors.Join(d.makeWorkDir(a), d.makeWorkDir(b)); err != nil {
		return err
	}
	d.canSwap = d.fs.Exchange(a, b) == nil
	return nil
}

// readJournal returns the files that a dead job's journal hides.
func (d *directory) readJournal() ([]string, error) {
	name := d.path(storage.JournalName)
	if err := localfs.IgnoreMissing(d.fs.Remove(name + localfs.TempSuffix)); err != nil {
		return nil, err
	}
	data, err := localfs.ReadFile(d.fs, name)
	if err != nil {
		return nil, localfs.IgnoreMissing(err)
	}
	d.hasJournal = true
	journal, err := storage.ParseJournal(name, data)
	if err != nil {
		return nil, err
	}
	// The dead job may not have synced it, and files are about to be deleted on its word.
	return journal.Hidden, d.fs.SyncDir(d.dir)
}

func (d *directory) Close(context.Context) {
	if d.work != "" {
		_ = localfs.RemoveAll(d.fs, d.work) // what is left is hidden, and the next job clears it
	}
	if d.isListed {
		recentTrees.keep(d.tree) // while the lock keeps the next job out
	}
	for _, lock := range slices.Backward(d.locks) {
		lock.Close()
	}
	for _, dir := range d.made {
		_ = d.fs.Remove(dir) // which fails if it holds the dataset, or anything else
	}
	d.tree = nil
	d.isListed = false
	d.work = ""
	d.locks = nil
	d.made = nil
}

func (d *directory) List(ctx context.Context, scope storage.Scope) (storage.Contents, error) {
	if d.isListed {
		if err := d.update(ctx, namesOnly, scope); err != nil {
			return storage.Contents{}, err
		}
	}
	d.isListed = true
	return d.tree.contents(), nil
}

func (d *directory) Lacks(ctx context.Context, names []string) bool {
	for _, name := range names {
		if _, err := d.fs.Lstat(d.path(name)); !errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return false
		}
	}
	return true
}

// Seal passes over a failure. A wrong seal costs later jobs the reading of a footer, and the move will report it.
func (d *directory) Seal(part storage.Part) uint64 {
	info, err := os.Lstat(filepath.Join(d.stage.dir, part.Name))
	if err != nil {
		return 0
	}
	return storage.Seal(info.Size(), info.ModTime())
}

func (d *directory) Open(_ context.Context, name string) (storage.File, error) {
	info, err := d.fs.Lstat(d.path(name))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // a link could lead out of ursus.files.root
		return nil, notRegularError(d.path(name))
	}
	return d.fs.Open(d.path(name))
}
