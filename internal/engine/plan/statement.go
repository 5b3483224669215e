package plan

import "github.com/ursusbridge/ursusbridge/internal/column"

// Statement is a bound SQL statement: a pointer to one of the types in this file.
type Statement any

// Name identifies a table or a view. An empty Schema means the connection's default.
type Name struct {
	Catalog, Schema, Table string
}

// Query gives rows. Fields match Root's columns by position, and keep the metadata of columns passed through.
type Query struct {
	Root   Node
	Fields []column.Field
}

// OnConflict says what CREATE does when the name is taken.
type OnConflict uint8

// The choices of OnConflict.
const (
	Fail OnConflict = iota
	Ignore
	Replace
)

// CreateTable makes a table, with the rows of From if that is set.
type CreateTable struct {
	Name       Name
	Altered    bool // by ALTER TABLE, which keeps the rows even if their JSON is invalid
	Temporary  bool
	OnConflict OnConflict
	Fields     []column.Field
	Defaults   []string // SQL text for each field, empty for none; or nil
	// Constraints are SQL text, such as PRIMARY KEY (id), that the catalog keeps and the binder enforces.
	Constraints []string
	From        Node
}

// CreateView stores a query as its text.
type CreateView struct {
	Name       Name
	Temporary  bool
	OnConflict OnConflict
	SQL        string
	Fields     []column.Field // its columns when it is created
}

// CreateSchema makes a schema.
type CreateSchema struct {
	Name       Name // Table is empty
	OnConflict OnConflict
}

// Object is a kind of thing in the catalog.
type Object uint8

// The kinds of Object.
const (
	Table Object = iota
	View
	Schema
)

// Drop removes an object.
type Drop struct {
	Object            Object
	Name              Name
	IfExists, Cascade bool
}

// Insert appends rows that have every column of the table, in its order and types.
type Insert struct {
	Table Name
	From  Node
	// With Updates, each row ends with a source.RowID. Where that is not null, the row is not appended, and
	// gives these columns, which ascend, to that row of the table.
	Updates []int
	// Given is the columns of the query that have notes, under the names that the table has for them.
	Given []column.Field
}

// Update changes rows. From gives the new values of Columns, then the source.RowID, which no two rows share.
type Update struct {
	Table   Name
	Columns []int // ascending
	From    Node
}

// Delete removes rows. From gives their source.RowID.
type Delete struct {
	Table Name
	From  Node
}

// Sequence changes the catalog in several steps, or in none, as one statement.
type Sequence struct{ Steps []Statement }

// Copy exports a query. Options have lower-case names, and a bare option has no values.
type Copy struct {
	Query   *Query
	Dest    string
	Options map[string][]string
}

// Transaction is BEGIN, COMMIT or ROLLBACK.
type Transaction struct {
	Verb     Verb
	ReadOnly bool
}

// Verb is what a Transaction statement does.
type Verb uint8

// The verbs.
const (
	Begin Verb = iota
	Commit
	Rollback
)

// Explain shows a query's plan and, with Analyze, runs it.
type Explain struct {
	Query   *Query
	Analyze bool
}

// Set changes a setting of the connection, whose name is in lower case. USE sets "schema", and RESET
// gives the empty value.
type Set struct{ Name, Value string }
