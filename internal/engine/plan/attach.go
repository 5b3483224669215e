package plan

// Attach connects the database to another catalog. URI and Options may hold secrets, so they are never shown.
type Attach struct {
	Name       string
	URI        string
	Options    map[string]string // by names in lower case
	OnConflict OnConflict
}

// Detach lets go of an attached catalog.
type Detach struct {
	Name     string
	IfExists bool
}

// InsertAttached appends rows to a table of an attached catalog. They have only the columns that were given, under
// the table's names and in its types, since the catalog knows the defaults of the others.
type InsertAttached struct {
	Table Name
	Rows  *Query
}
