package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// alter binds a change to a table's columns as the table's replacement by a query over it.
func (b *binder) alter(s *ast.AlterStatement) plan.Statement {
	refuseIf(s.Entity != ast.AlterEntityTable && s.Entity != ast.AlterEntityView, s, "ALTER "+string(s.Entity))
	refuseIf(len(s.Actions) != 1, s, "ALTER TABLE with several actions")
	refuseIf(s.Name.Qualification != nil, s, "a nested schema")
	name := plan.Name{Catalog: s.Name.Catalog, Schema: s.Name.Schema, Table: s.Name.Name}
	found, err := b.Catalog.Lookup(b.ctx, name)
	check(s, err)
	switch {
	case found == nil && s.IfExists:
		return &plan.Sequence{}
	case found != nil && s.Entity == ast.AlterEntityView:
		return renameView(s, found)
	}
	table := b.target(s, name)
	create, old := b.replacement(table)
	change := &alteration{binder: b, table: table, old: old, create: create, values: exprsOf(old.node.Columns())}
	steps := []plan.Statement{create}
	switch action := s.Actions[0].(type) {
	case *ast.AddColumnInfo:
		change.addColumn(action)
	case *ast.DropColumnInfo:
		change.dropColumn(action)
	case *ast.RenameColumnInfo:
		change.renameColumn(action)
	case *ast.AlterColumnTypeInfo:
		change.setType(action)
	case *ast.SetDefaultInfo:
		change.setDefault(action)
	case *ast.SetNotNullInfo:
		change.setNotNull(action)
	case *ast.RenameInfo:
		create.Name.Table = action.NewName
		create.OnConflict = plan.Fail
		create.Constraints = b.renameTableInChecks(action, table, old, create.Name)
		steps = []plan.Statement{&plan.Drop{Object: plan.Table, Name: table.Name}, create}
	case *ast.GenericAlterInfo:
		panic(unsupported(action, "ALTER TABLE "+action.Kind))
	default:
		panic(unsupported(action, "ALTER TABLE "+nodeName(action, "Info")))
	}
	create.From = b.attach(b.project(old.node, change.values...))
	return &plan.Sequence{Steps: steps}
}

// alteration is an ALTER TABLE that is being bound.
type alteration struct {
	*binder
	table  *Relation
	old    *relation         // a scan of the table as it is
	create *plan.CreateTable // the table as it will be
	values []expr.Expr       // for each column of create, its value over old
}

// positionOf returns the position of the column that an action names.
func (a *alteration) positionOf(at ast.Node, path []string) int {
	refuseIf(len(path) != 1, at, "altering a field of a struct")
	return a.old.mustFind(at, path[0], "the table")
}

func (a *alteration) checkNameIsFree(at ast.Node, name string) {
	if a.old.find(at, nil, name) >= 0 {
		fail(at, errs.Exists, "column %q already exists", name)
	}
}

func (a *alteration) addColumn(action *ast.AddColumnInfo) {
	refuseIf(len(action.Column.Names) != 1, action, "adding a field to a struct")
	name := action.Column.Names[0]
	if action.IfNotExists && a.old.find(action, nil, name) >= 0 {
		return
	}
	a.checkNameIsFree(action, name)
	constraints := a.defineColumn(a.create, &action.Column)
	refuseIf(constraints != nil, action, "adding a column with a key or a CHECK")
	widened := &Relation{Fields: a.create.Fields, Defaults: a.create.Defaults}
	a.values = append(a.values, a.defaultValue(nil, widened, len(a.values)))
}

func (a *alteration) dropColumn(action *ast.DropColumnInfo) {
	if action.IfExists && a.old.find(action, nil, action.Column[0]) < 0 {
		return
	}
	i := a.positionOf(action, action.Column)
	a.create.Constraints = a.constraintsWithout(action, a.table, a.old, i)
	if len(a.values) == 1 {
		fail(action, errs.Invalid, "a table's only column cannot be dropped")
	}
	a.create.Fields = slices.Delete(a.create.Fields, i, i+1)
	a.create.Defaults = slices.Delete(a.create.Defaults, i, i+1)
	a.values = slices.Delete(a.values, i, i+1)
}

func (a *alteration) renameColumn(action *ast.RenameColumnInfo) {
	i := a.positionOf(action, action.Column)
	if a.old.find(action, nil, action.NewName) != i { // a column may take its own name in another case
		a.checkNameIsFree(action, action.NewName)
	}
	a.create.Constraints = a.renameInConstraints(action, a.table, a.old, i, action.NewName)
	a.create.Fields[i].Name = action.NewName
}

func (a *alteration) setType(action *ast.AlterColumnTypeInfo) {
	refuseIf(action.Collation != "", action, "COLLATE")
	i := a.positionOf(action, action.Column)
	field := &a.create.Fields[i]
	for _, c := range a.constraintsOf(a.table) {
		if slices.Contains(a.constrained(action, c, a.old), i) {
			failConstrained(action, field.Name, c)
		}
	}
	if action.Using != nil {
		a.values[i] = a.scope(&queryEnv{}, a.old, "USING").bind(action.Using).Expr
	}
	if action.Type != nil {
		a.values[i] = a.explicitCast(action, a.values[i], a.typeOf(action.Type, 0), false)
	}
	*field = column.Opened(*field)
	field.Meta = notes.Without(field.Meta)
	field.Type = a.values[i].Type()
}

func (a *alteration) setDefault(action *ast.SetDefaultInfo) {
	i := a.positionOf(action, action.Column)
	a.create.Defaults[i] = ""
	if action.Expr != nil {
		a.create.Defaults[i] = a.storable(action.Expr, "DEFAULT", noInput, a.create.Fields[i].Type)
	}
}

func (a *alteration) setNotNull(action *ast.SetNotNullInfo) {
	i := a.positionOf(action, action.Column)
	field := &a.create.Fields[i]
	if action.Drop && a.keyKinds(a.table)[i] == "PRI" {
		fail(action, errs.Invalid, "column %q is in the PRIMARY KEY, so it cannot take nulls", field.Name)
	}
	field.NotNull = !action.Drop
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
		Altered:     true,
		Name:        table.Name,
		Temporary:   table.Name.Catalog == "temp",
		OnConflict:  plan.Replace,
		From:        old.node,
		Fields:      slices.Clone(table.fields()),
		Defaults:    make([]string, len(old.entries)),
		Constraints: slices.Clone(table.Constraints),
	}
	copy(t.Defaults, table.Defaults)
	return t, old
}
