package storage

import (
	"path"
	"slices"
	"strings"
)

var otherFormats = []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".arrow", ".arrows", ".feather", ".gz", ".txt", ".xlsx"}

// NamesOtherFormat reports whether a destination's ending promises something other than Parquet.
func NamesOtherFormat(dest string) bool {
	return slices.Contains(otherFormats, strings.ToLower(path.Ext(dest))) && !strings.Contains(strings.ToLower(path.Base(dest)), ".parquet.")
}
