package sql

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Catalog is what a statement sees of a database.
type Catalog interface {
	// Lookup finds a table or a view, whatever the case of its name. It returns nil and no error if there is
	// none. With no schema given, it tries temporary objects and then the current schema.
	Lookup(ctx context.Context, name plan.Name) (*Relation, error)
	// Names lists every table and view in full. Temporary ones have the catalog "temp".
	Names() []plan.Name
	// IndexOwner returns the table of a schema, temporary or not, that has an index of a name. It may be the zero Name.
	IndexOwner(schema, index string) plan.Name
	// Current returns the current catalog and schema.
	Current() plan.Name
}

// Relation is a table or a view.
type Relation struct {
	Name        plan.Name      // in full, so that Lookup finds it again
	Source      source.Source  // nil for a view
	Stored      bool           // it takes writes, and gives source.RowID
	Attached    bool           // it lies in an attached catalog, where it takes only inserts
	Defaults    []string       // as in plan.CreateTable
	Constraints []string       // as in plan.CreateTable
	SQL         string         // a view's query
	Fields      []column.Field // a view's columns
}

// Env is what binding needs besides the text.
type Env struct {
	Catalog Catalog
	// Attached may be nil.
	Attached Attached
	Func     *function.Env
	// Open opens files, as files.Open does.
	Open func(
		ctx context.Context, function string, paths []string, options map[string]*column.Vector,
	) (source.Source, error)
	// Run executes a plan, for a statement whose own plan depends on data. It may be nil.
	Run func(ctx context.Context, root plan.Node, each func(*column.Batch) error) error
	// Params has a vector of one row for each of Script.Params. With nil, parameters are nulls of the types
	// that their uses imply, and the plan serves only to describe the statement.
	Params []*column.Vector
	// ParamRows, in place of Params, has a field for each parameter and a row for each execution. Bind makes
	// one plan of them all, or returns ErrRowAtATime.
	ParamRows source.Source
	// Disabled holds the shortcuts not to take, also when the text of a view, a default or a constraint is parsed.
	Disabled shortcut.Set
	// MemoryLimit is the bytes that the statement may hold. A plan may give up speed if its rows seem not to fit.
	MemoryLimit int64
}

// ErrRowAtATime says that a statement must be bound and run once for each row of Env.ParamRows.
var ErrRowAtATime = errors.New("the statement takes one row of parameters at a time")

func (r *Relation) fields() []column.Field {
	if r.Source != nil {
		return r.Source.Fields()
	}
	return r.Fields
}

// defaultOf returns the text of a column's DEFAULT, or "". The table may be nil.
func (r *Relation) defaultOf(i int) string {
	if r == nil || i >= len(r.Defaults) {
		return ""
	}
	return r.Defaults[i]
}
