package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// row is a row, or a struct, of one of ADBC's fixed schemas. A union is a slice of a type code and a value.
type row = map[string]any

// answer returns the rows that list gives as one record. ADBC's metadata is small and deeply nested, so it goes
// through JSON, which is plainer than Arrow's builders.
func (c *connection) answer(
	schema *arrow.Schema, list func(*engine.Session) ([]row, error),
) (stream array.RecordReader, err error) {
	err = c.do(func(s *engine.Session) error {
		rows, err := list(s)
		if err != nil {
			return err
		}
		stream, err = streamOfRows(schema, rows)
		return err
	})
	return stream, err
}

func streamOfRows(schema *arrow.Schema, rows []row) (array.RecordReader, error) {
	if rows == nil {
		rows = []row{} // JSON would have null for nil
	}
	text, err := json.Marshal(rows)
	if err != nil {
		return nil, err
	}
	rec, _, err := array.RecordFromJSON(memory.NewGoAllocator(), schema, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	// The record's first reference is never released, so that it outlives the reader as results do.
	return array.NewRecordReader(schema, []arrow.RecordBatch{rec})
}

// driverInfo holds the answers of GetInfo, each as a union.
var driverInfo = map[adbc.InfoCode][]any{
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
			codes = slices.Sorted(maps.Keys(driverInfo))
		}
		for _, code := range codes {
			if value, known := driverInfo[code]; known {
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

func (c *connection) GetTableSchema(
	ctx context.Context, catalog, dbSchema *string, table string,
) (schema *arrow.Schema, err error) {
	err = c.do(func(s *engine.Session) (err error) {
		name := plan.Name{Catalog: orEmpty(catalog), Schema: orEmpty(dbSchema), Table: table}
		schema, err = s.TableSchema(ctx, name)
		return err
	})
	return schema, err
}
