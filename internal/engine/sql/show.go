package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// listing makes a relation of constant rows. A column is text, unless types has its name.
func (b *binder) listing(names []string, types map[string]*column.Type, rows [][]expr.Expr) *relation {
	values := &plan.Values{Rows: rows}
	for _, name := range names {
		values.Cols = append(values.Cols, b.ids.New(name, cmp.Or(types[name], textType)))
	}
	return relationOf(values)
}

func textOrNull(s string) expr.Expr {
	if s == "" {
		return plan.Null(textType)
	}
	return text(s)
}

func nullable(f column.Field) expr.Expr {
	if f.NotNull {
		return text("NO")
	}
	return text("YES")
}

func (b *binder) sortedNames() []plan.Name {
	return slices.SortedFunc(slices.Values(b.Catalog.Names()), func(x, y plan.Name) int {
		return cmp.Or(cmp.Compare(x.Catalog, y.Catalog), cmp.Compare(x.Schema, y.Schema), cmp.Compare(x.Table, y.Table))
	})
}

// relations returns every table and view, sorted by name.
func (b *binder) relations(at ast.Node) (all []*Relation) {
	for _, name := range b.sortedNames() {
		r, err := b.Catalog.Lookup(b.ctx, name)
		check(at, err)
		if r != nil {
			all = append(all, r)
		}
	}
	return all
}

// show binds SHOW, DESCRIBE and SUMMARIZE.
func (b *binder) show(t *ast.ShowRef, env *queryEnv) *relation {
	switch t.ShowType {
	case ast.ShowTypeShowFrom:
		return b.showTables(t)
	case ast.ShowTypeShowSpecial:
		return b.showSpecial(t)
	}
	var query *relation
	if t.Query == nil {
		query = b.table(&ast.BaseTableRef{TableName: t.TableName}, env)
	} else {
		query = b.query(t.Query, env)
	}
	if t.ShowType == ast.ShowTypeSummary {
		return b.summarize(t, query)
	}
	return b.describe(query)
}

// showSpecial binds the forms of SHOW that list the catalog. The parser tells them apart by a made-up table name.
func (b *binder) showSpecial(t *ast.ShowRef) *relation {
	switch t.TableName {
	case `"tables"`:
		return b.showTables(t)
	case "__show_tables_expanded":
		return b.showAllTables(t)
	case `"databases"`:
		return b.nameListing("database_name", append(b.attachedCatalogs(), b.Catalog.Current().Catalog))
	}
	panic(unsupported(t, "SHOW "+strings.ToUpper(strings.Trim(t.TableName, `"`))))
}

func (b *binder) showAllTables(at ast.Node) *relation {
	textList := column.ListOf(textType)
	var rows [][]expr.Expr
	for _, r := range append(b.relations(at), b.attachedRelations(at)...) {
		var names, types []operand
		for _, f := range r.fields() {
			names = append(names, plain(text(f.Name)))
			types = append(types, plain(text(f.Type.String())))
		}
		rows = append(rows, []expr.Expr{
			text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table),
			b.cast(at, b.call(at, "list_value", names...), textList, false),
			b.cast(at, b.call(at, "list_value", types...), textList, false),
			&expr.Const{Value: column.BoolScalar(r.Name.Catalog == "temp")},
		})
	}
	names := []string{"database", "schema", "name", "column_names", "column_types", "temporary"}
	types := map[string]*column.Type{"column_names": textList, "column_types": textList, "temporary": boolType}
	return b.listing(names, types, rows)
}

// describe lists the columns of a query. One that comes straight from a table shows its key and its default.
func (b *binder) describe(query *relation) *relation {
	var rows [][]expr.Expr
	keys := map[*Relation]map[int]string{}
	for _, e := range query.entries {
		table := e.origin.table
		if keys[table] == nil {
			keys[table] = b.keyKinds(table)
		}
		rows = append(rows, []expr.Expr{
			text(e.Name), text(e.Type.String()), nullable(e.Field), textOrNull(keys[table][e.origin.position]),
			textOrNull(table.defaultOf(e.origin.position)), plan.Null(textType),
		})
	}
	return b.listing([]string{"column_name", "column_type", "null", "key", "default", "extra"}, nil, rows)
}

// keyKinds gives PRI or UNI for the position of each column in a key of a table, which may be nil.
func (b *binder) keyKinds(table *Relation) map[int]string {
	kinds := map[int]string{}
	for _, c := range b.constraintsOf(table) {
		if c.key == nil || c.index != "" {
			continue
		}
		for _, i := range b.positionsOf(nil, table, c.key) {
			if c.primary {
				kinds[i] = "PRI"
			} else if kinds[i] == "" {
				kinds[i] = "UNI"
			}
		}
	}
	return kinds
}

func (b *binder) showTables(t *ast.ShowRef) *relation {
	current := b.Catalog.Current()
	same := strings.EqualFold
	var names []string
	for _, n := range b.Catalog.Names() {
		inCurrent := t.SchemaName == "" && (n.Catalog == "temp" || same(n.Schema, current.Schema))
		inNamedSchema := same(t.SchemaName, n.Schema) && same(cmp.Or(t.CatalogName, current.Catalog), n.Catalog)
		inNamedCatalog := t.CatalogName == "" && same(t.SchemaName, n.Catalog)
		if inCurrent || inNamedSchema || inNamedCatalog {
			names = append(names, n.Table)
		}
	}
	catalog, schema := t.CatalogName, t.SchemaName
	if catalog == "" {
		catalog, schema = schema, ""
	}
	if catalog != "" {
		for _, listed := range b.attachedTables(t, catalog, schema) {
			names = append(names, listed.Name.Table)
		}
	}
	return b.nameListing("name", names)
}

// nameListing makes a relation of one column, with the names in order.
func (b *binder) nameListing(heading string, names []string) *relation {
	var rows [][]expr.Expr
	for _, name := range slices.Sorted(slices.Values(names)) {
		rows = append(rows, []expr.Expr{text(name)})
	}
	return b.listing([]string{heading}, nil, rows)
}
