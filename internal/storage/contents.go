package storage

import (
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// Contents is what a job finds in the directory that it has locked.
type Contents struct {
	// Files has all that is not a directory, hidden or not, apart from the job's own files.
	Files []Listed
	// NeedsWalk says that Files may not tell what readers see, for a reason that it does not show.
	NeedsWalk bool
}

// Scope reports whether a job needs to know what has changed in a directory, given its name below the locked one.
type Scope func(dir string) bool

// Everywhere is the widest Scope.
func Everywhere(string) bool { return true }

// Listed is a file of a locked directory. A hidden one may lack its size and its seal.
type Listed struct {
	Name    string // slash-separated, below the directory
	Regular bool   // as opposed to a link or a device
	Size    int64
	Seal    uint64 // see [Seal]
}

// LockedMembers is DestinationMembers for the job that has locked the directory, and has its sorted contents.
// The job's own files will have this ending.
func (a Access) LockedMembers(ctx context.Context, dir string, contents Contents, ending string) ([]Listed, error) {
	store, err := a.StoreOf(dir)
	if err != nil {
		return nil, err
	}
	files, err := visibleFiles(ctx, store, dir, contents)
	if err != nil {
		return nil, err
	}
	// The rule gives one answer for all of an export's files with one ending, so it is asked about only the first.
	var asked []Entry
	hasOurs := false
	for _, file := range files {
		isOurs := file.Size > 0 && strings.HasSuffix(file.Name, ending) && IsPartName(file.Name)
		if !isOurs || !hasOurs {
			asked = append(asked, Entry{Path: Join(dir, file.Name), Size: file.Size})
		}
		hasOurs = hasOurs || isOurs
	}
	members, err := chooseForDestination(ctx, store, dir, asked, filetype.OfName(ending))
	if err != nil {
		return nil, err
	}
	skipped := map[string]bool{}
	for _, file := range members.Skipped {
		skipped[NameBelow(dir, file)] = true
	}
	return slices.DeleteFunc(files, func(file Listed) bool { return skipped[file.Name] }), nil
}

// visibleFiles returns what readers see in a locked directory. It walks only where the contents do not tell.
func visibleFiles(ctx context.Context, store Store, dir string, contents Contents) ([]Listed, error) {
	all := everythingBelow(dir)
	hiddenFromAbove, err := hiddenByJournals(ctx, store, datasetDirs(all.Base)[1:])
	if err != nil {
		return nil, err
	}
	if !contents.NeedsWalk && len(hiddenFromAbove) == 0 && !slices.ContainsFunc(contents.Files, Listed.needsWalk) {
		return slices.DeleteFunc(slices.Clone(contents.Files), func(file Listed) bool { return HiddenPath(file.Name) }), nil
	}
	entries, err := snapshot(ctx, store, all, dir, locked)
	files := make([]Listed, len(entries))
	for i, e := range entries {
		files[i] = Listed{Name: NameBelow(dir, e), Regular: true, Size: e.Size, Seal: Seal(e.Size, e.Modified)}
	}
	return files, err
}

// needsWalk is true of a link, which readers follow, and of the journal of a partition that was a destination itself.
func (f Listed) needsWalk() bool { return !f.Regular || strings.HasSuffix(f.Name, JournalName) }
