package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// The tables of information_schema in this file show the definitions that ADBC's GetObjects has no place for.

// definitionColumns and definitionRow start with the full name of a table or a view.
func definitionColumns(more ...string) []string {
	return append([]string{"table_catalog", "table_schema", "table_name"}, more...)
}

func definitionRow(r *Relation, more ...expr.Expr) []expr.Expr {
	return append([]expr.Expr{text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table)}, more...)
}

func (b *binder) listViews(at ast.Node) *relation {
	var rows [][]expr.Expr
	for _, r := range b.relations(at) {
		if r.Source == nil {
			rows = append(rows, definitionRow(r, text(strings.TrimPrefix(r.SQL, namedByQuery))))
		}
	}
	return b.listing(definitionColumns("view_definition"), nil, rows)
}

func (b *binder) listChecks(at ast.Node) *relation {
	var rows [][]expr.Expr
	for _, r := range b.relations(at) {
		for _, c := range b.constraintsOf(r) {
			if c.check != "" {
				rows = append(rows, definitionRow(r, text(c.check)))
			}
		}
	}
	return b.listing(definitionColumns("check_clause"), nil, rows)
}

// listIndexColumns has a row for each column of each index.
func (b *binder) listIndexColumns(at ast.Node) *relation {
	var rows [][]expr.Expr
	for _, r := range b.relations(at) {
		for _, c := range b.constraintsOf(r) {
			unique := &expr.Const{Value: column.BoolScalar(c.key != nil)}
			for i, name := range c.indexed {
				rows = append(rows, definitionRow(r, text(c.index), unique, text(name), integer(i+1)))
			}
		}
	}
	names := definitionColumns("index_name", "is_unique", "column_name", "ordinal_position")
	return b.listing(names, map[string]*column.Type{"is_unique": boolType, "ordinal_position": intType}, rows)
}
