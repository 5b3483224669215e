package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// alter binds a change to a table's columns as the table's replacement by a query over it.
func (b *binder) alter(s *ast.AlterStatement) plan.Statement {
	refuseIf(s.Entity != ast.AlterEntityTable && s.Entity != ast.AlterEntityView, s, "ALTER "+string(s.Entity))
	refuseIf(len(s.Actions) != 1, s, "ALTER TABLE with several actions")
	refuseIf(s.Name.Qualification != nil, s, "a nested schema")
	name := plan.Name{Catalog: s.Name.Catalog, Schema: s.Name.Schema, Table: s.Name.Name}
	found, err := b.Catalog.Lookup(b.ctx, name)
	switch check(s, err); {
	case found == nil && s.IfExists:
		return &plan.Sequence{}
	case found != nil && s.Entity == ast.AlterEntityView:
		return renameView(s, found)
	}
	table := b.target(s, name)
	t, old := b.replacement(table)
	all := &plan.Sequence{Steps: []plan.Statement{t}}
	action, values := s.Actions[0], exprsOf(old.node.Columns())
	place := func(path []string) int {
		refuseIf(len(path) != 1, action, "altering a field of a struct")
		return old.need(action, path[0], "the table")
	}
	unused := func(name string) {
		if old.find(action, nil, name) >= 0 {
			fail(action, errs.Exists, "column %q already exists", name)
		}
	}
	switch a := action.(type) {
	case *ast.AddColumnInfo:
		refuseIf(len(a.Column.Names) != 1, a, "adding a field to a struct")
		if a.IfNotExists && old.find(a, nil, a.Column.Names[0]) >= 0 {
			break
		}
		unused(a.Column.Names[0])
		refuseIf(b.defineColumn(t, &a.Column) != nil, a, "adding a column with a key or a CHECK")
		added := &Relation{Fields: t.Fields, Defaults: t.Defaults}
		values = append(values, b.frame(nil, nil, "").assigned(added, len(values), nil))
	case *ast.DropColumnInfo:
		if a.IfExists && old.find(a, nil, a.Column[0]) < 0 {
			break
		}
		i := place(a.Column)
		t.Constraints = b.constraintsWithout(a, table, old, i)
		if len(values) == 1 {
			fail(a, errs.Invalid, "a table's only column cannot be dropped")
		}
		t.Fields, t.Defaults, values = slices.Delete(t.Fields, i, i+1), slices.Delete(t.Defaults, i, i+1), slices.Delete(values, i, i+1)
	case *ast.RenameColumnInfo:
		i := place(a.Column)
		if old.find(a, nil, a.NewName) != i {
			unused(a.NewName)
		}
		t.Constraints = b.renameInConstraints(a, table, old, i, a.NewName)
		t.Fields[i].Name = a.NewName
	case *ast.AlterColumnTypeInfo:
		refuseIf(a.Collation != "", a, "COLLATE")
		i := place(a.Column)
		for _, c := range b.constraintsOf(table) {
			if slices.Contains(b.constrained(a, c, old), i) {
				failConstrained(a, t.Fields[i].Name, c)
			}
		}
		if a.Using != nil {
			values[i] = b.frame(&environ{}, old, "USING").bind(a.Using).Expr
		}
		if a.Type != nil {
			values[i] = b.cast(a, values[i], b.typeOf(a.Type, 0), false)
		}
		t.Fields[i] = column.Opened(t.Fields[i])
		t.Fields[i].Type = values[i].Type()
	case *ast.SetDefaultInfo:
		i := place(a.Column)
		if t.Defaults[i] = ""; a.Expr != nil {
			t.Defaults[i] = b.storable(a.Expr, "DEFAULT", noInput, t.Fields[i].Type)
		}
	case *ast.SetNotNullInfo:
		i := place(a.Column)
		if a.Drop && b.keyKinds(table)[i] == "PRI" {
			fail(a, errs.Invalid, "column %q is in the PRIMARY KEY, so it cannot take nulls", t.Fields[i].Name)
		}
		t.Fields[i].NotNull = !a.Drop
	case *ast.RenameInfo:
		t.Name.Table, t.OnConflict = a.NewName, plan.Fail
		t.Constraints = b.renameTableInChecks(a, table, old, t.Name)
		all.Steps = []plan.Statement{&plan.Drop{Object: plan.Table, Name: table.Name}, t}
	case *ast.GenericAlterInfo:
		panic(unsupported(a, "ALTER TABLE "+a.Kind))
	default:
		panic(unsupported(a, "ALTER TABLE "+nodeName(a, "Info")))
	}
	t.From = b.attach(b.project(old.node, values...))
	return all
}

func renameView(s *ast.AlterStatement, view *Relation) plan.Statement {
	rename, ok := s.Actions[0].(*ast.RenameInfo)
	refuseIf(!ok, s, "ALTER VIEW without RENAME TO")
	if view.Source != nil {
		fail(s, errs.Invalid, "%q is a table, not a view", view.Name.Table)
	}
	v := &plan.CreateView{Name: view.Name, Temporary: view.Name.Catalog == "temp", SQL: view.SQL, Fields: view.Fields}
	v.Name.Table = rename.NewName
	return &plan.Sequence{Steps: []plan.Statement{&plan.Drop{Object: plan.View, Name: view.Name}, v}}
}

// replacement returns a statement that replaces a table with its own rows, and the scan of them.
func (b *binder) replacement(table *Relation) (*plan.CreateTable, *relation) {
	old := b.scan(table.Name.Table, table.Source).named(nil, table.Name, nil)
	t := &plan.CreateTable{
		Name: table.Name, Temporary: table.Name.Catalog == "temp", OnConflict: plan.Replace, From: old.node,
		Fields: slices.Clone(table.fields()), Defaults: make([]string, len(old.entries)), Constraints: slices.Clone(table.Constraints),
	}
	copy(t.Defaults, table.Defaults)
	return t, old
}
