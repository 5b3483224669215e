package storage

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// The names of the files in a dataset's directory that hold no rows. See also JournalName.
const (
	LockName    = "_ursus.lock"
	StageName   = "_ursus.stage"
	SuccessName = "_SUCCESS"         // tells other programs that the dataset is whole
	SummaryName = "_metadata"        // the footers of all files, as Spark and Dask write them
	SchemaName  = "_common_metadata" // their schema alone
)

// An ID has so many hex digits, of which the first are a time in microseconds.
const (
	idDigits   = 24
	timeDigits = 14
)

// NewID returns 24 hex digits that are never used twice and sort by time. They name a job or a staged file.
func NewID() string {
	var random [5]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s%x", IDPrefix(time.Now()), random)
}

// IDPrefix returns how the IDs that are made at a time start.
func IDPrefix(t time.Time) string { return fmt.Sprintf("%0*x", timeDigits, t.UnixMicro()) }

// IsID reports whether NewID could have given this text.
func IsID(text string) bool { return id.MatchString(text) }

// NewStagedName returns a name for a file that is not yet published.
func NewStagedName() string { return NewID() + stagedSuffix }

// IsStagedName reports whether NewStagedName could have given this name.
func IsStagedName(name string) bool {
	stem, found := strings.CutSuffix(name, stagedSuffix)
	return found && IsID(stem)
}

const stagedSuffix = ".tmp"

// SiblingName names a hidden working file that belongs to the destination called name.
func SiblingName(name, suffix string) string {
	const maxKeptBytes = 200 // with what is added, the name must still fit the usual 255
	if len(name) > maxKeptBytes {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return "." + name + ".ursus" + suffix
}

// Hidden reports whether readers pass over a file or directory of this name.
// As in Spark, a partition directory such as _id=1 is not hidden.
func Hidden(name string, isDir bool) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && (!isDir || !strings.Contains(name, "="))
}

// HiddenPath reports whether readers pass over a file, or a directory on its slash-separated path.
func HiddenPath(path string) bool {
	for {
		name, rest, isDir := strings.Cut(path, "/")
		if Hidden(name, isDir) {
			return true
		}
		if !isDir {
			return false
		}
		path = rest
	}
}

// TableFilePrefix is how the names start that NewTableFileName gives for a job.
func TableFilePrefix(job string) string { return "data-" + job + "-" }

// NewTableFileName names a data file that a job writes into a lake table.
func NewTableFileName(job string) string { return TableFilePrefix(job) + NewID() + ".parquet" }

// IsTableFileName reports whether a path ends in a name that NewTableFileName gave.
func IsTableFileName(path string) bool { return tableFileName.MatchString(path) }

// IsMarkerName reports whether a name is that of a file which Spark, Hadoop or Dask leave beside their data.
func IsMarkerName(name string) bool { return sparkMarkerName.MatchString(name) }

const idPattern = `[0-9a-f]{24}`

var (
	id              = regexp.MustCompile(`^` + idPattern + `$`)
	tableFileName   = regexp.MustCompile(`(^|/)data-` + idPattern + `-` + idPattern + `\.parquet$`)
	sparkMarkerName = regexp.MustCompile(`^(_SUCCESS|_metadata|_common_metadata|_(started|committed)_[0-9]+|\..+\.crc)$`)

	// taskOutputName matches how Spark, Hadoop, Hive and Trino start the names of their data files.
	taskOutputName = regexp.MustCompile(`^(part[-_.]([mr]-)?[0-9]|[0-9]{6,}_[0-9])`)

	// noteName matches documents, pictures, settings, scripts and checksums.
	noteName = regexp.MustCompile(`(?i)^(readme|licen[cs]e|notice|changelog|copying|thumbs\.db)(\.txt)?$|` +
		`\.(md|rst|html?|pdf|docx?|png|jpe?g|svg|ya?ml|toml|ini|py|ipynb|r|sh|sql|crc|md5|sha1|sha256)$`)

	// leftoverName matches backups, and files that are still being written.
	leftoverName = regexp.MustCompile(`(?i)(~|\.(bak|backup|old|orig|te?mp|part|partial|crdownload|_copying_))$`)
)
