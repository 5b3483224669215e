package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// state is one version of a table. An append needs none of its files, so they are put together only on demand.
type state struct {
	*log
	*segment
	protocol *protocol
	metadata *metadata
	schema   *schema
	txns     map[string]*txn
	domains  map[string]*domain

	describedBy    string   // the file that has the metadata
	checkpointRows int64    // about how many files the checkpoint has
	sidecars       []string // paths
	recent         []action // the file actions that are not in a Parquet checkpoint
	size           int64    // about the memory of the above

	mu        sync.Mutex
	files     []*lake.File // nil until they are asked for
	filesSize int64        // about the memory of those that are not recent
}

// load reads a version, or the newest if that is nil. It returns nil if there is no table.
func (l *log) load(ctx context.Context, version *int64) (*state, error) {
	found, err := l.findSegment(ctx, version)
	if found == nil || err != nil {
		return nil, err
	}
	return l.replay(ctx, found)
}

// replay reads a version from its files.
func (l *log) replay(ctx context.Context, found *segment) (*state, error) {
	s := &state{log: l, segment: found, txns: map[string]*txn{}, domains: map[string]*domain{}}
	claim := newClaim(ctx, l.path(""))
	defer claim.Release()
	if err := claim.Grow(parsedRatio * found.jsonBytes); err != nil {
		return nil, err
	}
	if err := s.readCheckpointHead(ctx, claim); err != nil {
		return nil, err
	}
	err := l.eachCommit(ctx, s.checkpointed+1, s.version, func(version int64, c commit) error {
		for _, a := range c {
			s.apply(l.commitPath(version), a)
		}
		if version == 0 {
			return s.checkDescribed(l.commitPath(0))
		}
		return claim.Resize(max(claim.Size(), s.size))
	})
	if err != nil {
		return nil, err
	}
	if err := s.checkReadable(); err != nil {
		return nil, err
	}
	s.schema, err = parseSchema(s.metadata, s.protocol)
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "%s: %w", s.describedBy, err)
	}
	return s, nil
}

// loadExisting is load for a table that must be there.
func (l *log) loadExisting(ctx context.Context, version *int64) (*state, error) {
	s, err := l.load(ctx, version)
	if s == nil && err == nil {
		return nil, errs.New(errs.NotFound, "%s is no Delta table: there is no commit in %s", l.root, l.path(""))
	}
	return s, err
}

// apply replays one action of a file.
func (s *state) apply(path string, a action) {
	s.size += a.size()
	switch {
	case a.Protocol != nil:
		s.protocol = a.Protocol
	case a.Metadata != nil:
		s.metadata = a.Metadata
		s.describedBy = path
	case a.Txn != nil:
		s.txns[a.Txn.App] = a.Txn
	case a.Domain != nil && a.Domain.Removed:
		delete(s.domains, a.Domain.Name)
	case a.Domain != nil:
		s.domains[a.Domain.Name] = a.Domain
	case a.Add != nil || a.Remove != nil:
		s.recent = append(s.recent, a)
	}
}

// checkDescribed is for the file that a log starts with, which must describe the table.
func (s *state) checkDescribed(path string) error {
	if s.protocol == nil || s.metadata == nil {
		return damaged(path, "it lacks the table's protocol or its metaData")
	}
	return nil
}

// fileSet is the files of a version, and the tombstones of those that it no longer has.
type fileSet struct {
	log        *log
	size       int64          // about the memory of the checkpoint's actions
	order      []*add         // in the order of the log, with nil for a file that is gone
	live       map[string]int // positions in order, by the whole path
	tombstones map[logicalFile]*remove
}

// logicalFile is a data file together with one deletion vector, or with none.
type logicalFile struct{ path, vector string }

// replayFiles puts the version's files together.
func (s *state) replayFiles(ctx context.Context) (*fileSet, error) {
	claim := newClaim(ctx, s.path(""))
	defer claim.Release()
	if err := claim.Grow(s.size); err != nil {
		return nil, err
	}
	const maxPresized = 1 << 18 // A footer can claim any number of rows.
	live := make(map[string]int, min(s.checkpointRows, maxPresized))
	set := &fileSet{log: s.log, live: live, tombstones: map[logicalFile]*remove{}}
	if err := s.readCheckpointFiles(ctx, charging(claim, set.apply)); err != nil {
		return nil, err
	}
	set.size = claim.Size() - s.size
	for _, a := range s.recent {
		if err := cmp.Or(ctx.Err(), set.apply(a)); err != nil {
			return nil, err
		}
	}
	return set, s.compareChecksum(ctx, set)
}

func (set *fileSet) apply(a action) error {
	switch {
	case a.Add != nil:
		path, err := set.log.resolve(set.log.root, a.Add.Path)
		if err != nil {
			return err
		}
		delete(set.tombstones, logicalFile{path, a.Add.Vector.id()})
		if at, isLive := set.live[path]; isLive {
			set.order[at] = a.Add
			return nil
		}
		set.live[path] = len(set.order)
		set.order = append(set.order, a.Add)
	case a.Remove != nil:
		path, err := set.log.resolve(set.log.root, a.Remove.Path)
		if err != nil {
			return err
		}
		set.tombstones[logicalFile{path, a.Remove.Vector.id()}] = a.Remove
		// A commit that deletes rows adds the file with its new vector, and may only then remove it with the old one.
		if at, isLive := set.live[path]; isLive && set.order[at].Vector.id() == a.Remove.Vector.id() {
			set.order[at] = nil
			delete(set.live, path)
		}
	}
	return nil
}

// adds returns the files that count.
func (set *fileSet) adds() []*add {
	return slices.DeleteFunc(slices.Clone(set.order), func(a *add) bool { return a == nil })
}

// compareChecksum notices lost lines, in a log whose writer has recorded how many files a version has.
// That record is optional, so one that cannot be understood is passed over.
func (s *state) compareChecksum(ctx context.Context, set *fileSet) error {
	if s.checksum == "" {
		return nil
	}
	data, err := s.store.ReadFile(ctx, s.checksum)
	if err != nil {
		return err
	}
	var stated struct {
		Files *int `json:"numFiles"`
	}
	if json.Unmarshal(data, &stated) == nil && stated.Files != nil && *stated.Files != len(set.live) {
		return errs.New(errs.Data, "%s or an earlier file of the log is damaged: they give %d data files, but %s says %d",
			s.last.Path, len(set.live), s.checksum, *stated.Files)
	}
	return nil
}
