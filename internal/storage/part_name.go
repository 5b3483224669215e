package storage

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A file that an export adds to a dataset is named part-<job>-<n><ending>. So that a later job need not open every
// file, <job> ends in a fingerprint of what the files have in common, such as their columns. In a Parquet file's name,
// <n> ends in the file's seal, which shows that nobody has rewritten it since.

const (
	partPrefix      = "part-"
	stateWord       = "state" // in the place of <n>
	leastPartDigits = 5
	sealDigits      = 9
	sealCount       = 999_999_937 // a prime, so that no round span of time gives the same seal
)

// ParquetEnding is the ending that PartName takes for Parquet.
const ParquetEnding = ".parquet"

var partEndings = []string{
	ParquetEnding, ".arrow", ".arrows",
	".csv", ".csv.gz", ".csv.zst", ".tsv", ".tsv.gz", ".tsv.zst", ".psv", ".psv.gz", ".psv.zst",
	".jsonl", ".jsonl.gz", ".jsonl.zst",
}

// WithFingerprint returns an ID of the same time, whose other digits are a hash of a description of some files.
// Only one job holds a destination at a time, so the names that it gives there are still not used twice.
func WithFingerprint(job, description string) string {
	return job[:timeDigits] + Fingerprint(description)
}

// Fingerprint returns that hash.
func Fingerprint(description string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(description)))[:idDigits-timeDigits]
}

// Seal returns a hash of what a file keeps on its way from the stage to its dataset, and loses when it is rewritten:
// its size and, on a disk, the time at which it was written.
func Seal(size int64, written time.Time) uint64 {
	const golden = 0x9e3779b97f4a7c15 // the multiplier of Fibonacci hashing
	hash := uint64(size) * golden
	if !written.IsZero() {
		hash += uint64(written.UnixNano())
	}
	return hash % sealCount
}

// PartName names file i of the n that a job adds to a dataset. The names sort in that order,
// and since a job's ID is never used twice, neither are they.
func PartName(job string, i, n int, ending string) string {
	digits := max(leastPartDigits, len(strconv.Itoa(n)))
	return fmt.Sprintf("%s%s-%0*d%s", partPrefix, job, digits, i, ending)
}

// SealedName is PartName for a Parquet file.
func SealedName(job string, i, n int, seal uint64) string {
	return PartName(job, i, n, fmt.Sprintf("%0*d%s", sealDigits, seal, ParquetEnding))
}

// StateName names the file without rows whose footer holds the state that an application published with a dataset.
func StateName(job string) string { return partPrefix + job + "-" + stateWord + ParquetEnding }

// IsPartName reports whether a path ends in a name that PartName, SealedName or StateName gave.
func IsPartName(path string) bool {
	_, _, isPart := parsePartName(path)
	return isPart
}

// IsStateName reports whether a path ends in a name that StateName gave.
func IsStateName(path string) bool {
	return strings.HasSuffix(path, "-"+stateWord+ParquetEnding) && IsPartName(path)
}

// FingerprintOf returns the fingerprint in a name that PartName gave, or nothing for any other name.
func FingerprintOf(path string) string {
	job, number, isPart := parsePartName(path)
	if !isPart || number == stateWord {
		return ""
	}
	return job[timeDigits:]
}

// SealedFingerprint returns the fingerprint of a file that is still as SealedName found it, or nothing for any other.
func (f Listed) SealedFingerprint() string {
	job, number, isPart := parsePartName(f.Name)
	if !isPart || len(number) < leastPartDigits+sealDigits {
		return ""
	}
	seal, err := strconv.ParseUint(number[len(number)-sealDigits:], 10, 64)
	if err != nil || seal != f.Seal {
		return ""
	}
	return job[timeDigits:]
}

// parsePartName runs for every file of a dataset in every job, which a regular expression would slow down.
func parsePartName(path string) (job, number string, isPart bool) {
	_, name := splitPath(path)
	rest, hasPrefix := strings.CutPrefix(name, partPrefix)
	job, rest, _ = strings.Cut(rest, "-")
	number, _, _ = strings.Cut(rest, ".")
	isJob := len(job) == idDigits && hasOnlyDigits(job, 16)
	isNumber := number != "" && hasOnlyDigits(number, 10)
	hasEnding := slices.Contains(partEndings, rest[len(number):])
	return job, number, hasPrefix && isJob && (isNumber || number == stateWord) && hasEnding
}

// hasOnlyDigits reports whether a text is made of the digits of base 10 or, in lower case, of base 16.
func hasOnlyDigits(text string, base int) bool {
	for _, c := range []byte(text) {
		if digitValues[c] >= uint8(base) {
			return false
		}
	}
	return true
}

// digitValues gives the value of each lower-case hexadecimal digit, and 255 for any other byte.
var digitValues = func() (values [256]uint8) {
	for c := range values {
		values[c] = uint8(strings.IndexByte("0123456789abcdef", byte(c)))
	}
	return values
}()
