package footer

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// listElements is parquet_schema: a row for each node of the schema.
func listElements(t *table, path string, d *parquetprivate.Footer) {
	for i, e := range d.Schema {
		var length string
		if e.TypeLength != nil {
			length = strconv.FormatInt(*e.TypeLength, 10)
		}
		t.text("file_name", path)
		t.text("name", e.Name)
		t.word("type", e.Type)
		t.word("type_length", length)
		t.word("repetition_type", e.Repetition)
		t.number("num_children", e.Children)
		t.word("converted_type", e.ConvertedType)
		t.number("scale", e.Scale)
		t.number("precision", e.Precision)
		t.number("field_id", e.FieldID)
		t.word("logical_type", e.LogicalType)
		t.word("duckdb_type", sqlType(e.Field))
		t.number("column_id", new(int64(i)))
		t.endRow()
	}
}

// sqlType returns the name of the type that a field is read as, or "".
func sqlType(field *arrow.Field) string {
	if field == nil {
		return ""
	}
	t, err := column.TypeFromArrow(*field)
	if err != nil {
		return ""
	}
	return t.String()
}
