package sqldb

import (
	"cmp"
	"context"
	sqldriver "database/sql/driver"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

type rows struct {
	ctx    context.Context
	stream array.RecordReader
	rec    arrow.RecordBatch
	at     int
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
	for r.rec == nil || r.at == int(r.rec.NumRows()) {
		if !r.stream.Next() {
			return cmp.Or(cause(r.ctx, r.stream.Err()), io.EOF)
		}
		r.rec, r.at = r.stream.RecordBatch(), 0
	}
	for i := range dest {
		if dest[i], err = valueAt(r.rec.Column(i), r.at); err != nil {
			return err
		}
	}
	r.at++
	return nil
}

// valueAt copies text and bytes, since they lie in a table's own buffers.
func valueAt(arr arrow.Array, i int) (any, error) {
	if arr.DataType().ID() == arrow.NULL || arr.IsNull(i) {
		return nil, nil
	}
	switch a := arr.(type) {
	case array.ExtensionArray:
		return valueAt(a.Storage(), i)
	case *array.Dictionary:
		return valueAt(a.Dictionary(), a.GetValueIndex(i))
	case interface{ Value(int) string }:
		return strings.Clone(a.Value(i)), nil
	case interface{ Value(int) []byte }:
		return append([]byte{}, a.Value(i)...), nil
	case *array.Boolean:
		return a.Value(i), nil
	case *array.Int8:
		return int64(a.Value(i)), nil
	case *array.Int16:
		return int64(a.Value(i)), nil
	case *array.Int32:
		return int64(a.Value(i)), nil
	case *array.Int64:
		return a.Value(i), nil
	case *array.Uint8:
		return int64(a.Value(i)), nil
	case *array.Uint16:
		return int64(a.Value(i)), nil
	case *array.Uint32:
		return int64(a.Value(i)), nil
	case *array.Uint64:
		return a.Value(i), nil
	case *array.Float32:
		return a.Value(i), nil
	case *array.Float64:
		return a.Value(i), nil
	case *array.Decimal128:
		return decimalText(a.Value(i).BigInt().String(), int(a.DataType().(*arrow.Decimal128Type).Scale)), nil
	case *array.Date32:
		return a.Value(i).ToTime(), nil
	case *array.Time32:
		return a.Value(i).ToTime(a.DataType().(*arrow.Time32Type).Unit), nil
	case *array.Time64:
		return a.Value(i).ToTime(a.DataType().(*arrow.Time64Type).Unit), nil
	case *array.Timestamp:
		dt := a.DataType().(*arrow.TimestampType)
		zone, err := chrono.Zone(dt.TimeZone)
		return a.Value(i).ToTime(dt.Unit).In(cmp.Or(zone, time.UTC)), err
	case *array.Duration:
		ticks, unit := time.Duration(a.Value(i)), a.DataType().(*arrow.DurationType).Unit.Multiplier()
		if ticks > math.MaxInt64/unit || ticks < math.MinInt64/unit {
			return nil, invalid("the duration %s does not fit a time.Duration", a.ValueStr(i))
		}
		return ticks * unit, nil
	case *array.MonthDayNanoInterval:
		return a.Value(i), nil
	}
	return nestedAt(arr, i)
}

func nestedAt(arr arrow.Array, i int) (_ any, err error) {
	switch a := arr.(type) {
	case array.ListLike:
		lo, hi := a.ValueOffsets(i)
		items := make([]any, hi-lo)
		for k := 0; k < len(items) && err == nil; k++ {
			items[k], err = valueAt(a.ListValues(), int(lo)+k)
		}
		return items, err
	case *array.Struct:
		fields := make(map[string]any, a.NumField())
		for k := 0; k < a.NumField() && err == nil; k++ {
			name := cmp.Or(a.DataType().(*arrow.StructType).Field(k).Name, strconv.Itoa(k+1))
			fields[name], err = valueAt(a.Field(k), i)
		}
		return fields, err
	}
	return nil, unsupported("a column of type %s cannot be scanned", arr.DataType())
}

// decimalText puts the point into an integer's digits.
func decimalText(n string, scale int) string {
	if scale == 0 {
		return n
	}
	digits := strings.TrimPrefix(n, "-")
	sign := n[:len(n)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

func (r *rows) columnType(i int) *column.Type {
	t, err := column.TypeFromArrow(r.stream.Schema().Field(i))
	if err != nil {
		return column.Of(column.Null)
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

var scanTypes = map[column.Kind]any{
	column.Bool: false, column.Int8: int64(0), column.Int16: int64(0), column.Int32: int64(0), column.Int64: int64(0),
	column.Uint8: int64(0), column.Uint16: int64(0), column.Uint32: int64(0), column.Uint64: uint64(0),
	column.Float32: float32(0), column.Float64: 0.0, column.Int128: "", column.Decimal: "", column.String: "",
	column.Categorical: "", column.Blob: []byte{}, column.Date: time.Time{}, column.Time: time.Time{},
	column.Timestamp: time.Time{}, column.Duration: time.Duration(0), column.Interval: arrow.MonthDayNanoInterval{},
	column.List: []any{}, column.Array: []any{}, column.Map: []any{}, column.Struct: map[string]any{},
}

func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	if example, ok := scanTypes[r.columnType(i).Kind]; ok {
		return reflect.TypeOf(example)
	}
	return reflect.TypeFor[any]()
}
