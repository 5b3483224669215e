package lake

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Writable is a Format whose tables package bridge can write. A job takes these steps:
//
//  1. OpenTarget reads the table's current version.
//  2. Target.Plan gives the layout of the new data files.
//  3. The bridge writes those files, and for an upsert rewrites the old ones that hold its keys.
//  4. Target.Commit adds and removes files in one step.
//
// Other processes may take the first three steps too, each for a share of the rows. Only one of them commits.
type Writable interface {
	// OpenTarget opens the table in a directory, or prepares to create one if there is none. It changes nothing.
	// It refuses a table that may not be written by its path.
	OpenTarget(ctx context.Context, access storage.Access, dir string) (Target, error)
}

// Target is a table that one job writes to, as it was when the job began.
type Target interface {
	// Snapshot returns the version that the job builds on, or nil if the table does not exist yet.
	Snapshot() *Snapshot
	// State returns what the latest commit with a Change.State left.
	State(ctx context.Context) (State, error)
	// Plan decides how rows are stored, or refuses by name what the table's rules forbid. It writes nothing.
	// Equal requests on equal versions get equal layouts in every process, so any new name derives from Request.Job.
	Plan(ctx context.Context, r Request) (*Layout, error)
	// Commit publishes a change, creating the table if need be. If another writer got there first, it tries again,
	// unless that writer created the table or changed its schema, partitioning or rules, removed or deleted from a file
	// in Change.Removed, or added a file that Change.Overlaps. A change with a State may follow no other state and no
	// change to any rows. Then it fails with errs.Conflict. After storage.ErrPublished the commit has happened, and after
	// storage.ErrUncertain it may have. After any other error it has not, and the caller deletes the data files.
	Commit(ctx context.Context, c Change) error
}

// State is a few kilobytes of text that an application publishes together with its rows.
type State struct {
	Text string // empty if there is none
	// Stale says that another commit has changed the rows since, or may have.
	Stale bool
}

// Operation is what a job does to a table's rows.
type Operation uint8

// The operations. On a table that does not exist, each of them creates it.
const (
	Append Operation = iota
	Overwrite
	ReplacePartitions
	Upsert
)

// Request is what a job wants to write.
type Request struct {
	Job       string // an ID that is never used twice
	Operation Operation
	Source    []column.Field
	// PartitionBy is as the user wrote it, such as region or day(ts). Empty keeps the partitioning of a table that
	// exists. Only Overwrite may change it.
	PartitionBy []string
	MergeSchema bool
}

// Columns returns the columns that a table has after the job, given those that it has now, which are none for a new
// table. A field that is kept has the metadata that it came with, at any depth, and a new one has none.
func (r Request) Columns(table []column.Field, rules fit.Rules) ([]column.Field, error) {
	switch {
	case len(table) == 0 || r.Operation == Overwrite:
		return rules.Replace(table, r.Source)
	case r.MergeSchema:
		return rules.Merge(table, r.Source)
	}
	return table, nil
}

// Layout says how a job's rows are stored.
type Layout struct {
	// Access reaches DataDir, which is the directory below which the data files go.
	Access  storage.Access
	DataDir string

	// Columns are the table's after the job, under the names that users know. The bridge matches the source to them by
	// name, converts each value exactly or fails, and enforces NotNull at every depth. It can turn a UUID, a time of
	// day or a wide decimal into text, an ENUM into text, and an annotated type into its storage.
	Columns []column.Field
	// Stored are the same columns in the same order, as files have them: with their physical names, and with FieldIDKey
	// where they have ids, at every depth. Nil stands for Columns.
	Stored []column.Field
	// Defaults has, by position, one row for a column that the source may lack. Any other such column is null.
	Defaults map[int]*column.Vector

	// Check refuses a batch of Columns in which a row breaks a rule of the table. It is nil if the table has none.
	Check func(*column.Batch) error

	// Partition lists the fields whose values are the same throughout a file.
	Partition []PartitionField
	// OmitPartitionColumns leaves the sources of the partition fields out of the files.
	OmitPartitionColumns bool
	// PartitionOf returns one row for each partition field, for a file of the table. It returns nil for a file that was
	// written under another partitioning. Only ReplacePartitions calls it.
	PartitionOf func(*File) []*column.Vector

	// Plan is the format's own, for Commit.
	Plan any
}

// PartitionField is one level of a table's partitioning.
type PartitionField struct {
	// Name is the key of its key=value directories.
	Name string
	// Source is the position of the column that it comes from.
	Source int
	// Type is that of its values.
	Type *column.Type
	// Transform gives a value for each row of that column, which may come in any layout, or refuses one.
	// Nil takes the column as it is.
	Transform func(*column.Vector) (*column.Vector, error)
}

// Change is one commit. It may add and remove nothing, as when it creates an empty table or only sets the state.
type Change struct {
	Operation Operation
	Layout    *Layout // as Plan gave it
	Added     []DataFile
	// MustCreate says that the job may not follow another writer who has created the table meanwhile, however alike.
	MustCreate bool
	// Removed are files of the Snapshot. The live rows that are to stay are in Added.
	Removed []*File
	// Overlaps reports whether a file that another writer has added meanwhile may hold rows that this change should
	// have replaced. It is nil if none can.
	Overlaps func(*File) bool
	// State, unless it is empty, is the Text that Target.State returns from now on.
	State string
}

// DataFile is a Parquet file that is whole and durable, and has at least one row.
type DataFile struct {
	Name       string // slash-separated, below Layout.DataDir, and not escaped for a URI
	Size, Rows int64
	// Partition has one row for each of Layout.Partition, which may be a null.
	Partition []*column.Vector
	// Leaves describes the file's Parquet columns, in order.
	Leaves []LeafStats
	// RowGroupOffsets says where each row group starts.
	RowGroupOffsets []int64
}

// TextAbove returns text that is no longer than a prefix, and above all that starts with it, if there is any.
// It is the upper bound of a long value.
func TextAbove(prefix []rune) (text string, ok bool) {
	for at, character := range slices.Backward(prefix) {
		if utf8.ValidRune(character + 1) {
			return string(prefix[:at]) + string(character+1), true
		}
	}
	return "", false
}

// LeafStats is what a data file's footer says of one Parquet column.
type LeafStats struct {
	Path    []string // of physical names, with the levels that lists and maps add
	FieldID int      // -1 if it has none
	// Repeated says that the leaf lies in a list or a map. It then has no bounds, and empty lists count as nulls.
	Repeated bool
	// Values counts the nulls too. A row whose struct is null counts as a null of each leaf in it.
	Values, Nulls, NaNs int64
	Bytes               int64 // in the file
	// Min and Max have one row of the leaf's type, and no value lies outside them. They are nil if all values are null,
	// if one is a NaN, or if the type has no order. Text and blobs may take up to 4 KiB, and need not be values.
	Min, Max *column.Vector
}
