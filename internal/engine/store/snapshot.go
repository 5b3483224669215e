package store

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
)

// Snapshots and files have reference counts. A snapshot is referenced while it is current, and by each transaction that
// reads it. A file is referenced by the transaction that wrote it, and once for each run of snapshots that list it.
// The newest snapshot of that run which is still in use holds this reference, so a commit counts only what it changes.
// Readers in other processes hold no references, so readers.go tracks them by lock files.

// snapshot is the catalog as one manifest describes it.
type snapshot struct {
	state    catalog.State
	number   int64 // counts the commits since the opening
	refs     int
	replaced []listing // the files that it lists, and that no later snapshot in use does
}

// listing is a file, and the number of the first snapshot in a run that lists it.
type listing struct {
	file *file
	from int64
}

// startWith makes a state that was read from the directory the current one.
func (s *Store) startWith(state catalog.State) {
	s.snapshots = []*snapshot{{state: state, refs: 1}}
	s.listed = map[*file]bool{}
	for _, e := range state.Sorted() {
		for _, f := range filesOf(e.Segments) {
			f.refs++
			s.listed[f] = true
		}
	}
}

func (s *Store) current() *snapshot { return s.snapshots[len(s.snapshots)-1] }

// advance makes a state the current one. The added files have their references already.
func (s *Store) advance(state catalog.State, added, removed []*file) {
	old := s.current()
	next := &snapshot{state: state, number: old.number + 1, refs: 1}
	for _, f := range removed {
		old.replaced = append(old.replaced, listing{f, f.listedAt})
		delete(s.listed, f)
	}
	for _, f := range added {
		f.listedAt = next.number
		s.listed[f] = true
	}
	s.snapshots = append(s.snapshots, next)
	s.drop(old)
}

// drop gives up a reference. After the last, the snapshot before takes over the replaced files that it lists too.
func (s *Store) drop(snap *snapshot) {
	snap.refs--
	if snap.refs > 0 {
		return
	}
	at := slices.Index(s.snapshots, snap)
	s.snapshots = slices.Delete(s.snapshots, at, at+1)
	for _, l := range snap.replaced {
		if at > 0 && s.snapshots[at-1].number >= l.from {
			s.snapshots[at-1].replaced = append(s.snapshots[at-1].replaced, l)
		} else {
			s.dropFile(l.file)
		}
	}
}

// dropFile gives up a reference. After the last, a file that no manifest has named is deleted at once.
func (s *Store) dropFile(f *file) {
	f.refs--
	if f.refs > 0 || s.writeLock == nil {
		return
	}
	s.cache.Forget(f.Path, len(f.fields))
	if f.published {
		f.died = s.tick()
		s.garbage = append(s.garbage, f)
	} else {
		_ = s.fs.Remove(s.path(f.Path)) // or the next opening deletes it
	}
}

func filesOf(segments []catalog.Segment) []*file {
	files := make([]*file, len(segments))
	for i, segment := range segments {
		files[i] = segment.(*file)
	}
	return files
}
