package sql

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (b *binder) informationSchema(at ast.Node, name plan.Name) *relation {
	switch fold(name.Table) {
	case "tables":
		return b.listTables(at)
	case "columns":
		return b.listColumns(at)
	case "views":
		return b.listViews(at)
	case "check_constraints":
		return b.listChecks(at)
	case "index_columns":
		return b.listIndexColumns(at)
	}
	panic(errs.At(position(at), errs.NotFound,
		"information_schema has only the tables named tables, columns, views, check_constraints and index_columns"))
}

func (b *binder) listTables(at ast.Node) *relation {
	var rows [][]expr.Expr
	for _, r := range b.relations(at) {
		kind := "BASE TABLE"
		if r.Source == nil {
			kind = "VIEW"
		} else if r.Name.Catalog == "temp" {
			kind = "LOCAL TEMPORARY"
		}
		rows = append(rows, []expr.Expr{text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table), text(kind)})
	}
	for _, t := range b.attachedTables(at, "", "") {
		kind := "BASE TABLE"
		if t.View {
			kind = "VIEW"
		}
		rows = append(rows, []expr.Expr{text(t.Name.Catalog), text(t.Name.Schema), text(t.Name.Table), text(kind)})
	}
	return b.listing([]string{"table_catalog", "table_schema", "table_name", "table_type"}, nil, rows)
}

func (b *binder) listColumns(at ast.Node) *relation {
	var rows [][]expr.Expr
	noLength := plan.Null(intType)
	for _, r := range append(b.relations(at), b.attachedRelations(at)...) {
		for i, f := range r.fields() {
			precision, radix, scale := numericPrecision(f.Type)
			rows = append(rows, []expr.Expr{
				text(r.Name.Catalog), text(r.Name.Schema), text(r.Name.Table), text(f.Name), integer(i + 1),
				textOrNull(r.defaultOf(i)), nullable(f), text(f.Type.String()), noLength, noLength,
				precision, radix, scale,
			})
		}
	}
	names := []string{
		"table_catalog", "table_schema", "table_name", "column_name", "ordinal_position",
		"column_default", "is_nullable", "data_type", "character_maximum_length", "character_octet_length",
		"numeric_precision", "numeric_precision_radix", "numeric_scale",
	}
	types := map[string]*column.Type{
		"ordinal_position": intType, "character_maximum_length": intType, "character_octet_length": intType,
		"numeric_precision": intType, "numeric_precision_radix": intType, "numeric_scale": intType,
	}
	return b.listing(names, types, rows)
}

// precisionBits is the precision of the signed binary numbers.
var precisionBits = map[column.Kind]int{
	column.Int8: 8, column.Int16: 16, column.Int32: 32, column.Int64: 64, column.Int128: 128,
	column.Float32: floatMantissaBits, column.Float64: doubleMantissaBits,
}

// numericPrecision describes a signed number's type as information_schema does. Other types get nulls.
func numericPrecision(t *column.Type) (precision, radix, scale expr.Expr) {
	switch {
	case t.Kind == column.Decimal:
		return integer(int(t.Precision)), integer(10), integer(int(t.Scale))
	case precisionBits[t.Kind] > 0:
		return integer(precisionBits[t.Kind]), integer(2), integer(0)
	}
	return plan.Null(intType), plan.Null(intType), plan.Null(intType)
}
