package sqldb

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// valueAt returns row i as a Go value. It copies text and bytes, since they may lie in a table's own buffers.
func valueAt(arr arrow.Array, i int) (any, error) {
	if arr.DataType().ID() == arrow.NULL || arr.IsNull(i) {
		return nil, nil
	}
	switch a := arr.(type) {
	case *extensions.UUIDArray:
		return a.Value(i).String(), nil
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
	case *array.Decimal32:
		return decimalText(strconv.Itoa(int(a.Value(i))), int(a.DataType().(*arrow.Decimal32Type).Scale)), nil
	case *array.Decimal64:
		return decimalText(strconv.FormatInt(int64(a.Value(i)), 10), int(a.DataType().(*arrow.Decimal64Type).Scale)), nil
	case *array.Float16:
		return column.HalfToFloat(a.Value(i).Uint16()), nil
	case *array.Date64:
		return a.Value(i).ToTime(), nil
	case *array.Decimal256:
		return decimalText(a.Value(i).BigInt().String(), int(a.DataType().(*arrow.Decimal256Type).Scale)), nil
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
		return durationAt(a, i)
	case *array.MonthDayNanoInterval:
		return a.Value(i), nil
	case array.ListLike:
		return listAt(a, i)
	case *array.Struct:
		return structAt(a, i)
	}
	return nil, unsupported("a column of type %s cannot be scanned", arr.DataType())
}

func durationAt(a *array.Duration, i int) (any, error) {
	ticks := time.Duration(a.Value(i))
	unit := a.DataType().(*arrow.DurationType).Unit.Multiplier()
	if ticks > math.MaxInt64/unit || ticks < math.MinInt64/unit {
		return nil, invalid("the duration %s does not fit a time.Duration", a.ValueStr(i))
	}
	return ticks * unit, nil
}

func listAt(a array.ListLike, i int) (any, error) {
	start, end := a.ValueOffsets(i)
	items := make([]any, end-start)
	for k := range items {
		item, err := valueAt(a.ListValues(), int(start)+k)
		if err != nil {
			return nil, err
		}
		items[k] = item
	}
	return items, nil
}

// structAt names a field that has no name by its position, from 1.
func structAt(a *array.Struct, i int) (any, error) {
	dt := a.DataType().(*arrow.StructType)
	fields := make(map[string]any, a.NumField())
	for k := range a.NumField() {
		value, err := valueAt(a.Field(k), i)
		if err != nil {
			return nil, err
		}
		name := cmp.Or(dt.Field(k).Name, strconv.Itoa(k+1))
		fields[name] = value
	}
	return fields, nil
}

// decimalText puts the point into an integer's digits.
func decimalText(n string, scale int) string {
	if scale == 0 {
		return n
	}
	digits := strings.TrimPrefix(n, "-")
	sign := n[:len(n)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return sign + digits[:point] + "." + digits[point:]
}
