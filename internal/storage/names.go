package storage

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Hidden reports whether readers pass over a file or directory of this name.
// As in Spark, a partition directory such as _id=1 is not hidden.
func Hidden(name string, isDir bool) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && (!isDir || !strings.Contains(name, "="))
}

// HiddenPath reports whether readers pass over a file, or a directory on its slash-separated path.
func HiddenPath(path string) bool {
	names := strings.Split(path, "/")
	for i, name := range names {
		if Hidden(name, i < len(names)-1) {
			return true
		}
	}
	return false
}

// PartName names file i of the n that a job adds to a dataset. The names sort in that order,
// and since a job's ID is never used twice, neither are they.
func PartName(job string, i, n int) string {
	const leastDigits = 5
	digits := max(leastDigits, len(strconv.Itoa(n)))
	return fmt.Sprintf("part-%s-%0*d.parquet", job, digits, i)
}

// IsPartName reports whether a path ends in a name that PartName gave.
func IsPartName(path string) bool { return partName.MatchString(path) }

// IsMarkerName reports whether a name is that of a file which Spark, Hadoop or Dask leave beside their data.
func IsMarkerName(name string) bool { return sparkMarkerName.MatchString(name) }

var (
	partName        = regexp.MustCompile(`(^|/)part-[0-9a-f]{24}-[0-9]+\.parquet$`)
	sparkMarkerName = regexp.MustCompile(`^(_SUCCESS|_metadata|_common_metadata|_(started|committed)_[0-9]+|\..+\.crc)$`)

	// taskOutputName matches how Spark, Hadoop, Hive and Trino start the names of their data files.
	taskOutputName = regexp.MustCompile(`^(part[-_.]([mr]-)?[0-9]|[0-9]{6,}_[0-9])`)

	// noteName matches documents, pictures, settings, scripts and checksums.
	noteName = regexp.MustCompile(`(?i)^(readme|licen[cs]e|notice|changelog|copying|thumbs\.db)(\.txt)?$|` +
		`\.(md|rst|html?|pdf|docx?|png|jpe?g|svg|ya?ml|toml|ini|py|ipynb|r|sh|sql|crc|md5|sha1|sha256)$`)

	// leftoverName matches backups, and files that are still being written.
	leftoverName = regexp.MustCompile(`(?i)(~|\.(bak|backup|old|orig|te?mp|part|partial|crdownload|_copying_))$`)
)
