package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func indexColumns(info *ast.CreateIndexInfo) (names []string) {
	for _, e := range info.Elements {
		ref, ok := e.Expr.(*ast.ColumnRefExpression)
		refuseIf(!ok, e.Expr, "an index on an expression")
		ownTable := len(ref.ColumnNames) == 2 && strings.EqualFold(ref.ColumnNames[0], info.Table.Name)
		refuseIf(len(ref.ColumnNames) != 1 && !ownTable, e.Expr, "an index on an expression")
		names = append(names, ref.ColumnNames[len(ref.ColumnNames)-1])
	}
	return names
}

// IndexedColumns returns the positions of the columns of each key and index among a table's constraints, the unique
// ones first. It leaves out what it cannot read, which fails the statements that must enforce it.
func IndexedColumns(fields []column.Field, constraints []string) [][]int {
	var unique, others [][]int
	b := &binder{}
	for _, text := range constraints {
		var c constraint
		if attempt(func() { c = b.parseConstraint(text) }) != nil || c.check != "" {
			continue
		}
		names, list := c.key, &unique
		if c.key == nil {
			names, list = c.indexed, &others
		}
		positions := make([]int, len(names))
		for i, name := range names {
			positions[i] = slices.IndexFunc(fields, func(f column.Field) bool { return fold(f.Name) == fold(name) })
		}
		if len(positions) > 0 && !slices.Contains(positions, -1) {
			*list = append(*list, positions)
		}
	}
	return append(unique, others...)
}

// findIndex returns the table of a schema that has an index, and its place among the constraints.
func (b *binder) findIndex(at ast.Node, schema, name string) (*Relation, int) {
	owner := b.Catalog.IndexOwner(schema, name)
	if owner.Table == "" {
		return nil, 0
	}
	table, err := b.Catalog.Lookup(b.ctx, owner)
	check(at, err)
	return table, slices.IndexFunc(b.constraintsOf(table), func(c constraint) bool { return fold(c.index) == fold(name) })
}

// createIndex keeps an index among its table's constraints. The catalog builds it when it is first searched.
func (b *binder) createIndex(info *ast.CreateIndexInfo) plan.Statement {
	refuseIf(info.Name == "" || info.Schema != "" || len(info.Elements) == 0,
		info, "an index without a plain name and a list of columns")
	refuseIf(info.Where != nil, info, "a partial index")
	otherType := info.IndexType != "" && fold(info.IndexType) != "art"
	refuseIf(info.Concurrently || info.Temporary || info.Options != nil || otherType, info, "this kind of index")
	table := b.target(info, plan.Name{Catalog: info.Table.Catalog, Schema: info.Table.Schema, Table: info.Table.Name})
	if owner, _ := b.findIndex(info, table.Name.Schema, info.Name); owner != nil {
		if info.OnConflict == ast.CreateIgnore {
			return &plan.Sequence{}
		}
		fail(info, errs.Exists, "index %q already exists", info.Name)
	}
	names := indexColumns(info)
	key := b.positionsOf(info, table, names)
	for i, name := range names {
		names[i] = quote(name)
	}
	t, _ := b.replacement(table)
	columnList := "(" + strings.Join(names, ", ") + ")"
	c := constraint{text: "INDEX " + quote(info.Name) + " ON " + quote(table.Name.Table) + " " + columnList}
	if info.Unique {
		c.text = "UNIQUE " + c.text
		rows, _ := b.scanWithIDs(table)
		checked := b.unique(table, c, key, rows.node, true)
		t.From = b.project(checked, exprsOf(checked.Columns()[:len(t.Fields)])...)
	}
	t.Constraints = append(t.Constraints, "CREATE "+c.text)
	return &plan.Sequence{Steps: []plan.Statement{t}}
}

func (b *binder) dropIndex(s *ast.DropStatement) plan.Statement {
	refuseIf(len(s.Names) != 1 || s.Names[0].Catalog != "", s, "dropping several indexes, or one named with its catalog,")
	table, i := b.findIndex(s, cmp.Or(s.Names[0].Schema, b.Catalog.Current().Schema), s.Names[0].Name)
	if table == nil {
		if !s.IfExists {
			fail(s, errs.NotFound, "index %q does not exist", s.Names[0].Name)
		}
		return &plan.Sequence{}
	}
	t, _ := b.replacement(table)
	t.Constraints = slices.Delete(t.Constraints, i, i+1)
	if len(t.Constraints) == 0 {
		t.Constraints = nil
	}
	return &plan.Sequence{Steps: []plan.Statement{t}}
}
