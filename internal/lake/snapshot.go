package lake

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Snapshot is one version of a table. It never changes, and is safe for concurrent use.
type Snapshot struct {
	// Format, Location and Version open this same snapshot again, in any process. Version is nil for a table that
	// has no version yet, or whose Location alone picks it.
	Format   string
	Location string
	Version  *int64
	// Access reaches the table's files.
	Access storage.Access

	Fields []*Field
	// MatchByID says that a file's fields are found by their Parquet field ids. If it is false, or if a file has no
	// ids, they are found by Field.Stored.
	MatchByID bool
	// PartitionBy spells the partitioning for a person, as in region or day(ts).
	PartitionBy []string

	// Files returns the data files, always in the same order. It may leave out those that hold no row which passes
	// every condition. It need not, since the caller also asks File.MayMatch.
	Files func(ctx context.Context, where []Condition) ([]*File, error)

	// Size returns about the memory that the snapshot holds, which grows as Files reads metadata. It may be nil.
	Size func() int64

	// Rows estimates the live rows, or is -1.
	Rows int64
	// Sample is a few files whose statistics guide the optimiser, if they are at hand.
	Sample []*File
}

// File is one Parquet file of a snapshot.
type File struct {
	Path string // whole, as Access takes it
	Size int64
	Rows int64 // deleted ones included; -1 if unknown

	// Partition has, by Field.ID, the one row that a field holds throughout the file, which may be a null.
	Partition map[int]*column.Vector
	// Stats describes a field that is not nested. The function may be nil.
	Stats func(Path) Stats

	// Deleted loads the positions of the deleted rows, from 0. It is nil if there are none.
	Deleted func(ctx context.Context) (*roaring64.Bitmap, error)
	// Equality lists the equality deletes that apply to this file. Files that share one share the pointer.
	Equality []*EqualityDelete

	// Entry is the format's own record of the file, for a commit that removes it.
	Entry any
}

// HasDeletes reports whether some of the file's rows may not count.
func (f *File) HasDeletes() bool { return f.Deleted != nil || len(f.Equality) > 0 }

// Stats is what is certain about one field in one file. The zero value says nothing.
type Stats struct {
	// Min and Max have one row of the field's type, or are nil. No value but a NaN lies outside them.
	Min, Max *column.Vector
	// NoNaNs says that a float is never NaN.
	NoNaNs            bool
	NoNulls, AllNulls bool
}

// EqualityDelete is a Parquet file of keys. A row is deleted if it equals one of them, where a null equals a null.
type EqualityDelete struct {
	Path string
	Size int64
	// Key lists the fields to compare, which the table's schema may have dropped since.
	Key []Path
}
