package storage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Listing is what one pass over a store found.
type Listing struct {
	Files    []Entry
	Journals []string          // the directories that hold a journal, each ending in a slash
	tables   map[string]*Table // by the directories that lie in them
}

// List returns the file at pattern, or else the files below that directory, or else those that match it as a glob:
// *, ? and [a-z] within a name, {a,b}, and ** for any number of directories. They are sorted by path.
// Names that start with . or _ are passed over unless the pattern spells that character out.
// A dataset that an export is changing is seen as it was or as it will be. No match is NotFound.
// A directory or a glob that reaches into a Delta, Iceberg, Hudi or Paimon table is refused.
func (a Access) List(ctx context.Context, pattern string) ([]Entry, error) {
	store, err := a.StoreOf(pattern)
	if err != nil {
		return nil, err
	}
	files, _, err := list(ctx, store, pattern)
	return files, err
}

// list is List, and also reports whether pattern is a directory.
func list(ctx context.Context, store Store, pattern string) (files []Entry, isDir bool, err error) {
	pattern = withSlashes(pattern)
	entry, isDir, err := store.Stat(ctx, pattern)
	var g Glob
	switch {
	case err == nil && !isDir:
		return []Entry{entry}, false, nil
	case err == nil:
		g = everythingBelow(pattern)
	case IsURL(pattern): // which is never a glob
		return nil, false, err
	case !hasMeta(pattern) && errors.Is(err, fs.ErrNotExist):
		return nil, false, errs.New(errs.NotFound, "no such file or directory: %s", pattern)
	case !hasMeta(pattern) || errs.KindOf(err) == errs.Cancelled:
		return nil, false, err
	default:
		g, err = parseGlob(pattern)
		if err != nil {
			return nil, false, err
		}
	}
	above, err := store.EnclosingTable(ctx, cmp.Or(g.Base, "."))
	if err != nil {
		return nil, false, err
	}
	if above != nil {
		return nil, false, above.readError(pattern)
	}
	files, err = snapshot(ctx, store, g, pattern, mayChange)
	if err == nil && len(files) == 0 {
		err = errs.New(errs.NotFound, "no file matches %s", pattern)
	}
	return files, isDir, err
}

// maxPasses bounds the wait for a directory that exports keep changing.
const maxPasses = 100

// lockState says whether an export could change a directory while it is listed.
type lockState uint8

const (
	mayChange lockState = iota
	locked              // by the caller
)

// snapshot lists until two passes agree on what the journals, read in between, do not hide. An exported file's
// name is never used twice, so passes that agree show the directory as it was when the journals were read.
func snapshot(ctx context.Context, store Store, g Glob, pattern string, state lockState) ([]Entry, error) {
	var last Listing
	var hidden map[string]bool
	visible := func(files []Entry) []Entry {
		return slices.DeleteFunc(slices.Clone(files), func(e Entry) bool { return hidden[e.Path] })
	}
	for try := range maxPasses {
		now, err := store.Walk(ctx, g)
		if err != nil {
			return nil, err
		}
		if reached := now.reachedTable(); reached != nil {
			return nil, reached.readError(pattern)
		}
		slices.SortFunc(now.Files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
		files := visible(now.Files)
		if try > 0 && slices.Equal(last.Journals, now.Journals) && slices.Equal(visible(last.Files), files) {
			return files, nil
		}
		hidden, err = hiddenByJournals(ctx, store, slices.Concat(now.Journals, datasetDirs(g.Base)))
		if err != nil {
			return nil, err
		}
		if len(hidden) == 0 && state == locked {
			return now.Files, nil
		}
		// Other programs' files promise nothing, and may never hold still. An empty pass may have raced an exchange.
		ours := slices.ContainsFunc(now.Files, func(e Entry) bool { return IsPartName(e.Path) })
		if len(hidden) == 0 && !ours && len(now.Files) > 0 {
			return now.Files, nil
		}
		last = now
		Pause(ctx, time.Duration(try)*time.Millisecond)
	}
	return nil, errs.New(errs.Conflict, "the files below %s keep changing while they are listed", g.Base)
}

// hiddenByJournals returns the paths that the journals in dirs hide.
func hiddenByJournals(ctx context.Context, store Store, dirs []string) (map[string]bool, error) {
	slices.Sort(dirs)
	hidden := map[string]bool{}
	for _, dir := range slices.Compact(dirs) {
		data, err := store.ReadFile(ctx, dir+JournalName)
		// A reader may be allowed into a partition and not into the directory above it.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		if err != nil {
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
