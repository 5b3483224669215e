package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	// minProbedVersion is where a log becomes long. A shorter one is listed in no time.
	minProbedVersion = 1000
	// probedVersions bounds both the commits that are found by probing, and the names after them that must be free.
	probedVersions = maxCheckpointInterval
	// namingTime is how long after it was written a commit may have got its name in the log.
	namingTime = 100 * time.Millisecond
)

// loadNewest is load for a writer, whose time must not grow with the log. A listing on S3 starts where it is asked to,
// but one on disk reads every name in the directory. So there it first looks for the files by their names.
func (l *log) loadNewest(ctx context.Context) (*state, error) {
	if storage.Scheme(l.root) == "" {
		if found := l.probe(ctx); found != nil {
			return l.replay(ctx, found)
		}
	}
	return l.load(ctx, nil)
}

// probe returns the newest version's files if they are the usual ones: the classic checkpoint that the hint names,
// its own commit, a few more, and nothing after those. For anything else it returns nil, and leaves the verdict to a
// listing.
//
// A free name need not be the end of the log: the hint may be stale, and the commits after it removed. A commit into
// such a gap would never be read. So the directory must also be unchanged since the last commit that is found.
func (l *log) probe(ctx context.Context) *segment {
	var failure error
	look := func(version int64, ending string) (storage.Entry, bool) {
		entry, _, err := l.store.Stat(ctx, l.path(padded(version)+ending))
		if !errors.Is(err, fs.ErrNotExist) {
			failure = cmp.Or(failure, err)
		}
		return entry, err == nil
	}
	hinted, err := l.hint(ctx)
	if err != nil || hinted < minProbedVersion || hinted > math.MaxInt64-3*probedVersions {
		return nil
	}
	checkpoint, hasCheckpoint := look(hinted, classicCheckpoint)
	// A cleanup removes the oldest commits first, so while this one is there, it has taken none that follows.
	first, hasCommit := look(hinted, ".json")
	if !hasCheckpoint || !hasCommit {
		return nil
	}
	s := &segment{version: hinted, checkpointed: hinted, checkpoint: []storage.Entry{checkpoint}, last: first}
	for s.version < hinted+probedVersions {
		entry, ok := look(s.version+1, ".json")
		if !ok {
			break
		}
		s.version++
		s.last = entry
	}
	for later := s.version + 1; later <= s.version+probedVersions; later++ {
		if _, ok := look(later, ".json"); ok {
			return nil
		}
	}
	if _, lostCommit := look(s.version+1, ".crc"); lostCommit {
		return nil
	}
	checksum, _ := look(s.version, ".crc")
	s.checksum = checksum.Path
	dir, _, err := l.store.Stat(ctx, l.path(""))
	if cmp.Or(failure, err) != nil || dir.Modified.Sub(s.last.Modified) > namingTime {
		return nil
	}
	return s
}
