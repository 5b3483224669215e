package disk

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// CreateFile implements storage.InPlace.
func (s Store) CreateFile(_ context.Context, path string) (storage.Sink, error) {
	real, err := s.Canonical(path)
	if err != nil {
		return nil, err
	}
	w, err := s.createWithParents(real)
	if err != nil {
		return nil, err
	}
	return placedSink{sink: sink{w}, fs: s.fs, dir: filepath.Dir(real)}, nil
}

func (s Store) createWithParents(real string) (w localfs.Writer, err error) {
	// A neighbour that fails takes away the directories that it made, until our file is in them.
	const tries = 5
	for range tries {
		err = localfs.MkdirAll(s.fs, filepath.Dir(real))
		if err == nil {
			w, err = s.fs.Create(real)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return w, err
}

// placedSink is a file that no rename follows, so closing it makes its name durable too.
type placedSink struct {
	sink
	fs  localfs.FS
	dir string
}

func (s placedSink) Close() error {
	if err := s.sink.Close(); err != nil {
		return err
	}
	return s.fs.SyncDir(s.dir)
}

// PutIfAbsent implements storage.InPlace.
func (s Store) PutIfAbsent(ctx context.Context, path string, data []byte) error {
	return s.put(ctx, path, data, s.fs.RenameNew)
}

// Put implements storage.InPlace.
func (s Store) Put(ctx context.Context, path string, data []byte) error {
	return s.put(ctx, path, data, s.fs.Rename)
}

// put writes a hidden file of its own, since other writers take no lock, and then gives it the name.
func (s Store) put(ctx context.Context, path string, data []byte, rename func(from, to string) error) error {
	real, err := s.Canonical(path)
	if err != nil {
		return err
	}
	temp := beside(real, "."+storage.NewStagedName())
	w, err := s.createWithParents(temp)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	err = cmp.Or(err, sink{w}.Close(), ctx.Err())
	if err == nil {
		err = rename(temp, real)
	}
	if err == nil {
		// It is not taken back after a failure here, because another writer may have built on it already.
		return storage.PublishedError(unsyncedProblem, s.fs.SyncDir(filepath.Dir(real)))
	}
	_ = s.fs.Remove(temp)
	if errors.Is(err, fs.ErrExist) {
		return storage.TakenError(path)
	}
	return err
}

// Remove implements storage.InPlace. Of a link it deletes the link, and not what that leads to.
func (s Store) Remove(ctx context.Context, paths []string) error {
	for _, path := range paths {
		path, isDir := strings.CutSuffix(filepath.ToSlash(path), "/")
		parent, name := filepath.Split(path)
		dir, err := s.Canonical(parent + ".")
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		real := filepath.Join(dir, name)
		info, err := s.fs.Lstat(real)
		if err == nil && info.IsDir() == isDir {
			err = s.fs.Remove(real)
		}
		if localfs.IgnoreMissing(err) != nil && !isDir {
			return err
		}
	}
	return nil
}

// ListFiles implements storage.InPlace.
func (s Store) ListFiles(ctx context.Context, dir, after string) ([]storage.Entry, error) {
	base := storage.Join(dir, "")
	real, err := s.Canonical(base + ".")
	if err != nil {
		return nil, err
	}
	var files []storage.Entry
	for dirs := []string{""}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := unsortedEntries(filepath.Join(real, dirs[0]))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := dirs[0] + entry.Name()
			if entry.IsDir() {
				dirs = append(dirs, name+"/")
			}
			if entry.IsDir() || name <= after {
				continue
			}
			info, err := os.Stat(filepath.Join(real, name))
			if err := cmp.Or(ignoreGone(err), ctx.Err()); err != nil {
				return nil, err
			}
			if err == nil && info.Mode().IsRegular() {
				files = append(files, entryOf(base+name, info))
			}
		}
	}
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

// ListStarting implements storage.InPlace.
func (s Store) ListStarting(ctx context.Context, dir string, prefixes ...string) ([]storage.Entry, error) {
	real, err := s.Canonical(storage.Join(dir, "."))
	if err != nil {
		return nil, err
	}
	entries, err := unsortedEntries(real)
	var files []storage.Entry
	for _, entry := range entries {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			continue
		}
		info, err := os.Stat(filepath.Join(real, entry.Name()))
		if err := cmp.Or(ignoreGone(err), ctx.Err()); err != nil {
			return nil, err
		}
		if err == nil && info.Mode().IsRegular() {
			files = append(files, entryOf(storage.Join(dir, entry.Name()), info))
		}
	}
	return files, err
}

// unsortedEntries saves sorting the names of a long log, of which only the last few are wanted.
func unsortedEntries(dir string) ([]fs.DirEntry, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, ignoreGone(err)
	}
	opened, err := os.Open(dir)
	if err != nil {
		return nil, ignoreGone(err)
	}
	defer opened.Close()
	entries, err := opened.ReadDir(-1)
	return entries, ignoreGone(err)
}

// Scratch implements storage.InPlace. The file lies in dir or, until that exists, in the closest directory above it.
func (s Store) Scratch(dir string) (localfs.FS, string) {
	real, err := s.Canonical(dir)
	if err != nil {
		real = os.TempDir()
	}
	if missing, _ := localfs.MissingDirs(s.fs, real); len(missing) > 0 {
		real = filepath.Dir(missing[len(missing)-1])
	}
	return s.fs, filepath.Join(real, "."+storage.NewID()+localfs.ScratchSuffix)
}
