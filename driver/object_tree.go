package driver

import (
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// like compiles a search pattern. Nil matches everything, and names match whatever their case.
func like(pattern *string) func(name string) bool {
	if pattern == nil {
		return func(string) bool { return true }
	}
	compiled, err := kernel.NewLike(*pattern, '\\', true)
	return func(name string) bool {
		// Clients pass names without escaping them, so a name always matches itself.
		if strings.EqualFold(name, *pattern) {
			return true
		}
		return err == nil && compiled.Matches([]byte(name))
	}
}

// objectTree arranges rows under their catalogs and schemas, as GetObjects and GetStatistics answer.
// A list within the depth is empty if it holds nothing, and a list below the depth is null.
type objectTree struct {
	catalogMatches func(string) bool
	schemaMatches  func(string) bool
	depth          adbc.ObjectDepth
	listName       string // the field of a schema that holds the rows of its tables
}

// rows returns a row for each catalog. The objects must be in order, with each schema before its tables.
func (t objectTree) rows(objects []engine.Object, rowsOfTable func(engine.Object) []row) []row {
	const schemasList = "catalog_db_schemas"
	withSchemas := t.depth != adbc.ObjectDepthCatalogs
	withTables := t.depth != adbc.ObjectDepthDBSchemas
	var catalogs []row
	var catalog, schema row
	for _, o := range objects {
		if !t.catalogMatches(o.Name.Catalog) {
			continue
		}
		if catalog["catalog_name"] != o.Name.Catalog {
			catalog = row{"catalog_name": o.Name.Catalog}
			if withSchemas {
				catalog[schemasList] = []row{}
			}
			catalogs = append(catalogs, catalog)
		}
		if !withSchemas || o.Name.Schema == "" || !t.schemaMatches(o.Name.Schema) {
			continue
		}
		if o.Name.Table == "" {
			schema = row{"db_schema_name": o.Name.Schema}
			if withTables {
				schema[t.listName] = []row{}
			}
			appendRows(catalog, schemasList, schema)
		} else if withTables {
			appendRows(schema, t.listName, rowsOfTable(o)...)
		}
	}
	return catalogs
}

// expands reports whether the tree shows what a catalog, a schema or a table holds.
func (t objectTree) expands(name plan.Name, tableMatches func(string) bool) bool {
	switch {
	case name.Schema == "":
		return t.depth != adbc.ObjectDepthCatalogs && t.catalogMatches(name.Catalog)
	case name.Table == "":
		return t.depth != adbc.ObjectDepthDBSchemas && t.schemaMatches(name.Schema)
	}
	return t.depth == adbc.ObjectDepthAll && tableMatches(name.Table)
}

func appendRows(parent row, list string, rows ...row) {
	parent[list] = append(parent[list].([]row), rows...)
}
