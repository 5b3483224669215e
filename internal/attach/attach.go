// Package attach is the contract between the engine and the catalogs that ATTACH reaches.
//
// attach.go has what a catalog implements. Its package registers a [Kind] (kinds.go), so a program has the kinds that
// it links. A [Set] (set.go) holds the catalogs of one database, by name.
//
// The engine never shows or stores a catalog's URI or options. A catalog keeps them out of its own errors.
package attach

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Catalog is an attached database that can be read. It is safe for concurrent use.
// Names come as SQL wrote them, so a catalog takes an exact match first, and else one in any case (see [Match]).
type Catalog interface {
	// DefaultSchema is the schema of a name that has only the catalog and the table.
	DefaultSchema() string
	// Schemas lists the schemas.
	Schemas(ctx context.Context) ([]string, error)
	// Tables lists the tables and views of a schema that Schemas gave.
	Tables(ctx context.Context, schema string) ([]Entry, error)
	// Table opens a table, once for each statement. It returns nil and no error if there is none.
	Table(ctx context.Context, name Name) (*Table, error)
	// Close frees what the catalog holds. It must not wait for the scans and writes that have begun, or break them.
	Close()
}

// Name is the name of a table within its catalog.
type Name struct{ Schema, Table string }

// Entry is a table or a view in a listing.
type Entry struct {
	Name string
	View bool
}

// Table is an open table or view.
type Table struct {
	// Name is spelled as the catalog spells it.
	Name Name
	// Source gives the rows. Each scan is told which columns, bounds and limit it may push down.
	Source source.Source
	// Version changes when the rows do. It is empty if the catalog cannot tell.
	Version string
}

// Snapshotter is a Catalog that can show one state of its database to all the scans of a statement.
type Snapshotter interface {
	// Snapshot returns the catalog as one statement sees it. That is closed once the statement and its result have ended.
	// The others are the snapshots that the statement has of other catalogs so far.
	Snapshot(others []Catalog) Catalog
}

// Querier is a Catalog that runs queries in its own dialect, for remote_query.
type Querier interface {
	// Query finds the columns of a query, which each scan then runs. It refuses SQL that would change the database.
	Query(ctx context.Context, sql string) (source.Source, error)
}

// Writer is a Catalog that takes CREATE TABLE, INSERT and ADBC's ingest.
type Writer interface {
	// Write stores all the rows or none, and returns their number.
	Write(ctx context.Context, w Write) (int64, error)
}

// Write is one statement's rows, and where they go.
type Write struct {
	Name Name
	Mode Mode
	// Rows match the table's columns by name. A column that they lack takes its default.
	// They are a *column.StreamReader, unless they are those of an ingest. The caller releases them.
	Rows    array.RecordReader
	Threads int
}

// Mode says what a Write does about a table that exists, or does not.
type Mode uint8

// The modes of a Write.
const (
	Create         Mode = iota // a table that exists is an error of the kind errs.Exists
	Replace                    // a table that exists loses its rows and its columns
	Append                     // a missing table is an error of the kind errs.NotFound
	CreateOrAppend             // a missing table is created
)

// Check refuses a Write in this mode to a table that exists, or does not.
func (m Mode) Check(name Name, exists bool) error {
	switch {
	case exists && m == Create:
		return errs.New(errs.Exists, "table %q already exists in the schema %q", name.Table, name.Schema)
	case !exists && m == Append:
		return errs.New(errs.NotFound, "table %q does not exist in the schema %q", name.Table, name.Schema)
	}
	return nil
}

// Definer is a Catalog that takes CREATE SCHEMA and DROP. An object that exists already, or is missing, is an error
// of the kind errs.Exists or errs.NotFound.
type Definer interface {
	CreateSchema(ctx context.Context, schema string) error
	// DropSchema drops a schema that is empty.
	DropSchema(ctx context.Context, schema string) error
	DropTable(ctx context.Context, name Name) error
}

// Exporter is a Catalog whose tables can be the destination of an export, in any of its modes.
type Exporter interface {
	Export(ctx context.Context, rows array.RecordReader, name Name, opts bridge.Options) (bridge.Result, error)
}
