package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

var conflicts = map[ast.OnCreateConflict]plan.OnConflict{
	ast.CreateIgnore:  plan.Ignore,
	ast.CreateReplace: plan.Replace,
}

func (b *binder) create(s *ast.CreateStatement) plan.Statement {
	base := s.Info.Base()
	name := plan.Name{Catalog: base.Catalog, Schema: base.Schema, Table: base.Name}
	conflict := conflicts[base.OnConflict]
	switch info := s.Info.(type) {
	case *ast.CreateTableInfo:
		refuseIf(info.Options != nil, info, "CREATE TABLE with options")
		t := &plan.CreateTable{Name: name, Temporary: base.Temporary, OnConflict: conflict}
		if info.Query == nil {
			b.defineTable(t, info)
			return t
		}
		query := b.query(info.Query.Node, &queryEnv{}).named(info, name, info.QueryAliases)
		t.From = query.node
		t.Fields = query.fields()
		for i := range t.Fields {
			t.Fields[i].NotNull = false
		}
		return t
	case *ast.CreateViewInfo:
		view := &plan.CreateView{Name: name, Temporary: base.Temporary, OnConflict: conflict}
		b.defineView(view, s, info)
		return view
	case *ast.CreateIndexInfo:
		return b.createIndex(info)
	case *ast.CreateSchemaInfo:
		refuseIf(info.Options != nil || base.Temporary, info, "a temporary schema, or one with options,")
		return &plan.CreateSchema{Name: plan.Name{Catalog: base.Catalog, Schema: base.Name}, OnConflict: conflict}
	}
	panic(unsupported(s.Info, nodeName(s.Info, "Info")))
}

// defineColumn adds a column, and returns those of its constraints that belong to the table.
func (b *binder) defineColumn(t *plan.CreateTable, def *ast.ColumnDef) (rest []ast.Constraint) {
	refuseIf(def.Generated != "", def, "a generated column")
	refuseIf(def.Collation != "", def, "COLLATE")
	refuseIf(def.Compression != "", def, "USING COMPRESSION")
	field := column.Field{Name: def.Names[0], Type: b.typeOf(def.Type, 0)}
	defaultText := ""
	for _, c := range def.Constraints {
		switch c := c.(type) {
		case *ast.NotNullConstraint:
			field.NotNull = field.NotNull || !c.Null
		case *ast.DefaultConstraint:
			defaultText = b.storable(c.Expr, "DEFAULT", noInput, field.Type)
		case *ast.UniqueConstraint:
			key := *c
			key.Columns = def.Names
			rest = append(rest, &key)
		default:
			rest = append(rest, c)
		}
	}
	t.Fields = append(t.Fields, field)
	t.Defaults = append(t.Defaults, defaultText)
	return rest
}

// storable checks an expression for the catalog, and returns its text.
func (b *binder) storable(e ast.Expr, clause string, input *relation, t *column.Type) string {
	params := b.paramTypes
	b.paramTypes = nil // so that a parameter is refused
	value := b.cast(e, b.scope(&queryEnv{}, input, clause).bind(e).Expr, t, false)
	b.paramTypes = params
	refuseIf(b.hasSubquery(value), e, "a subquery in "+clause)
	text := b.render(e)
	b.storedExpr(e, clause, text, input) // what is kept must read back
	return text
}

func (b *binder) defineTable(t *plan.CreateTable, info *ast.CreateTableInfo) {
	var constraints []ast.Constraint
	seen := map[string]bool{}
	for i := range info.Columns {
		def := &info.Columns[i]
		if seen[fold(def.Names[0])] {
			fail(def, errs.Invalid, "column %q is defined twice", def.Names[0])
		}
		seen[fold(def.Names[0])] = true
		constraints = append(constraints, b.defineColumn(t, def)...)
	}
	shape := &plan.Values{}
	for _, f := range t.Fields {
		shape.Cols = append(shape.Cols, b.ids.New(f.Name, f.Type))
	}
	columns := relationOf(shape).named(info, t.Name, nil)
	hasPrimary := false
	for _, c := range append(constraints, info.Constraints...) {
		switch c := c.(type) {
		case *ast.CheckConstraint:
			t.Constraints = append(t.Constraints, "CHECK ("+b.storable(c.Expr, "CHECK", columns, boolType)+")")
		case *ast.UniqueConstraint:
			if c.IsPrimaryKey && hasPrimary {
				fail(c, errs.Invalid, "a table has only one PRIMARY KEY")
			}
			hasPrimary = hasPrimary || c.IsPrimaryKey
			defineKey(t, c, columns)
		default:
			panic(unsupported(c, nodeName(c, "Constraint")))
		}
	}
}

// defineKey adds a PRIMARY KEY or a UNIQUE to a table.
func defineKey(t *plan.CreateTable, key *ast.UniqueConstraint, columns *relation) {
	var names []string
	for _, name := range key.Columns {
		field := &t.Fields[columns.mustFind(key, name, "the table")]
		if slices.Contains(names, quote(field.Name)) {
			fail(key, errs.Invalid, "column %q appears twice in the key", name)
		}
		field.NotNull = field.NotNull || key.IsPrimaryKey
		names = append(names, quote(field.Name))
	}
	kind := "UNIQUE"
	if key.IsPrimaryKey {
		kind = "PRIMARY KEY"
	}
	t.Constraints = append(t.Constraints, kind+" ("+strings.Join(names, ", ")+")")
}

var droppable = map[ast.DropType]plan.Object{
	ast.DropTable:  plan.Table,
	ast.DropView:   plan.View,
	ast.DropSchema: plan.Schema,
}

func (b *binder) drop(s *ast.DropStatement) plan.Statement {
	if s.DropType == ast.DropIndex {
		return b.dropIndex(s)
	}
	object, ok := droppable[s.DropType]
	refuseIf(!ok, s, "DROP "+strings.ReplaceAll(string(s.DropType), "_", " "))
	all := &plan.Sequence{}
	for _, n := range s.Names {
		schemaInSchema := object == plan.Schema && n.Catalog != "" && n.Schema != ""
		refuseIf(n.Qualification != nil || schemaInSchema, s, "a nested schema")
		name := plan.Name{Catalog: n.Catalog, Schema: n.Schema, Table: n.Name}
		if object == plan.Schema {
			name = plan.Name{Catalog: n.Catalog + n.Schema, Schema: n.Name}
		}
		all.Steps = append(all.Steps, &plan.Drop{Object: object, Name: name, IfExists: s.IfExists, Cascade: s.Cascade})
	}
	return all
}
