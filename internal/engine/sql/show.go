package sql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// listing makes a relation of constant rows. A column is text, unless sample has a value of its type.
func (b *binder) listing(names string, sample []expr.Expr, rows [][]expr.Expr) *relation {
	values := &plan.Values{Rows: rows}
	for i, name := range strings.Fields(names) {
		t := textType
		if i < len(sample) && sample[i] != nil {
			t = sample[i].Type()
		}
		values.Cols = append(values.Cols, b.ids.New(name, t))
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

func (r *Relation) fields() []column.Field {
	if r.Source != nil {
		return r.Source.Fields()
	}
	return r.Fields
}

func (r *Relation) defaultOf(i int) string {
	if r == nil || i >= len(r.Defaults) {
		return ""
	}
	return r.Defaults[i]
}

func (b *binder) sortedNames() []plan.Name {
	return slices.SortedFunc(slices.Values(b.Catalog.Names()), func(x, y plan.Name) int {
		return cmp.Or(cmp.Compare(x.Catalog, y.Catalog), cmp.Compare(x.Schema, y.Schema), cmp.Compare(x.Table, y.Table))
	})
}

func (b *binder) relations(at ast.Node) (all []*Relation) {
	for _, name := range b.sortedNames() {
		r, err := b.Catalog.Lookup(b.ctx, name)
		if check(at, err); r != nil {
			all = append(all, r)
		}
	}
	return all
}

func (b *binder) show(t *ast.ShowRef, env *environ) *relation {
	var rows [][]expr.Expr
	switch {
	case t.ShowType == ast.ShowTypeShowFrom || t.TableName == `"tables"` && t.ShowType == ast.ShowTypeShowSpecial:
		return b.showTables(t)
	case t.TableName == "__show_tables_expanded" && t.ShowType == ast.ShowTypeShowSpecial:
		list := plan.Null(column.ListOf(textType))
		for _, r := range b.relations(t) {
			var names, types []operand
			for _, f := range r.fields() {
				names, types = append(names, plain(text(f.Name))), append(types, plain(text(f.Type.String())))
			}
			rows = append(rows, []expr.Expr{
				text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table),
				b.cast(t, b.call(t, "list_value", names...), list.Type(), false),
				b.cast(t, b.call(t, "list_value", types...), list.Type(), false),
				&expr.Const{Value: column.BoolScalar(r.Name.Catalog == "temp")},
			})
		}
		return b.listing("database schema name column_names column_types temporary", []expr.Expr{3: list, list, plan.True}, rows)
	case t.TableName == `"databases"` && t.ShowType == ast.ShowTypeShowSpecial:
		return b.listing("database_name", nil, [][]expr.Expr{{text(b.Catalog.Current().Catalog)}})
	case t.ShowType == ast.ShowTypeShowSpecial:
		panic(unsupported(t, "SHOW "+strings.ToUpper(strings.Trim(t.TableName, `"`))))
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
	return b.listing("column_name column_type null key default extra", nil, rows)
}

// keyKinds gives PRI or UNI for the position of each column in a key of a table, which may be nil.
func (b *binder) keyKinds(table *Relation) map[int]string {
	kinds := map[int]string{}
	for _, c := range b.constraintsOf(table) {
		if c.key == nil || c.index != "" {
			continue
		}
		for _, i := range b.places(nil, table, c.key) {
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
	current, same := b.Catalog.Current(), strings.EqualFold
	var names []string
	for _, n := range b.Catalog.Names() {
		switch {
		case t.SchemaName == "" && (n.Catalog == "temp" || same(n.Schema, current.Schema)),
			same(t.SchemaName, n.Schema) && same(cmp.Or(t.CatalogName, current.Catalog), n.Catalog),
			t.CatalogName == "" && same(t.SchemaName, n.Catalog):
			names = append(names, n.Table)
		}
	}
	var rows [][]expr.Expr
	for _, name := range slices.Sorted(slices.Values(names)) {
		rows = append(rows, []expr.Expr{text(name)})
	}
	return b.listing("name", nil, rows)
}

func integer(n int) expr.Expr { return &expr.Const{Value: column.Scalar(intType, int32(n))} }

// digits describes a signed number's type as information_schema does.
func digits(t *column.Type) (precision, radix, scale expr.Expr) {
	bits := map[column.Kind]int{
		column.Int8: 8, column.Int16: 16, column.Int32: 32, column.Int64: 64, column.Int128: 128, column.Float32: 24, column.Float64: 53,
	}
	switch {
	case t.Kind == column.Decimal:
		return integer(int(t.Precision)), integer(10), integer(int(t.Scale))
	case bits[t.Kind] > 0:
		return integer(bits[t.Kind]), integer(2), integer(0)
	}
	return plan.Null(intType), plan.Null(intType), plan.Null(intType)
}

func (b *binder) informationSchema(at ast.Node, name plan.Name) *relation {
	var rows [][]expr.Expr
	row := func(r *Relation, more ...expr.Expr) {
		rows = append(rows, append([]expr.Expr{text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table)}, more...))
	}
	const table = "table_catalog table_schema table_name "
	switch fold(name.Table) {
	case "tables":
		for _, r := range b.relations(at) {
			switch {
			case r.Source == nil:
				row(r, text("VIEW"))
			case r.Name.Catalog == "temp":
				row(r, text("LOCAL TEMPORARY"))
			default:
				row(r, text("BASE TABLE"))
			}
		}
		return b.listing(table+"table_type", nil, rows)
	case "columns":
		none := plan.Null(intType)
		for _, r := range b.relations(at) {
			for i, f := range r.fields() {
				precision, radix, scale := digits(f.Type)
				row(r, text(f.Name), integer(i+1), textOrNull(r.defaultOf(i)), nullable(f), text(f.Type.String()),
					none, none, precision, radix, scale)
			}
		}
		return b.listing(table+"column_name ordinal_position column_default is_nullable data_type character_maximum_length "+
			"character_octet_length numeric_precision numeric_precision_radix numeric_scale", []expr.Expr{4: none, 8: none, none, none, none, none}, rows)
	}
	panic(errs.At(position(at), errs.NotFound, "information_schema has only the tables named tables and columns"))
}
