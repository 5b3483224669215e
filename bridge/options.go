package bridge

import (
	"os"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Mode says what becomes of a destination that exists.
type Mode uint8

const (
	// Create refuses it. An empty directory counts as absent.
	Create = Mode(publish.Create)
	// Overwrite replaces it. A directory that holds anything but a Parquet dataset is refused.
	Overwrite = Mode(publish.Overwrite)
	// Append adds files to a dataset with the same columns and partition columns.
	Append = Mode(publish.Append)
	// ReplacePartitions is Append, but deletes the old files of the partitions that get rows.
	ReplacePartitions = Mode(publish.ReplacePartitions)
)

// Options configure an export. The zero value writes one new file.
//
// The destination is a dataset, which is a directory of files, if it ends in a slash,
// if PartitionBy or FileBytes is set, or if the mode is Append or ReplacePartitions.
type Options struct {
	Parquet parquetio.WriterOptions
	Mode    Mode
	// PartitionBy names the columns whose values become key=value directories.
	PartitionBy []string
	// FileBytes, if set, starts a new file when one reaches about this size.
	FileBytes int64
	// Verify rereads each file before publishing, and compares its row count and a checksum of each column.
	Verify bool
	// Progress, if set, is called after each record, on the goroutine that called Export.
	Progress func(Result)
}

// Result counts what an export wrote.
type Result struct {
	Rows, Bytes int64
	Files       int
}

// ErrPublished marks a failure that came after the new data was in place, such as a failed sync or cleanup.
// Repeating an Append that failed so would add its rows twice.
var ErrPublished = publish.ErrPublished

// ErrUncertain marks a failure of the step that publishes, where the store would not say whether that step happened.
// The destination holds the old data or the new, whole. Look at it before repeating an Append.
var ErrUncertain = publish.ErrUncertain

func (o Options) validate() error {
	switch {
	case o.Mode > ReplacePartitions:
		return errs.New(errs.Invalid, "unknown export mode %d", o.Mode)
	case o.FileBytes < 0:
		return errs.New(errs.Invalid, "the file size cannot be negative")
	case o.Mode == ReplacePartitions && len(o.PartitionBy) == 0:
		return errs.New(errs.Invalid, "replacing partitions needs partition columns (--partition-by, PARTITION_BY)")
	}
	return o.Parquet.Validate()
}

func (o Options) isDataset(dest string) bool {
	return len(o.PartitionBy) > 0 || o.FileBytes > 0 || o.Mode >= Append ||
		strings.HasSuffix(dest, "/") || strings.HasSuffix(dest, string(os.PathSeparator))
}
