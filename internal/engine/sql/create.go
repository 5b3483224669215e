package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

var conflicts = map[ast.OnCreateConflict]plan.OnConflict{ast.CreateIgnore: plan.Ignore, ast.CreateReplace: plan.Replace}

func (b *binder) create(s *ast.CreateStatement) plan.Statement {
	base := s.Info.Base()
	name, conflict := plan.Name{Catalog: base.Catalog, Schema: base.Schema, Table: base.Name}, conflicts[base.OnConflict]
	switch info := s.Info.(type) {
	case *ast.CreateTableInfo:
		refuseIf(info.Options != nil, info, "CREATE TABLE with options")
		t := &plan.CreateTable{Name: name, Temporary: base.Temporary, OnConflict: conflict}
		if info.Query == nil {
			b.defineTable(t, info)
			return t
		}
		query := b.query(info.Query.Node, &environ{}).named(info, name, info.QueryAliases)
		t.From, t.Fields = query.node, query.fields()
		for i := range t.Fields {
			t.Fields[i].NotNull = false
		}
		return t
	case *ast.CreateViewInfo:
		refuseIf(info.Options != nil || info.Secure || info.Recursive, info, "a SECURE or RECURSIVE view, or one with options,")
		if b.script.hasParams(s) {
			fail(info, errs.Invalid, "a view cannot have parameters")
		}
		if base.Schema != "" {
			b.Catalog = viewCatalog{b.Catalog, name}
		}
		if old, _ := b.Catalog.Lookup(b.ctx, name); old != nil && conflict == plan.Replace && old.Source == nil &&
			(old.Name.Catalog == "temp") == base.Temporary {
			b.views = map[plan.Name]*shared{old.Name: {}} // as if being bound, so that a cycle is caught now
		}
		fields := b.query(info.Query.Node, &environ{}).named(info, name, info.Aliases).fields()
		text := b.viewText(s)
		if len(info.Aliases) == 0 {
			text = namedByQuery + text
		}
		return &plan.CreateView{Name: name, Temporary: base.Temporary, OnConflict: conflict, SQL: text, Fields: fields}
	case *ast.CreateIndexInfo:
		return b.createIndex(info)
	case *ast.CreateSchemaInfo:
		refuseIf(info.Options != nil || base.Temporary, info, "a temporary schema, or one with options,")
		return &plan.CreateSchema{Name: plan.Name{Catalog: base.Catalog, Schema: base.Name}, OnConflict: conflict}
	}
	panic(unsupported(s.Info, nodeName(s.Info, "Info")))
}

// namedByQuery starts the text of a view that was given no list of names. Its columns are whatever its query has when
// it is read. Names kept from its creation could land on other columns, once those behind a * have changed.
const namedByQuery = "/* The query names the columns. */ "

// viewText returns the query of CREATE VIEW as it was written: all that follows the first AS.
func (b *binder) viewText(s *ast.CreateStatement) string {
	text := b.script.text[s.Pos():s.End()]
	tokens, err := lexer.Tokenize(text)
	check(s, err)
	tokens = tokens[slices.IndexFunc(tokens, func(t token.Token) bool { return is(t, "as") })+1:]
	end := len(text)
	if i := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Kind == token.Terminator }); i >= 0 {
		end = tokens[i].Span.Start
	}
	return strings.Clone(strings.TrimSpace(text[tokens[0].Span.Start:end]))
}

// defineColumn adds a column, and returns those of its constraints that belong to the table.
func (b *binder) defineColumn(t *plan.CreateTable, def *ast.ColumnDef) (rest []ast.Constraint) {
	refuseIf(def.Generated != "", def, "a generated column")
	refuseIf(def.Collation != "", def, "COLLATE")
	refuseIf(def.Compression != "", def, "USING COMPRESSION")
	field, initial := column.Field{Name: def.Names[0], Type: b.typeOf(def.Type, 0)}, ""
	for _, c := range def.Constraints {
		switch c := c.(type) {
		case *ast.NotNullConstraint:
			field.NotNull = field.NotNull || !c.Null
		case *ast.DefaultConstraint:
			initial = b.storable(c.Expr, "DEFAULT", noInput, field.Type)
		case *ast.UniqueConstraint:
			key := *c
			key.Columns = def.Names
			rest = append(rest, &key)
		default:
			rest = append(rest, c)
		}
	}
	t.Fields, t.Defaults = append(t.Fields, field), append(t.Defaults, initial)
	return rest
}

// storable checks an expression for the catalog, and returns its text.
func (b *binder) storable(e ast.Expr, clause string, input *relation, t *column.Type) string {
	params := b.paramTypes
	b.paramTypes = nil
	value := b.cast(e, b.frame(&environ{}, input, clause).bind(e).Expr, t, false)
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
		seen[fold(def.Names[0])], constraints = true, append(constraints, b.defineColumn(t, def)...)
	}
	shape := &plan.Values{}
	for _, f := range t.Fields {
		shape.Cols = append(shape.Cols, b.ids.New(f.Name, f.Type))
	}
	columns, hasPrimary := relationOf(shape).named(info, t.Name, nil), false
	for _, c := range append(constraints, info.Constraints...) {
		switch c := c.(type) {
		case *ast.CheckConstraint:
			t.Constraints = append(t.Constraints, "CHECK ("+b.storable(c.Expr, "CHECK", columns, boolType)+")")
		case *ast.UniqueConstraint:
			kind, names := "UNIQUE", []string(nil)
			if c.IsPrimaryKey {
				if hasPrimary {
					fail(c, errs.Invalid, "a table has only one PRIMARY KEY")
				}
				kind, hasPrimary = "PRIMARY KEY", true
			}
			for _, name := range c.Columns {
				field := &t.Fields[columns.need(c, name, "the table")]
				if slices.Contains(names, quote(field.Name)) {
					fail(c, errs.Invalid, "column %q appears twice in the key", name)
				}
				field.NotNull, names = field.NotNull || c.IsPrimaryKey, append(names, quote(field.Name))
			}
			t.Constraints = append(t.Constraints, kind+" ("+strings.Join(names, ", ")+")")
		default:
			panic(unsupported(c, nodeName(c, "Constraint")))
		}
	}
}

func (b *binder) drop(s *ast.DropStatement) plan.Statement {
	if s.DropType == ast.DropIndex {
		return b.dropIndex(s)
	}
	object, ok := map[ast.DropType]plan.Object{ast.DropTable: plan.Table, ast.DropView: plan.View, ast.DropSchema: plan.Schema}[s.DropType]
	refuseIf(!ok, s, "DROP "+strings.ReplaceAll(string(s.DropType), "_", " "))
	all := &plan.Sequence{}
	for _, n := range s.Names {
		refuseIf(n.Qualification != nil || object == plan.Schema && n.Catalog != "" && n.Schema != "", s, "a nested schema")
		name := plan.Name{Catalog: n.Catalog, Schema: n.Schema, Table: n.Name}
		if object == plan.Schema {
			name = plan.Name{Catalog: n.Catalog + n.Schema, Schema: n.Name}
		}
		all.Steps = append(all.Steps, &plan.Drop{Object: object, Name: name, IfExists: s.IfExists, Cascade: s.Cascade})
	}
	return all
}
