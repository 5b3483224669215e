package storage

import (
	"io/fs"
	"strings"
)

// sampledAtEachEnd is how many of a directory's first partitions and files a Sample looks at, and how many of its last.
const sampledAtEachEnd = 8

// Sample lets an append look at a bounded part of its dataset, so that its cost does not grow with the partitions.
// It serves stores on which each directory costs calls of its own. A nil Sample looks at everything.
// It is for one goroutine.
type Sample struct {
	// Also, if it is set, picks more directories to look into, by their names below the dataset.
	Also func(dir string) bool

	off     bool
	partial bool
}

// TurnOff makes the sample look at everything from now on.
func (s *Sample) TurnOff() {
	if s != nil {
		s.off = true
	}
}

// IsPartial reports whether the sample has ever left something out.
func (s *Sample) IsPartial() bool { return s != nil && s.partial }

// Of returns those of a directory's sorted entries that are to be looked at. It leaves out only partitions' directories
// and the data files that we have named. dir is below the dataset, and is empty or ends in a slash.
func (s *Sample) Of(dir string, entries []fs.DirEntry) []fs.DirEntry {
	if s == nil || s.off || len(entries) <= 2*sampledAtEachEnd {
		return entries
	}
	var chosen []fs.DirEntry
	for i, entry := range entries {
		atAnEnd := i < sampledAtEachEnd || i >= len(entries)-sampledAtEachEnd
		if atAnEnd || s.needs(dir, entry) {
			chosen = append(chosen, entry)
		} else {
			s.partial = true
		}
	}
	return chosen
}

func (s *Sample) needs(dir string, entry fs.DirEntry) bool {
	name := entry.Name()
	if entry.IsDir() {
		return !strings.Contains(name, "=") || s.Also != nil && s.Also(dir+name)
	}
	return !entry.Type().IsRegular() || !IsPartName(name)
}
