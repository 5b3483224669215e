// Package formats is the table of file formats: for each one, how it is read.
//
// Each format has a folder of its own, which meets the contract in fileio. Its endings and its first bytes are in
// storage/filetype, where an export can ask for them without linking a reader. Package files scans many files of one
// format as a source, and csvio, jsonio and ipcio are the parsers behind three of the formats. Package rejects keeps
// the bad rows of text files, and package guess lets an export read such a file once.
package formats

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/formats/arrowfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/csvfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/jsonfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// Format is one row of the table.
type Format struct {
	// Type is the format's row in storage/filetype, with its endings, its first bytes and its table function.
	Type filetype.Format
	// NewReader returns a reader with the default options. It is nil if the format is not read.
	NewReader func() fileio.Reader
}

// Table lists the formats. Their writers are parquetio and internal/export/encode.
var Table = []Format{
	{Type: filetype.Parquet, NewReader: parquetfile.NewReader},
	{Type: filetype.CSV, NewReader: csvfile.NewReader},
	{Type: filetype.JSON, NewReader: jsonfile.NewReader},
	{Type: filetype.Arrow, NewReader: arrowfile.NewReader},
}

// ByType returns the row of a type of file, or a zero row.
func ByType(t filetype.Format) Format { return find(func(f Format) bool { return f.Type == t }) }

// ByFunction returns the row that a table function reads, or a zero row.
func ByFunction(name string) Format {
	return find(func(f Format) bool { return f.NewReader != nil && f.Type.Function() == name })
}

func find(matches func(Format) bool) Format {
	if i := slices.IndexFunc(Table, matches); i >= 0 {
		return Table[i]
	}
	return Format{}
}
