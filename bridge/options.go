package bridge

import (
	"cmp"
	"os"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Mode says what becomes of a destination that exists.
type Mode uint8

const (
	// Create refuses it. An empty directory counts as absent.
	Create = Mode(publish.Create)
	// Overwrite replaces it. A directory that holds anything but Parquet files or an export's own is refused.
	Overwrite = Mode(publish.Overwrite)
	// Append adds files to a dataset or a table. Columns match by name, and each value must fit its column exactly.
	Append = Mode(publish.Append)
	// ReplacePartitions is Append, but deletes the old files of the partitions that get rows.
	ReplacePartitions = Mode(publish.ReplacePartitions)
)

// keepsFiles reports whether the mode adds to the files that are there.
func (m Mode) keepsFiles() bool { return m == Append || m == ReplacePartitions }

// Options configure an export. The zero value writes one new file.
//
// The destination is a dataset, which is a directory of files, if it ends in a slash,
// if PartitionBy, UpsertBy or FileBytes is set, or if the mode is Append or ReplacePartitions.
type Options struct {
	// Parquet has the options of Parquet files. Its Threads counts for every format.
	Parquet parquetio.WriterOptions
	CSV     CSVOptions
	Format  Format
	// Compression is gzip or zstd for CSV and JSON lines, where the endings .gz and .zst imply it, and zstd or lz4 for
	// Arrow. The default is none. For Parquet, it and CompressionLevel stand in for the fields of Parquet.
	Compression      string
	CompressionLevel int
	Mode             Mode
	// PartitionBy names the columns whose values become key=value directories. A table that exists needs none.
	PartitionBy []string
	// UpsertBy, if set, names the columns of a key. The export then appends, and in the same step deletes the old rows
	// that have one of its keys. A null or a repeated key in the source is an error. Mode must be Create or Append.
	UpsertBy []string
	// MergeSchema lets a job that adds rows add columns too, leave columns null, and widen their types.
	// The old files of a plain dataset are then rewritten, since other readers take the columns from one file.
	MergeSchema bool
	// FileBytes, if set, starts a new file when one reaches about this size.
	FileBytes int64
	// Verify rereads each file before publishing, and compares its row count and a checksum of each column.
	// For a format other than Parquet it compares a checksum of the bytes.
	Verify bool
	// Compat, if set, converts the columns to types that a program reads.
	Compat Compat
	// Progress, if set, is called after each record, on the goroutine that called Export.
	Progress func(Result)
	// S3 says how to reach an s3:// destination.
	S3 S3Options
	// GCS says how to reach a gs:// destination.
	GCS GCSOptions

	onBehalfOf       *publish.Caller // nil for a Go program
	memory           memoryPlan      // set by forExport
	splitBufferBytes int64           // 0 for the default, which only tests change
	keyBufferBytes   int             // likewise
	table            lake.Target     // nil unless the caller has opened it
	mirror           publish.Mirror
}

// S3Options say how to reach S3, or a store that speaks its protocol.
// What is left empty comes from AWS's environment variables, and then from its files.
type S3Options struct {
	// Endpoint is the address of another store, such as http://localhost:9000.
	Endpoint string
	Region   string
	// AccessKeyID and SecretAccessKey are set together. Temporary keys also have a SessionToken.
	AccessKeyID, SecretAccessKey, SessionToken string
	// Profile names a profile in AWS's files.
	Profile string
	// InstanceMetadata allows asking EC2, ECS or EKS for a role, if there are no other credentials.
	InstanceMetadata bool
	// PartBytes is the size of an upload's parts, from 5 MiB to 5 GiB. The default is 16 MiB.
	// A file can have 10,000 parts.
	PartBytes int64
}

func (o S3Options) internal() s3.Options {
	return s3.Options{
		Endpoint:         o.Endpoint,
		Region:           o.Region,
		AccessKeyID:      o.AccessKeyID,
		SecretAccessKey:  o.SecretAccessKey,
		SessionToken:     o.SessionToken,
		Profile:          o.Profile,
		InstanceMetadata: o.InstanceMetadata,
		Tuning:           s3.Tuning{PartBytes: o.PartBytes},
		Names:            s3.OptionNames{InstanceMetadata: "Options.S3.InstanceMetadata", PartSize: "Options.S3.PartBytes"},
	}
}

// GCSOptions say how to reach Google Cloud Storage through its S3 interface, which can only overwrite single files.
// What is left empty comes from URSUSBRIDGE_GCS_ENDPOINT, URSUSBRIDGE_GCS_ACCESS_KEY_ID and so on, and never from AWS.
type GCSOptions struct {
	Endpoint string
	// AccessKeyID and SecretAccessKey are an HMAC key.
	AccessKeyID, SecretAccessKey string
}

// OnBehalfOf is for this module's engine and CLI, and other programs cannot name its argument. It returns the options
// of an export that reaches only what the caller may, whatever S3 says, and whose messages use the caller's words.
func (o Options) OnBehalfOf(caller publish.Caller) Options {
	o.onBehalfOf = &caller
	return o
}

// ToTable is for this module. It returns the options of an export to a table that is already open, as one in a
// catalog is. The export's destination then only names the table in messages.
func (o Options) ToTable(table lake.Target) Options {
	o.table = table
	return o
}

// Mirroring is for this module. It returns the options of an export that also deletes keys, or publishes a state.
func (o Options) Mirroring(mirror publish.Mirror) Options {
	o.mirror = mirror
	return o
}

// caller returns who asked for the export. A Go program reaches whatever its process can.
func (o Options) caller() publish.Caller {
	if o.onBehalfOf != nil {
		return *o.onBehalfOf
	}
	return publish.Caller{
		Access:      stores.Config{S3: o.S3.internal(), Google: s3.GoogleOptions(o.GCS)}.Access(),
		Overwrite:   "bridge.Overwrite as Options.Mode",
		PartitionBy: "Options.PartitionBy",
		MergeSchema: "Options.MergeSchema",
	}
}

// Result counts what an export wrote.
type Result struct {
	// Rows are those of the source. Bytes and Files also count the old rows that were written again.
	Rows, Bytes int64
	Files       int
	// Replaced counts the old rows that an upsert replaced, and Deleted those that it removed for good.
	Replaced, Deleted int64
}

// ErrPublished marks a failure that came after the new data was in place, such as a failed sync or cleanup.
// Repeating an Append that failed so would add its rows twice.
var ErrPublished = storage.ErrPublished

// ErrUncertain marks a failure of the step that publishes, where the store would not say whether that step happened.
// The destination holds the old data or the new, whole. Look at it before repeating an Append.
var ErrUncertain = storage.ErrUncertain

func (o Options) validate() error {
	switch {
	case o.Mode > ReplacePartitions:
		return errs.New(errs.Invalid, "unknown export mode %d", o.Mode)
	case o.FileBytes < 0:
		return errs.New(errs.Invalid, "the file size cannot be negative")
	case o.isUpsert() && o.Mode != Create && o.Mode != Append:
		return errs.New(errs.Invalid, "an upsert cannot also overwrite, or replace partitions")
	case o.mirror.Deleted != nil && !o.isUpsert():
		return errs.New(errs.Invalid, "only an upsert can delete keys")
	case o.Compat == CompatSpark && o.Parquet.Encodings == "compact":
		return errs.New(errs.Invalid, "files for Spark cannot have compact encodings, since Spark 4.1 refuses their floats")
	}
	return cmp.Or(o.Format.Validate(), o.Compat.Validate(), o.Parquet.Validate(), o.S3.internal().CheckPartBytes())
}

func (o Options) isUpsert() bool { return len(o.UpsertBy) > 0 }

// mode returns what becomes of the destination's files, apart from those that an upsert rewrites.
func (o Options) mode() Mode {
	if o.isUpsert() {
		return Append
	}
	return o.Mode
}

func (o Options) isTable() bool { return o.table != nil || o.Format.isTable() }

// isDirectory reports whether the options ask for a dataset or a table.
func (o Options) isDirectory(dest string) bool {
	return len(o.PartitionBy) > 0 || o.FileBytes > 0 || o.mode().keepsFiles() || o.isTable() || o.mirror.State != nil ||
		strings.HasSuffix(dest, "/") || strings.HasSuffix(dest, string(os.PathSeparator))
}

// recognised takes the error of a plain export. If that was refused only because a table is there, and the options
// leave the format open, it returns them with the table's.
func (o Options) recognised(err error) (_ Options, isTable bool) {
	if o.Format != "" {
		return o, false
	}
	o.Format = Format(o.caller().Access.TableAtRoot(err))
	return o, o.Format != ""
}

func (o Options) noPartitionsError() error {
	return errs.New(errs.Invalid, "%w: use %s", publish.ErrNoPartitions, o.caller().PartitionBy)
}
