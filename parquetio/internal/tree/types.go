package tree

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// leafType returns a leaf's Arrow type. An annotation that is unknown, or that does not suit
// the physical type, leaves the physical type.
func leafType(e *format.Element, int96Unit arrow.TimeUnit) (arrow.DataType, arrow.ExtensionType) {
	if e.Logical.Kind == format.JSON && e.Type == format.ByteArray {
		json, _ := extensions.NewJSONType(arrow.BinaryTypes.String) // It refuses only a storage that is not text.
		return json.Storage, json
	}
	if t := annotatedType(e); t != nil {
		return t, nil
	}
	switch e.Type {
	case format.Boolean:
		return arrow.FixedWidthTypes.Boolean, nil
	case format.Int32:
		return arrow.PrimitiveTypes.Int32, nil
	case format.Int64:
		return arrow.PrimitiveTypes.Int64, nil
	case format.Int96:
		return &arrow.TimestampType{Unit: int96Unit}, nil
	case format.Float:
		return arrow.PrimitiveTypes.Float32, nil
	case format.Double:
		return arrow.PrimitiveTypes.Float64, nil
	case format.ByteArray:
		return arrow.BinaryTypes.Binary, nil
	}
	t := &arrow.FixedSizeBinaryType{ByteWidth: int(e.Length)}
	if e.Logical.Kind == format.UUID && e.Length == 16 {
		return t, extensions.NewUUIDType()
	}
	return t, nil
}

type integer struct {
	physical format.Type
	bits     int
	signed   bool
}

var integers = map[integer]arrow.DataType{
	{format.Int32, 8, true}:   arrow.PrimitiveTypes.Int8,
	{format.Int32, 16, true}:  arrow.PrimitiveTypes.Int16,
	{format.Int32, 8, false}:  arrow.PrimitiveTypes.Uint8,
	{format.Int32, 16, false}: arrow.PrimitiveTypes.Uint16,
	{format.Int32, 32, false}: arrow.PrimitiveTypes.Uint32,
	{format.Int64, 64, false}: arrow.PrimitiveTypes.Uint64,
}

func annotatedType(e *format.Element) arrow.DataType {
	l := e.Logical
	fixed := e.Type == format.FixedLenByteArray
	holdsDecimal := fixed || e.Type == format.ByteArray || e.Type == format.Int32 || e.Type == format.Int64
	stamp := l.Kind == format.Timestamp && (e.Type == format.Int64 || fixed && e.Length == 12)
	switch {
	case l.Kind == format.Null:
		return arrow.Null
	case l.Kind == format.Integer:
		return integers[integer{e.Type, l.Bits, l.Signed}]
	case (l.Kind == format.String || l.Kind == format.Enum) && e.Type == format.ByteArray:
		return arrow.BinaryTypes.String
	case l.Kind == format.Decimal && holdsDecimal:
		return decimalType(l.Precision, l.Scale)
	case l.Kind == format.Date && e.Type == format.Int32:
		return arrow.FixedWidthTypes.Date32
	case l.Kind == format.Time && e.Type == format.Int32 && l.Unit == arrow.Millisecond:
		return arrow.FixedWidthTypes.Time32ms
	case l.Kind == format.Time && e.Type == format.Int64 && l.Unit != arrow.Millisecond:
		return &arrow.Time64Type{Unit: l.Unit}
	case stamp && l.UTC:
		return &arrow.TimestampType{Unit: l.Unit, TimeZone: "UTC"}
	case stamp:
		return &arrow.TimestampType{Unit: l.Unit}
	case l.Kind == format.Interval && fixed && e.Length == 12:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	case l.Kind == format.Float16 && fixed && e.Length == 2:
		return arrow.FixedWidthTypes.Float16
	}
	return nil
}

func decimalType(precision, scale int32) arrow.DataType {
	switch {
	case precision < 1:
		return nil
	case precision > 38:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}
