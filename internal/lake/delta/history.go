package delta

import (
	"cmp"
	"context"
	"sort"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// timeline gives the times of the commits that a log still has.
type timeline struct {
	*state                // the newest version
	first     int64       // the oldest version that can be read
	fileTimes []time.Time // of each version from first on
	// hasFirstCommit is false if only a checkpoint is left of the first version.
	hasFirstCommit bool
}

func openTimeline(ctx context.Context, access storage.Access, location string) (*timeline, error) {
	l, err := openLog(access, location)
	if err != nil {
		return nil, err
	}
	return l.timeline(ctx)
}

func (l *log) timeline(ctx context.Context) (*timeline, error) {
	newest, err := l.loadExisting(ctx, nil)
	if err != nil {
		return nil, err
	}
	found, err := l.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	t := &timeline{state: newest, first: found.oldestUnbroken(newest.version)}
	_, t.hasFirstCommit = found.commits[t.first]
	var last time.Time
	for version := t.first; version <= newest.version; version++ {
		file, hasCommit := found.commits[version]
		if !hasCommit && found.checkpoints[version] != nil {
			file = found.checkpoints[version][0]
		}
		// Clocks differ and go back, so each commit counts as at least a millisecond later than the one before it.
		modified := file.Modified.Truncate(time.Millisecond)
		if !modified.After(last) {
			modified = last.Add(time.Millisecond)
		}
		t.fileTimes = append(t.fileTimes, modified.UTC())
		last = modified
	}
	return t, nil
}

// oldestUnbroken returns the first version that can be read and that every commit up to newest follows.
func (found *listing) oldestUnbroken(newest int64) int64 {
	oldest := newest
	for version := newest; version >= 0; version-- {
		_, hasCommit := found.commits[version]
		if found.checkpoints[version] != nil || version == 0 && hasCommit {
			oldest = version
		}
		if !hasCommit {
			break
		}
	}
	return oldest
}

// recordsTimes reports whether a version has its time in its commit, and not as that of its file.
func (s *state) recordsTimes(version int64) bool {
	return s.protocol.supports(inCommitTimestamp) && s.metadata.isOn("delta.enableInCommitTimestamps") &&
		version >= s.metadata.number("delta.inCommitTimestampEnablementVersion", 0)
}

// recordedTime returns the time that a commit records, in milliseconds.
func (l *log) recordedTime(version int64, c commit) (int64, error) {
	recorded := c.info().InCommitTime
	if recorded == nil {
		return 0, damaged(l.commitPath(version), "it has no inCommitTimestamp")
	}
	return *recorded, nil
}

// timeOf reads the commit only if it has to, and if c is nil.
func (t *timeline) timeOf(ctx context.Context, version int64, c commit) (_ time.Time, err error) {
	if !t.recordsTimes(version) {
		return t.fileTimes[version-t.first], nil
	}
	if c == nil {
		c, err = t.readCommit(ctx, version)
		if err != nil {
			return time.Time{}, err
		}
	}
	millis, err := t.recordedTime(version, c)
	return time.UnixMilli(millis).UTC(), err
}

// currentAt returns the version that was current at a time, or one less than the first.
func (t *timeline) currentAt(ctx context.Context, at time.Time) (int64, error) {
	var failure error
	search := func(first, last int64) int64 {
		later := sort.Search(int(last-first+1), func(i int) bool {
			committed, err := t.timeOf(ctx, first+int64(i), nil)
			failure = cmp.Or(failure, err)
			return err != nil || committed.After(at)
		})
		return first + int64(later) - 1
	}
	// The commits that record their own time are searched first. Earlier commits have only their files' times, which
	// may be later than those if the table has been copied.
	recordedFrom := t.first + int64(sort.Search(len(t.fileTimes), func(i int) bool {
		return t.recordsTimes(t.first + int64(i))
	}))
	version := search(recordedFrom, t.version)
	if version < recordedFrom {
		version = search(t.first, recordedFrom-1)
	}
	return version, failure
}

func (l *log) versionAt(ctx context.Context, at time.Time) (*int64, error) {
	t, err := l.timeline(ctx)
	if err != nil {
		return nil, err
	}
	version, err := t.currentAt(ctx, at)
	if err != nil || version >= t.first {
		return &version, err
	}
	oldest, err := t.timeOf(ctx, t.first, nil)
	if err != nil {
		return nil, err
	}
	return nil, errs.New(errs.NotFound, "%s has no version as old as %s: its oldest, %d, is from %s",
		l.root, at.Format(time.RFC3339Nano), t.first, oldest.Format(time.RFC3339Nano))
}

// History implements lake.Format.
func (format) History(ctx context.Context, access storage.Access, location string) ([]lake.Version, error) {
	t, err := openTimeline(ctx, access, location)
	if err != nil {
		return nil, err
	}
	var versions []lake.Version
	first := t.first
	if !t.hasFirstCommit {
		versions = append(versions, lake.Version{Number: first, Time: t.fileTimes[0]})
		first++
	}
	err = t.eachCommit(ctx, first, t.version, func(version int64, c commit) (err error) {
		v := lake.Version{Number: version, Operation: c.info().Operation}
		for _, a := range c {
			v.AddedFiles += int64(column.Bit(a.Add != nil))
			v.RemovedFiles += int64(column.Bit(a.Remove != nil))
		}
		v.Time, err = t.timeOf(ctx, version, c)
		versions = append(versions, v)
		return err
	})
	return versions, err
}
