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
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

func (c *connection) GetObjects(
	ctx context.Context, depth adbc.ObjectDepth, catalog, dbSchema, table, columnName *string, tableTypes []string,
) (array.RecordReader, error) {
	return c.answer(adbc.GetObjectsSchema, func(s *engine.Session) ([]row, error) {
		if depth < adbc.ObjectDepthAll || depth > adbc.ObjectDepthTables {
			return nil, errs.New(errs.Invalid, "unknown depth %d", depth)
		}
		objects, err := s.Objects(ctx, nil)
		if err != nil {
			return nil, err
		}
		tree := objectTree{
			catalogMatches: like(catalog),
			schemaMatches:  like(dbSchema),
			depth:          depth,
			listName:       "db_schema_tables",
		}
		tableMatches := like(table)
		columnMatches := like(columnName)
		attached, err := s.AttachedObjects(ctx, func(n plan.Name) bool { return tree.expands(n, tableMatches) })
		if err != nil {
			return nil, err
		}
		return tree.rows(append(objects, attached...), func(o engine.Object) []row {
			if !tableMatches(o.Name.Table) || !hasTableType(o, tableTypes) {
				return nil
			}
			out := row{"table_name": o.Name.Table, "table_type": tableType(o)}
			if depth == adbc.ObjectDepthAll {
				out["table_columns"] = columnRows(o, columnMatches)
				out["table_constraints"] = constraintRows(o)
			}
			return []row{out}
		}), nil
	})
}

func tableType(o engine.Object) string {
	if o.View {
		return "view"
	}
	return "table"
}

// hasTableType reports whether an object is of one of the types. An empty list stands for all of them.
func hasTableType(o engine.Object, types []string) bool {
	return len(types) == 0 || slices.ContainsFunc(types, func(name string) bool {
		if strings.EqualFold(name, "base table") { // standard SQL's name for a table
			return !o.View
		}
		return strings.EqualFold(name, tableType(o))
	})
}

// The codes of java.sql.Types.
const (
	jdbcNull      = 0
	jdbcBoolean   = 16
	jdbcTinyInt   = -6
	jdbcSmallInt  = 5
	jdbcInteger   = 4
	jdbcBigInt    = -5
	jdbcDecimal   = 3
	jdbcReal      = 7
	jdbcDouble    = 8
	jdbcVarchar   = 12
	jdbcVarbinary = -3
	jdbcDate      = 91
	jdbcTime      = 92
	jdbcTimestamp = 93
	jdbcArray     = 2003
	jdbcStruct    = 2002
	jdbcOther     = 1111
)

// jdbcTypes gives an unsigned integer the next wider type. A type that is not listed is jdbcOther.
var jdbcTypes = map[column.Kind]int{
	column.Null:        jdbcNull,
	column.Bool:        jdbcBoolean,
	column.Int8:        jdbcTinyInt,
	column.Int16:       jdbcSmallInt,
	column.Int32:       jdbcInteger,
	column.Int64:       jdbcBigInt,
	column.Int128:      jdbcDecimal,
	column.Uint8:       jdbcSmallInt,
	column.Uint16:      jdbcInteger,
	column.Uint32:      jdbcBigInt,
	column.Uint64:      jdbcDecimal,
	column.Float32:     jdbcReal,
	column.Float64:     jdbcDouble,
	column.Decimal:     jdbcDecimal,
	column.String:      jdbcVarchar,
	column.Categorical: jdbcVarchar,
	column.Enum:        jdbcVarchar,
	column.Blob:        jdbcVarbinary,
	column.Date:        jdbcDate,
	column.Time:        jdbcTime,
	column.Timestamp:   jdbcTimestamp,
	column.List:        jdbcArray,
	column.Array:       jdbcArray,
	column.Struct:      jdbcStruct,
}

// The values of xdbc_nullable.
const (
	xdbcNoNulls  = 0
	xdbcNullable = 1
)

const decimalRadix = 10

func columnRows(o engine.Object, matches func(string) bool) []row {
	rows := []row{}
	for i, f := range o.Fields {
		if !matches(f.Name) {
			continue
		}
		r := row{
			"column_name":      f.Name,
			"ordinal_position": i + 1,
			"xdbc_type_name":   f.Type.String(),
			"xdbc_data_type":   jdbcOther,
			"xdbc_nullable":    xdbcNullable,
			"xdbc_is_nullable": "YES",
		}
		if code, ok := jdbcTypes[f.Type.Kind]; ok && !f.Type.IsUUID() {
			r["xdbc_data_type"] = code
		}
		if f.NotNull {
			r["xdbc_nullable"] = xdbcNoNulls
			r["xdbc_is_nullable"] = "NO"
		}
		if f.Type.Kind == column.Decimal {
			r["xdbc_column_size"] = f.Type.Precision
			r["xdbc_decimal_digits"] = f.Type.Scale
			r["xdbc_num_prec_radix"] = decimalRadix
		}
		if o.Defaults != nil && o.Defaults[i] != "" {
			r["xdbc_column_def"] = o.Defaults[i]
		}
		rows = append(rows, r)
	}
	return rows
}

// identifier matches a quoted or a bare name in a list of columns.
var identifier = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()"]+`)

// constraintRows lists a table's constraints. The catalog keeps each as SQL, such as CHECK (a > 0) or UNIQUE (a, b).
func constraintRows(o engine.Object) []row {
	rows := []row{}
	for _, text := range o.Constraints {
		if strings.HasPrefix(text, "CREATE") {
			continue // an index
		}
		kind, key, _ := strings.Cut(text, "(")
		if strings.HasPrefix(text, "CHECK") {
			kind = "CHECK"
			key = ""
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
