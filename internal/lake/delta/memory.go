package delta

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// These estimate what a log takes in memory.
const (
	// actionBytes covers an action's structs, its place in the set of files, and the lake.File that is made of it.
	actionBytes   = 640
	mapEntryBytes = 96
	// lineBytes is what a line of JSON takes while its file is parsed, however short it is.
	lineBytes = 256
	// parsedRatio is what a file in JSON takes for each of its bytes, as text and as actions together.
	parsedRatio = 3
)

// newClaim returns a claim for reading a file of the log, or the log itself.
func newClaim(ctx context.Context, path string) *mem.Claim { return mem.NewClaim(ctx, "reading "+path) }

// size returns about the memory that keeping an action takes.
func (a *action) size() int64 {
	size := actionBytes
	switch {
	case a.Add != nil:
		size += pathSize(a.Add.Path) + len(a.Add.Stats) + len(a.Add.Clustering) + a.Add.Vector.size()
		size += mapSize(a.Add.PartitionValues) + mapSize(a.Add.Tags)
	case a.Remove != nil:
		size += pathSize(a.Remove.Path) + mapSize(a.Remove.PartitionValues) + a.Remove.Vector.size()
	case a.Txn != nil:
		size += len(a.Txn.App)
	case a.Domain != nil:
		size += len(a.Domain.Name) + len(a.Domain.Configuration)
	case a.Sidecar != nil:
		size += pathSize(a.Sidecar.Path)
	default: // It is dropped, or replaces the last of its kind.
		return 0
	}
	return int64(size)
}

// pathSize counts a path as the log has it, and resolved.
func pathSize(path string) int { return 2 * len(path) }

func mapSize(m map[string]*string) (size int) {
	for key, value := range m {
		size += mapEntryBytes + len(key)
		if value != nil {
			size += len(*value)
		}
	}
	return size
}

func (v *deletionVector) size() int {
	if v == nil {
		return 0
	}
	return len(v.Storage) + len(v.Place)
}

// charging returns visit, with each action charged to a claim first.
func charging(claim *mem.Claim, visit func(action) error) func(action) error {
	return func(a action) error {
		if err := claim.Grow(a.size()); err != nil {
			return err
		}
		return visit(a)
	}
}
