package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Entry is a file that List found.
type Entry struct {
	Path    string // starts as the pattern did, with forward slashes; Open takes it
	Size    int64
	Version string // changes when the file does
}

// listing is one pass over a directory tree.
type listing struct {
	files    []Entry
	journals []string          // directories that hold a journal
	tables   map[string]*table // by the directories that lie in them
}

// List returns the file at pattern, or else the files below that directory, or else those that match it as a glob:
// *, ? and [a-z] within a name, {a,b}, and ** for any number of directories. They are sorted by path.
// Names that start with . or _ are passed over unless the pattern spells that character out.
// A dataset that an export is changing is seen as it was or as it will be. No match is NotFound.
// A directory or a glob that reaches into a Delta, Iceberg, Hudi or Paimon table is refused.
func (a Access) List(ctx context.Context, pattern string) ([]Entry, error) {
	files, _, err := a.list(ctx, pattern)
	return files, err
}

// list is List, and also reports whether pattern is a directory.
func (a Access) list(ctx context.Context, pattern string) (files []Entry, isDir bool, err error) {
	tree, err := a.tree(pattern)
	if err != nil {
		return nil, false, err
	}
	if !IsS3(pattern) {
		pattern = filepath.ToSlash(pattern)
	}
	entry, isDir, err := tree.stat(ctx, pattern)
	var g glob
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case err == nil && !isDir:
		return []Entry{entry}, false, nil
	case err == nil:
		g = everythingBelow(pattern)
	case !hasMeta(pattern) && missing:
		return nil, false, errs.New(errs.NotFound, "no such file or directory: %s", pattern)
	case !hasMeta(pattern) || errs.KindOf(err) == errs.Cancelled:
		return nil, false, err
	default:
		if g, err = parseGlob(pattern); err != nil {
			return nil, false, err
		}
	}
	above, err := tree.enclosingTable(ctx, cmp.Or(g.base, "."))
	if err != nil {
		return nil, false, err
	}
	if above != nil {
		return nil, false, above.readError(pattern)
	}
	files, err = a.snapshot(ctx, tree, g, pattern)
	if err == nil && len(files) == 0 {
		err = errs.New(errs.NotFound, "no file matches %s", pattern)
	}
	return files, isDir, err
}

// tree is a place with files in it.
type tree interface {
	stat(ctx context.Context, path string) (entry Entry, isDir bool, err error)
	walk(ctx context.Context, g glob) (listing, error)
	// enclosingTable returns the table whose root is dir or lies above it, or nil.
	enclosingTable(ctx context.Context, dir string) (*table, error)
}

func (a Access) tree(pattern string) (tree, error) {
	if IsS3(pattern) {
		bucket, _, err := a.Bucket(pattern)
		return s3Tree{bucket}, err
	}
	_, err := a.Resolve(pattern)
	return localTree{a}, err
}

// snapshot lists until two passes agree on what the journals, read in between, do not hide. An exported file's
// name is never used twice, so passes that agree show the directory as it was when the journals were read.
func (a Access) snapshot(ctx context.Context, t tree, g glob, pattern string) ([]Entry, error) {
	const tries = 100
	var last listing
	var hidden map[string]bool
	visible := func(files []Entry) []Entry {
		return slices.DeleteFunc(slices.Clone(files), func(e Entry) bool { return hidden[e.Path] })
	}
	for try := range tries {
		now, err := t.walk(ctx, g)
		if err != nil {
			return nil, err
		}
		if reached := now.reachedTable(); reached != nil {
			return nil, reached.readError(pattern)
		}
		slices.SortFunc(now.files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
		files := visible(now.files)
		if try > 0 && slices.Equal(last.journals, now.journals) && slices.Equal(visible(last.files), files) {
			return files, nil
		}
		if hidden, err = a.hidden(ctx, slices.Concat(now.journals, datasetDirs(g.base))); err != nil {
			return nil, err
		}
		// Other programs' files promise nothing, and may never hold still. An empty pass may have raced an exchange.
		ours := slices.ContainsFunc(now.files, func(e Entry) bool { return IsPartName(e.Path) })
		if len(hidden) == 0 && !ours && len(now.files) > 0 {
			return now.files, nil
		}
		last = now
		time.Sleep(time.Duration(try) * time.Millisecond)
	}
	return nil, errs.New(errs.Conflict, "the files below %s keep changing while they are listed", g.base)
}

// hidden returns the paths that the journals in dirs hide.
func (a Access) hidden(ctx context.Context, dirs []string) (map[string]bool, error) {
	slices.Sort(dirs)
	hidden := map[string]bool{}
	for _, dir := range slices.Compact(dirs) {
		data, err := a.readSmall(ctx, dir+JournalName)
		// A reader may be allowed into a partition and not into the directory above it.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return nil, err
		}
		journal, err := ParseJournal(dir+JournalName, data)
		if err != nil {
			return nil, err
		}
		for _, name := range journal.Hidden {
			hidden[dir+name] = true
		}
	}
	return hidden, nil
}

func (a Access) readSmall(ctx context.Context, path string) ([]byte, error) {
	if IsS3(path) {
		bucket, key, err := a.Bucket(path)
		if err != nil {
			return nil, err
		}
		data, _, err := bucket.Get(ctx, key)
		return data, err
	}
	f, err := a.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
}
