package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/disk"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

const (
	manifestName  = disk.DatabaseManifest
	dataDir       = disk.DatabaseDataDir
	writeLockName = "write.lock"
	readLockName  = "read.lock"
)

// Options say how to open a directory.
type Options struct {
	ReadOnly bool
	Memory   *mem.Budget // bounds the cache of decoded columns; nil for no cache
	FS       localfs.FS  // nil for the real one
}

// writers lets the openings of one directory in this process share a store, and so its transactions.
var writers = struct {
	sync.Mutex
	byDir map[string]*Store
}{byDir: map[string]*Store{}}

// Open opens a database directory. Unless it is to be read-only, a missing or empty one becomes a database.
func Open(dir string, opts Options) (*Store, error) {
	dir, err := disk.Resolve(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{fs: cmp.Or(opts.FS, localfs.OS), dir: dir, cache: catalog.NewCache(opts.Memory)}
	s.catalog = catalog.New(s)

	// This first look touches nothing, so a directory that is refused stays as it was.
	err = s.load()
	switch {
	case opts.ReadOnly && errors.Is(err, errNoDatabase):
		return nil, errs.New(errs.NotFound, "there is no database at %s", dir)
	case err != nil && !errors.Is(err, errNoDatabase):
		return nil, err
	case opts.ReadOnly:
		return s, nil
	}
	if errors.Is(err, errNoDatabase) { // a lake table's vacuum would delete the database's files
		if err := (stores.Config{}).Access().CheckOutsideTables(context.Background(), dir); err != nil {
			return nil, err
		}
	}
	writers.Lock()
	defer writers.Unlock()
	if open := writers.byDir[dir]; open != nil && err == nil {
		open.opens++
		return open, nil
	}
	if err := s.takeOver(); err != nil {
		return nil, errs.Default(errs.IO, err)
	}
	writers.byDir[dir] = s
	s.opens = 1
	return s, nil
}

var errNoDatabase = errors.New("no database yet")

// load reads the manifest into s.replay, or fails with errNoDatabase where a database may be created.
func (s *Store) load() error {
	info, err := s.fs.Lstat(s.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoDatabase
	case err != nil:
		return err
	case !info.IsDir():
		return errs.New(errs.Invalid, "%s is a file, and a database is a directory", s.dir)
	}
	entries, err := s.fs.ReadDir(s.dir)
	if err != nil {
		return err
	}
	foreign := ""
	for _, entry := range entries {
		switch entry.Name() {
		case manifestName:
			return s.refresh()
		case writeLockName, manifestName + localfs.TempSuffix, "lost+found": // a creation that died, or a new disk
		default:
			foreign = entry.Name()
		}
	}
	if foreign != "" {
		return errs.New(errs.Invalid, "%s is not a database: it holds %s, but no %s", s.dir, foreign, manifestName)
	}
	return errNoDatabase
}

// takeOver makes this process the directory's writer.
func (s *Store) takeOver() (err error) {
	lock, err := s.lockDirectory()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = lock.Close()
		}
	}()
	if err := s.startWriting(); err != nil {
		return err
	}
	if err := localfs.MkdirAll(s.fs, s.path(dataDir)); err != nil {
		return err
	}
	if err := s.createReadLock(); err != nil {
		return err
	}
	// The last writer may have died before syncing, and what follows builds on the names that it left.
	if err := s.fs.SyncDir(s.dir); err != nil {
		return err
	}
	s.writeLock = lock
	return s.removeOrphans()
}

// startWriting takes up the directory's manifest, or writes its first.
func (s *Store) startWriting() error {
	w := newManifestWriter(s.fs, s.path)
	s.writer = w
	err := s.load()
	if errors.Is(err, errNoDatabase) {
		s.startWith(catalog.NewState())
		first, err := w.draftWhole(s.current().state)
		if err == nil {
			_, err = w.write(first)
		}
		return err
	}
	if err != nil {
		return err
	}
	w.resume(s.replay)
	s.startWith(s.replay.state)
	s.replay = nil
	return nil
}

// lockDirectory takes the write lock. It creates the directory, and removes that again if it cannot be locked.
func (s *Store) lockDirectory() (io.Closer, error) {
	made, err := localfs.MissingDirs(s.fs, s.dir)
	if err != nil {
		return nil, err
	}
	if err := localfs.MkdirAll(s.fs, s.dir); err != nil {
		return nil, err
	}
	lock, err := s.forLocks().Lock(s.path(writeLockName))
	if errors.Is(err, localfs.ErrLocked) {
		return nil, errs.New(errs.IO,
			"%s is locked: another process has it open for writing. Set ursus.read_only to read it meanwhile", s.dir)
	}
	if err != nil {
		for _, dir := range made {
			_ = s.fs.Remove(dir)
		}
	}
	return lock, err
}

// removeOrphans deletes the files that dead writers left. If the manifest names a file that is not there, then it
// may not be the right manifest, and everything stays.
func (s *Store) removeOrphans() error {
	entries, err := s.fs.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var unlistedLogs []string
	for _, entry := range entries {
		switch {
		case disk.IsDatabaseLog(entry.Name()) && !s.writer.onDisk[entry.Name()]:
			unlistedLogs = append(unlistedLogs, entry.Name())
		case retiredName.MatchString(entry.Name()):
			s.retired = append(s.retired, lockPeriod{name: entry.Name()})
		case entry.Name() == manifestName+localfs.TempSuffix:
			_ = s.fs.Remove(s.path(entry.Name())) // or the next commit does
		}
	}
	entries, err = s.fs.ReadDir(s.path(dataDir))
	if err != nil {
		return err
	}
	unlisted := make(map[string]bool, len(entries))
	for _, entry := range entries {
		unlisted[path.Join(dataDir, entry.Name())] = true
	}
	for f := range s.listed {
		if !unlisted[f.Path] {
			return nil
		}
		delete(unlisted, f.Path)
	}
	for _, name := range unlistedLogs {
		_ = s.fs.Remove(s.path(name)) // or the next opening does
	}
	for name := range unlisted {
		if dataName.MatchString(name) {
			s.garbage = append(s.garbage, &file{fileRecord: fileRecord{Path: name}})
		}
	}
	s.collect()
	return nil
}

// Close ends one opening. Results that are still being read keep their files, as a reader elsewhere would.
func (s *Store) Close() (err error) {
	writers.Lock()
	defer writers.Unlock()
	s.opens--
	if s.opens > 0 {
		return nil
	}
	if writers.byDir[s.dir] == s {
		delete(writers.byDir, s.dir)
	}
	s.cache.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writeLock == nil {
		return nil
	}
	s.collect()
	s.writer.close()
	if s.pins > 0 {
		s.lastLock = s.lockFile(readLockName, os.O_RDONLY)
		err = s.lastLock.RLock()
	}
	err = errors.Join(err, s.writeLock.Close())
	s.writeLock = nil
	return errs.Default(errs.IO, err)
}
