// Package jsonio reads JSON records straight into columns.
//
// A file is read in these steps:
//
//  1. Its start tells whether the records follow one another or lie in an array (layout.go), and its text is cut into
//     chunks of whole records (chunk.go).
//  2. A worker parses a chunk into a tape, which has a token for each value (records.go, parse.go and keys.go).
//  3. A first pass merges what all the values show into one shape (survey.go, shape.go, number.go and text.go).
//  4. The shape of all the files gives the columns and their types (target.go and table.go).
//  5. A second pass parses the chunks again, and makes vectors from their tapes (scan.go, build.go and scalars.go).
//
// For an export the first pass stops after a sample, and the second checks the shape as it goes. See package guess.
package jsonio

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// Layout says where a file's records are.
type Layout uint8

// The layouts.
const (
	Detect   Layout = iota
	Sequence        // one after another, each on a line or on several
	Array           // the elements of an array, or of several arrays in a row
)

// Options override what is otherwise detected. The zero value detects everything.
type Options struct {
	Layout Layout
	// Records is false to read each record as one value, and true to refuse any that is not an object.
	Records *bool
	// Columns, if it is set, names all that is read. Types gives the types of some columns, and leaves the others.
	Columns, Types []column.Field
	// StructKeys is the most keys that objects can have between them and still be a struct. nil is the default.
	StructKeys *int
}

const (
	// defaultStructKeys is also DuckDB's.
	defaultStructKeys = 200
	// maxColumns takes the place of StructKeys for the records themselves.
	maxColumns = 10_000
	// maxFields bounds the fields at all depths together, and so the memory that a shape takes.
	maxFields = 250_000
	// maxTypeDepth is the level from which values stay JSON. A type may nest 64 deep, and a map takes two levels.
	maxTypeDepth = 30
	// maxMapDepth is the same for maps in maps. The time that arrow-go takes to make such an array multiplies with each.
	maxMapDepth = 4
	// wholeColumn is the name of the one column that records have when their keys are not columns.
	wholeColumn = "json"
)

// limits bound the memory that a file takes while it is read.
type limits struct {
	chunkBytes  int
	recordBytes int
	// A value that a record lacks takes a slot in a vector, but no text. These bound the slots past one for each token.
	batchSlots, recordSlots int
}

var defaultLimits = limits{
	chunkBytes:  fileio.ChunkBytes,
	recordBytes: 64 << 20,
	batchSlots:  2 << 20,
	recordSlots: 32 << 20,
}

func (o *Options) validate() error {
	switch {
	case o.Columns != nil && o.Types != nil:
		return errs.New(errs.Invalid, "read_json takes columns or types, but not both")
	case o.readsWhole() && (o.Types != nil || len(o.Columns) > 1):
		return errs.New(errs.Invalid, "with records = false there is one column: give its type with columns")
	}
	return nil
}

func (o *Options) readsWhole() bool { return o.Records != nil && !*o.Records }

// keyLimits returns the most keys that objects can have before they are a map.
func (o *Options) keyLimits() keyLimits {
	nested := defaultStructKeys
	if o.StructKeys != nil {
		nested = *o.StructKeys
	}
	if o.readsWhole() {
		return keyLimits{record: nested, nested: nested}
	}
	return keyLimits{record: max(maxColumns, nested), nested: nested}
}
