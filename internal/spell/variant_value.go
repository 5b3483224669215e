package spell

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// VariantAt returns row i of a VARIANT, with the variant null for NULL.
func VariantAt(v *column.Vector, i int) variant.Value {
	if v.IsNull(i) {
		return variant.NullValue
	}
	value, err := variant.New(v.VariantBytes(i))
	if err != nil {
		fail("invalid VARIANT: %w", err)
	}
	return value
}

// VariantScalar returns a primitive as one row of its SQL type. It returns nil for a null, an object or an array.
// arrow-go's own JSON and text are not used, because they move local times into the zone of the process.
func VariantScalar(value variant.Value) *column.Vector {
	switch x := value.Value().(type) {
	case bool:
		return column.BoolScalar(x)
	case int8:
		return column.Scalar(column.Of(column.Int64), int64(x))
	case int16:
		return column.Scalar(column.Of(column.Int64), int64(x))
	case int32:
		return column.Scalar(column.Of(column.Int64), int64(x))
	case int64:
		return column.Scalar(column.Of(column.Int64), x)
	case float32:
		return column.Scalar(column.Of(column.Float32), x)
	case float64:
		return column.Scalar(column.Of(column.Float64), x)
	case variant.DecimalValue[decimal.Decimal32]:
		return widestDecimal(int128.From(int64(x.Value.(decimal.Decimal32))), x.Scale)
	case variant.DecimalValue[decimal.Decimal64]:
		return widestDecimal(int128.From(int64(x.Value.(decimal.Decimal64))), x.Scale)
	case variant.DecimalValue[decimal.Decimal128]:
		unscaled := x.Value.(decimal.Decimal128)
		return widestDecimal(int128.Int{Hi: unscaled.HighBits(), Lo: unscaled.LowBits()}, x.Scale)
	case string:
		return column.Strings(column.Of(column.String), x)
	case []byte:
		return column.Strings(column.Of(column.Blob), string(x))
	case uuid.UUID:
		return column.Strings(column.UUIDType(), string(x[:]))
	case arrow.Date32:
		return column.Scalar(column.Of(column.Date), x)
	case arrow.Time64:
		return column.Scalar(variantTimeTypes[variant.Time], int64(x))
	case arrow.Timestamp:
		return column.Scalar(variantTimeTypes[value.Type()], int64(x))
	}
	return nil
}

func widestDecimal(unscaled int128.Int, scale uint8) *column.Vector {
	return column.Scalar(column.DecimalOf(int128.MaxDigits, int32(scale)), unscaled)
}

var variantTimeTypes = map[variant.Type]*column.Type{
	variant.Time:               column.TimeOf(arrow.Microsecond),
	variant.TimestampMicros:    column.TimestampOf(arrow.Microsecond, "UTC"),
	variant.TimestampMicrosNTZ: column.TimestampOf(arrow.Microsecond, ""),
	variant.TimestampNanos:     column.TimestampOf(arrow.Nanosecond, "UTC"),
	variant.TimestampNanosNTZ:  column.TimestampOf(arrow.Nanosecond, ""),
}
