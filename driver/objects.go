package driver

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

func (c *connection) GetObjects(ctx context.Context, depth adbc.ObjectDepth, catalog, dbSchema, table, columnName *string, tableTypes []string) (array.RecordReader, error) {
	return c.answer(adbc.GetObjectsSchema, func(s *engine.Session) ([]row, error) {
		if depth < adbc.ObjectDepthAll || depth > adbc.ObjectDepthTables {
			return nil, errs.New(errs.Invalid, "unknown depth %d", depth)
		}
		objects, err := s.Objects(ctx, nil)
		tableMatches, columnMatches := like(table), like(columnName)
		return nest(objects, catalog, dbSchema, depth, "db_schema_tables", func(o engine.Object) []row {
			kind := "table"
			if o.View {
				kind = "view"
			}
			wanted := func(t string) bool {
				return strings.EqualFold(t, kind) || !o.View && strings.EqualFold(t, "base table")
			}
			if !tableMatches(o.Name.Table) || len(tableTypes) > 0 && !slices.ContainsFunc(tableTypes, wanted) {
				return nil
			}
			out := row{"table_name": o.Name.Table, "table_type": kind}
			if depth == adbc.ObjectDepthAll {
				out["table_columns"], out["table_constraints"] = columnRows(o, columnMatches), constraintRows(o)
			}
			return []row{out}
		}), err
	})
}

// jdbcTypes holds the codes of java.sql.Types. Any other type is OTHER.
var jdbcTypes = map[column.Kind]int{
	column.Null: 0, column.Bool: 16, column.Int8: -6, column.Int16: 5, column.Int32: 4, column.Int64: -5, column.Int128: 3,
	column.Uint8: 5, column.Uint16: 4, column.Uint32: -5, column.Uint64: 3, column.Float32: 7, column.Float64: 8,
	column.Decimal: 3, column.String: 12, column.Categorical: 12, column.Enum: 12, column.Blob: -3, column.Date: 91, column.Time: 92,
	column.Timestamp: 93, column.List: 2003, column.Array: 2003, column.Struct: 2002,
}

func columnRows(o engine.Object, matches func(string) bool) []row {
	rows := []row{}
	for i, f := range o.Fields {
		if !matches(f.Name) {
			continue
		}
		r := row{
			"column_name": f.Name, "ordinal_position": i + 1, "xdbc_type_name": f.Type.String(),
			"xdbc_data_type": 1111, "xdbc_nullable": 1, "xdbc_is_nullable": "YES",
		}
		if code, ok := jdbcTypes[f.Type.Kind]; ok {
			r["xdbc_data_type"] = code
		}
		if f.NotNull {
			r["xdbc_nullable"], r["xdbc_is_nullable"] = 0, "NO"
		}
		if f.Type.Kind == column.Decimal {
			r["xdbc_column_size"], r["xdbc_decimal_digits"], r["xdbc_num_prec_radix"] = f.Type.Precision, f.Type.Scale, 10
		}
		if o.Defaults != nil && o.Defaults[i] != "" {
			r["xdbc_column_def"] = o.Defaults[i]
		}
		rows = append(rows, r)
	}
	return rows
}

var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()"]+`)

// constraintRows reads the binder's text of each: CHECK and a condition, or a kind of key and its columns.
func constraintRows(o engine.Object) []row {
	rows := []row{}
	for _, text := range o.Constraints {
		if strings.HasPrefix(text, "CREATE") {
			continue // an index
		}
		kind, key, _ := strings.Cut(text, "(")
		if strings.HasPrefix(text, "CHECK") {
			kind, key = "CHECK", ""
		}
		names := []string{}
		for _, name := range identifier.FindAllString(key, -1) {
			if name[0] == '"' {
				name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
			}
			names = append(names, name)
		}
		rows = append(rows, row{"constraint_type": strings.TrimSpace(kind), "constraint_column_names": names})
	}
	return rows
}
