package arrowtest

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	maxColumns      = 6
	maxDepth        = 3
	maxStructFields = 3
)

// Schema returns from one to six columns, nested up to three deep.
func (g *Gen) Schema() *arrow.Schema {
	return arrow.NewSchema(g.fields("c", maxColumns, maxDepth), nil)
}

// fields returns from one to most fields, whose names are the prefix and a number.
func (g *Gen) fields(prefix string, most, depth int) []arrow.Field {
	fields := make([]arrow.Field, 1+g.IntN(most))
	for i := range fields {
		fields[i] = g.Field(fmt.Sprint(prefix, i), depth)
	}
	return fields
}

// Field returns a nullable field, nested up to depth.
func (g *Gen) Field(name string, depth int) arrow.Field {
	f := g.plainField(name, depth)
	if g.Annotated && g.IntN(2) == 0 {
		return g.annotatedField(f)
	}
	return f
}

func (g *Gen) plainField(name string, depth int) arrow.Field {
	f := arrow.Field{Name: name, Nullable: true}
	switch {
	case depth > 0 && g.IntN(3) == 0:
		f.Type = g.nestedType(depth - 1)
	case g.IntN(12) == 0:
		return seams.MarkInt128(f)
	case g.Exotic && g.IntN(2) == 0:
		f.Type = g.exoticType()
	default:
		f.Type = g.flatType()
	}
	return f
}

func (g *Gen) nestedType(depth int) arrow.DataType {
	elem := g.Field("item", depth)
	fixedSizeList := arrow.FixedSizeListOfField(1+g.Int32N(3), elem)
	structType := arrow.StructOf(g.fields("f", maxStructFields, depth)...)
	keyType := Pick[arrow.DataType](g, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32)
	mapType := arrow.MapOfFields(arrow.Field{Name: "key", Type: keyType}, g.Field("value", depth))
	types := []arrow.DataType{arrow.ListOfField(elem), fixedSizeList, structType, mapType}
	if g.Exotic {
		types = append(types, arrow.LargeListOfField(elem), arrow.ListViewOfField(elem), arrow.LargeListViewOfField(elem))
	}
	return Pick(g, types...)
}

// decimalDigits returns a precision of up to most digits, and a scale that suits it.
func (g *Gen) decimalDigits(most int32) (precision, scale int32) {
	precision = 1 + g.Int32N(most)
	return precision, g.Int32N(precision + 1)
}

// flatType returns a type that a result may have. Those that are listed more than once come up more often.
func (g *Gen) flatType() arrow.DataType {
	number := &arrow.PrimitiveTypes
	fixed := &arrow.FixedWidthTypes
	text := &arrow.BinaryTypes
	precision, scale := g.decimalDigits(decimal128.MaxPrecision)
	decimal := &arrow.Decimal128Type{Precision: precision, Scale: scale}
	unit := Pick(g, arrow.Second, arrow.Millisecond, arrow.Microsecond, arrow.Nanosecond)
	zone := Pick(g, "", "UTC", "Europe/Paris")
	return Pick[arrow.DataType](g,
		fixed.Boolean,
		number.Int8, number.Int16, number.Int32, number.Int64,
		number.Uint8, number.Uint16, number.Uint32, number.Uint64,
		number.Float32, number.Float64,
		fixed.Date32,
		text.String, text.String, text.Binary,
		decimal, decimal, decimal,
		fixed.Time32s, fixed.Time32ms, fixed.Time64us, fixed.Time64ns,
		fixed.MonthDayNanoInterval,
		&arrow.DurationType{Unit: unit},
		&arrow.TimestampType{Unit: unit, TimeZone: zone},
		&arrow.DictionaryType{IndexType: number.Int32, ValueType: text.String},
	)
}

// exoticType returns a type that is accepted as input, but that no result has.
func (g *Gen) exoticType() arrow.DataType {
	number := &arrow.PrimitiveTypes
	fixed := &arrow.FixedWidthTypes
	text := &arrow.BinaryTypes
	const decimal32Digits, decimal64Digits = 9, 18
	precision32, scale32 := g.decimalDigits(decimal32Digits)
	precision64, scale64 := g.decimalDigits(decimal64Digits)
	values := Pick[arrow.DataType](g,
		text.LargeString, text.StringView, text.Binary,
		number.Int64, fixed.Time32s, fixed.Timestamp_s, &arrow.Decimal128Type{Precision: 5},
	)
	index := Pick(g, number.Int8, number.Uint8, number.Int16, number.Uint32, number.Int64)
	dictionary := &arrow.DictionaryType{IndexType: index, ValueType: values}
	return Pick[arrow.DataType](g,
		arrow.Null,
		text.LargeString, text.LargeBinary, text.StringView, text.BinaryView,
		fixed.Date64, fixed.Float16, fixed.MonthInterval, fixed.DayTimeInterval,
		&arrow.FixedSizeBinaryType{ByteWidth: 1 + g.IntN(20)},
		dictionary, dictionary,
		&arrow.Decimal32Type{Precision: precision32, Scale: scale32},
		&arrow.Decimal64Type{Precision: precision64, Scale: scale64},
		&arrow.Decimal256Type{Precision: 30, Scale: 3},
		arrow.RunEndEncodedOf(Pick(g, number.Int16, number.Int32, number.Int64), values),
	)
}
