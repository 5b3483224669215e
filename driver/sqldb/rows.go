package sqldb

import (
	"cmp"
	sqldriver "database/sql/driver"
	"io"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// rows reads a stream of records one row at a time.
type rows struct {
	stream array.RecordReader
	rec    arrow.RecordBatch
	row    int // the next of rec

	sliceTypes []reflect.Type // the sliceTypeOf each column, from the first record on
}

var _ interface {
	sqldriver.RowsColumnTypeDatabaseTypeName
	sqldriver.RowsColumnTypeNullable
	sqldriver.RowsColumnTypePrecisionScale
	sqldriver.RowsColumnTypeScanType
} = (*rows)(nil)

func (r *rows) Columns() []string {
	names := make([]string, r.stream.Schema().NumFields())
	for i := range names {
		names[i] = r.stream.Schema().Field(i).Name
	}
	return names
}

func (r *rows) Close() error {
	r.stream.Release()
	return nil
}

func (r *rows) Next(dest []sqldriver.Value) (err error) {
	for r.rec == nil || r.row == int(r.rec.NumRows()) {
		if !r.stream.Next() {
			return cmp.Or(r.stream.Err(), io.EOF)
		}
		r.rec = r.stream.RecordBatch()
		r.row = 0
	}
	for i := len(r.sliceTypes); i < len(dest); i++ {
		r.sliceTypes = append(r.sliceTypes, sliceTypeOf(r.columnType(i)))
	}
	for i := range dest {
		dest[i], err = valueAt(r.rec.Column(i), r.row)
		if err != nil {
			return err
		}
		if r.sliceTypes[i] == nil {
			continue
		}
		if list, ok := typedList(dest[i], r.sliceTypes[i]); ok {
			dest[i] = list.Interface()
		}
	}
	r.row++
	return nil
}

func (r *rows) columnType(i int) *column.Type {
	t, err := column.TypeFromArrow(r.stream.Schema().Field(i))
	if err != nil {
		return column.Of(column.Null)
	}
	if wide := t.WideDecimal(); wide != nil { // It scans as any decimal does.
		return column.DecimalOf(wide.Precision, wide.Scale)
	}
	return t
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	if t := r.columnType(i); t.Kind != column.Decimal {
		return t.String()
	}
	return "DECIMAL"
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	return r.stream.Schema().Field(i).Nullable, true
}

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	t := r.columnType(i)
	return int64(t.Precision), int64(t.Scale), t.Kind == column.Decimal
}

// scanTypes holds, for each kind of column, a value of the type that valueAt gives.
var scanTypes = map[column.Kind]any{
	column.Bool:        false,
	column.Int8:        int64(0),
	column.Int16:       int64(0),
	column.Int32:       int64(0),
	column.Int64:       int64(0),
	column.Uint8:       int64(0),
	column.Uint16:      int64(0),
	column.Uint32:      int64(0),
	column.Uint64:      uint64(0),
	column.Float32:     float32(0),
	column.Float64:     0.0,
	column.Int128:      "",
	column.Decimal:     "",
	column.String:      "",
	column.Categorical: "",
	column.Blob:        []byte{},
	column.Date:        time.Time{},
	column.Time:        time.Time{},
	column.Timestamp:   time.Time{},
	column.Duration:    time.Duration(0),
	column.Interval:    arrow.MonthDayNanoInterval{},
	column.List:        []any{},
	column.Array:       []any{},
	column.Map:         []any{},
	column.Struct:      map[string]any{},
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	t := r.columnType(i)
	if sliceTypeOf(t) != nil { // A list that holds a NULL comes as []any, so no one slice takes every row.
		return reflect.TypeFor[any]()
	}
	return scanTypeOf(t)
}

func scanTypeOf(t *column.Type) reflect.Type {
	if t.IsUUID() || t.WideDecimal() != nil || t.Kind == column.Enum {
		return reflect.TypeFor[string]()
	}
	if example, ok := scanTypes[t.Kind]; ok {
		return reflect.TypeOf(example)
	}
	return reflect.TypeFor[any]()
}
