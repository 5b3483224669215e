// Package formats is the table of file formats: for each one, how it is read and how it is written.
//
// Each format has a folder of its own, which meets the contract in fileio. Its endings and its first bytes are in
// storage/filetype, where an export can ask for them without linking a reader. Package files scans many files of one
// format as a source, and csvio, jsonio and ipcio are the parsers behind three of the formats. Package rejects keeps
// the bad rows of text files, and package guess lets an export read such a file once.
package formats

import (
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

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
	// Name is what --format calls it.
	Name string
	// NewReader returns a reader with the default options. It is nil if the format is not read.
	NewReader func() fileio.Reader
	// Write writes records as one stream. It is nil if the format is not written so.
	Write func(io.Writer, array.RecordReader) error
}

// Table lists the formats. Parquet has no Write, because package bridge writes it and publishes it.
var Table = []Format{
	{Type: filetype.Parquet, Name: "parquet", NewReader: parquetfile.NewReader},
	{Type: filetype.CSV, Name: "csv", NewReader: csvfile.NewReader, Write: csvfile.Write},
	{Type: filetype.JSON, Name: "jsonl", NewReader: jsonfile.NewReader, Write: jsonfile.Write},
	{Type: filetype.Arrow, Name: "arrow", NewReader: arrowfile.NewReader, Write: arrowfile.Write},
}

// ByType returns the row of a type of file, or a zero row.
func ByType(t filetype.Format) Format { return find(func(f Format) bool { return f.Type == t }) }

// ByName returns the row that --format names, or a zero row.
func ByName(name string) Format { return find(func(f Format) bool { return f.Name == name }) }

// ByFunction returns the row that a table function reads, or a zero row.
func ByFunction(name string) Format {
	return find(func(f Format) bool { return f.NewReader != nil && f.Type.Function() == name })
}

// Written returns the names of the formats that have a Write.
func Written() []string {
	var names []string
	for _, f := range Table {
		if f.Write != nil {
			names = append(names, f.Name)
		}
	}
	return names
}

func find(matches func(Format) bool) Format {
	if i := slices.IndexFunc(Table, matches); i >= 0 {
		return Table[i]
	}
	return Format{}
}
