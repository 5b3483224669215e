// Package delta reads and writes the log of a Delta Lake table, as the Delta Transaction Log Protocol describes it.
// Importing it registers the format with package lake.
//
// A version is read in these steps:
//
//  1. log.go lists the log, and picks the newest checkpoint and the commits after it.
//  2. state.go replays their actions (actions.go). checkpoint_read.go gets them from Parquet, through columnar.go.
//  3. protocol.go refuses the features that we lack, and schema.go gives the fields.
//  4. snapshot.go describes each file, with values.go, stats.go and deletion_vector.go.
//
// memory.go estimates what the actions take, so that they count against a query's limit.
// history.go finds a version by its time, and retain.go says what a vacuum must keep.
//
// To write, target.go plans a job: evolve.go gives the new schema, and rules.go and expression.go hold the job to the
// table's rules. commit.go then publishes the next version, and conflict.go decides whether that may follow the
// commits that other writers have won. checkpoint_write.go adds a checkpoint when one is due.
package delta

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// format implements lake.Format and lake.Writable.
type format struct{}

func init() { lake.Register(lake.Delta, format{}) }

// Open implements lake.Format.
func (format) Open(ctx context.Context, access storage.Access, location string, at lake.At) (*lake.Snapshot, error) {
	l, err := openLog(access, location)
	if err != nil {
		return nil, err
	}
	version := at.Version
	if at.Time != nil {
		version, err = l.versionAt(ctx, *at.Time)
		if err != nil {
			return nil, err
		}
	}
	s, err := l.loadExisting(ctx, version)
	if err != nil {
		return nil, err
	}
	snapshot := s.snapshot()
	files, err := snapshot.Files(ctx, nil)
	if err != nil {
		return nil, err
	}
	snapshot.Rows = liveRows(files)
	snapshot.Sample = sample(files)
	return snapshot, nil
}
