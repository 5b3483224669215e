package driver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// row is a row, or a struct, of one of ADBC's fixed schemas. A union is a code and a value.
type row = map[string]any

// answer returns what f gives as one record. These are small and deeply nested, so JSON is the plainest way.
func (c *connection) answer(schema *arrow.Schema, f func(*engine.Session) ([]row, error)) (stream array.RecordReader, err error) {
	err = c.do(func(s *engine.Session) error {
		rows, err := f(s)
		if err != nil {
			return err
		}
		text, err := json.Marshal(append([]row{}, rows...))
		if err != nil {
			return err
		}
		rec, _, err := array.RecordFromJSON(memory.NewGoAllocator(), schema, bytes.NewReader(text))
		if err == nil {
			// The record's first reference is never released, so that it outlives the reader as results do.
			stream, err = array.NewRecordReader(schema, []arrow.RecordBatch{rec})
		}
		return err
	})
	return stream, err
}

var info = map[adbc.InfoCode][]any{
	adbc.InfoVendorName:         {adbc.InfoValueStringType, "ursus"},
	adbc.InfoVendorVersion:      {adbc.InfoValueStringType, version.Number},
	adbc.InfoVendorArrowVersion: {adbc.InfoValueStringType, "v" + arrow.PkgVersion},
	adbc.InfoVendorSql:          {adbc.InfoValueBooleanType, true},
	adbc.InfoVendorSubstrait:    {adbc.InfoValueBooleanType, false},
	adbc.InfoDriverName:         {adbc.InfoValueStringType, "ursusbridge"},
	adbc.InfoDriverVersion:      {adbc.InfoValueStringType, version.Number},
	adbc.InfoDriverArrowVersion: {adbc.InfoValueStringType, "v" + arrow.PkgVersion},
	adbc.InfoDriverADBCVersion:  {adbc.InfoValueInt64Type, adbc.AdbcVersion1_1_0},
}

func (c *connection) GetInfo(_ context.Context, codes []adbc.InfoCode) (array.RecordReader, error) {
	return c.answer(adbc.GetInfoSchema, func(*engine.Session) (rows []row, _ error) {
		if len(codes) == 0 {
			codes = slices.Sorted(maps.Keys(info))
		}
		for _, code := range codes {
			if value, known := info[code]; known {
				rows = append(rows, row{"info_name": code, "info_value": value})
			}
		}
		return rows, nil
	})
}

func (c *connection) GetTableTypes(context.Context) (array.RecordReader, error) {
	return c.answer(adbc.TableTypesSchema, func(*engine.Session) ([]row, error) {
		return []row{{"table_type": "table"}, {"table_type": "view"}}, nil
	})
}

func (c *connection) GetTableSchema(ctx context.Context, catalog, dbSchema *string, table string) (schema *arrow.Schema, err error) {
	err = c.do(func(s *engine.Session) (err error) {
		name := plan.Name{Catalog: *cmp.Or(catalog, new(string)), Schema: *cmp.Or(dbSchema, new(string)), Table: table}
		schema, err = s.TableSchema(ctx, name)
		return err
	})
	return schema, err
}

// like compiles a search pattern. Nil matches everything; names match whatever their case.
func like(pattern *string) func(string) bool {
	if pattern == nil {
		return func(string) bool { return true }
	}
	compiled, err := kernel.NewLike(*pattern, '\\', true)
	return func(name string) bool {
		return strings.EqualFold(name, *pattern) || err == nil && compiled.Matches([]byte(name))
	}
}

// nest groups the rows that each object gives by catalog and schema, down to a depth. A list that is asked
// for and has nothing in it is empty, never null.
func nest(objects []engine.Object, catalog, schema *string, depth adbc.ObjectDepth, list string, rowsOf func(engine.Object) []row) (catalogs []row) {
	add := func(parent row, key string, rows ...row) { parent[key] = append(parent[key].([]row), rows...) }
	var inCatalog, inSchema row
	catalogMatches, schemaMatches := like(catalog), like(schema)
	for _, o := range objects {
		if !catalogMatches(o.Name.Catalog) {
			continue
		}
		if inCatalog["catalog_name"] != o.Name.Catalog {
			inCatalog = row{"catalog_name": o.Name.Catalog}
			if catalogs = append(catalogs, inCatalog); depth != adbc.ObjectDepthCatalogs {
				inCatalog["catalog_db_schemas"] = []row{}
			}
		}
		switch {
		case depth == adbc.ObjectDepthCatalogs || !schemaMatches(o.Name.Schema):
		case o.Name.Table == "":
			inSchema = row{"db_schema_name": o.Name.Schema}
			if add(inCatalog, "catalog_db_schemas", inSchema); depth != adbc.ObjectDepthDBSchemas {
				inSchema[list] = []row{}
			}
		case depth != adbc.ObjectDepthDBSchemas:
			add(inSchema, list, rowsOf(o)...)
		}
	}
	return catalogs
}

// GetStatistics gives row counts. Unless approximate is set it gives null counts too, for which it reads the tables.
func (c *connection) GetStatistics(ctx context.Context, catalog, dbSchema, table *string, approximate bool) (array.RecordReader, error) {
	return c.answer(adbc.GetStatisticsSchema, func(s *engine.Session) ([]row, error) {
		catalogMatches, schemaMatches, tableMatches := like(catalog), like(dbSchema), like(table)
		objects, err := s.Objects(ctx, func(n plan.Name) bool {
			return !approximate && catalogMatches(n.Catalog) && schemaMatches(n.Schema) && tableMatches(n.Table)
		})
		return nest(objects, catalog, dbSchema, adbc.ObjectDepthAll, "db_schema_statistics", func(o engine.Object) (rows []row) {
			add := func(column any, key int, value int64) {
				rows = append(rows, row{
					"table_name": o.Name.Table, "column_name": column, "statistic_key": key,
					"statistic_value": []any{0, value}, "statistic_is_approximate": false,
				})
			}
			if o.Rows >= 0 && tableMatches(o.Name.Table) {
				add(nil, adbc.StatisticRowCountKey, o.Rows)
			}
			for i, nulls := range o.Nulls {
				add(o.Fields[i].Name, adbc.StatisticNullCountKey, nulls)
			}
			return rows
		}), err
	})
}

// GetStatisticNames is empty, since only standard statistics are given.
func (c *connection) GetStatisticNames(context.Context) (array.RecordReader, error) {
	return c.answer(adbc.GetStatisticNamesSchema, func(*engine.Session) ([]row, error) { return nil, nil })
}
