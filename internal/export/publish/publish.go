// Package publish makes a file or a dataset appear whole or not at all, on any store.
// It moves bytes, and knows nothing of what is in them.
//
// A store can publish a single file by itself. For a dataset it offers only steps, which dataset.go puts in the order
// that makes a commit atomic. members.go decides which of the files that are there a commit may delete.
package publish

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Caller is whoever asked for an export: a Go program, a SQL statement or the CLI.
type Caller struct {
	// Access is what the caller may reach.
	Access storage.Access
	// Overwrite, PartitionBy and MergeSchema are the caller's own words for those options, which messages use.
	Overwrite, PartitionBy, MergeSchema string
}

// ErrNoPartitions marks a request to replace partitions where there are no partition columns.
var ErrNoPartitions = errors.New("replacing partitions needs partition columns")

// Mirror is what an export needs besides its rows to keep a destination equal to a source that changes.
type Mirror struct {
	// Deleted, if it is set, gives records of the key columns of an upsert. The old rows with those keys go, unless
	// the export has a row for the key too. It is called once, after the export's rows are read, and the export
	// releases the reader.
	Deleted func(ctx context.Context) (array.RecordReader, error)
	// Check, if it is set, is told how many old rows an upsert's keys replace and delete, and may refuse to go on.
	Check func(replaced, deleted int64) error
	// MergesSmallFiles makes an upsert write a destination's small files again as one, once there are several.
	MergesSmallFiles bool
	// State, if it is set, gives a small text that is published in one step with the rows, even if none changes.
	// It is called after Deleted.
	State func() string
	// Basis, unless it is empty, makes the export fail with errs.Conflict unless the destination has this state, and
	// no other job has changed it since.
	Basis string
}

// Advise adds the way out to the refusal of a destination that exists. It returns any other error as it is.
func (c Caller) Advise(err error) error {
	if !errors.Is(err, storage.ErrTaken) {
		return err
	}
	return errs.New(errs.Exists, "%w; to replace it, use %s", err, c.Overwrite)
}

// File publishes a single file at dest.
func File(ctx context.Context, access storage.Access, dest string, file storage.NewFile) error {
	store, err := storeFor(ctx, access, dest)
	if err != nil {
		return err
	}
	return store.PublishFile(ctx, dest, file)
}

// storeFor returns the store of a destination that does not lie in a lake table.
func storeFor(ctx context.Context, access storage.Access, dest string) (storage.Store, error) {
	if err := access.CheckOutsideTables(ctx, dest); err != nil {
		return nil, err
	}
	return access.StoreOf(dest)
}
