package format

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Kind is a logical type, numbered as the members of the format's LogicalType union.
type Kind int

// The logical types that change how a column is read. Interval exists only as a converted type.
const (
	None      Kind = 0
	String    Kind = 1
	Map       Kind = 2
	List      Kind = 3
	Enum      Kind = 4
	Decimal   Kind = 5
	Date      Kind = 6
	Time      Kind = 7
	Timestamp Kind = 8
	Interval  Kind = 9
	Integer   Kind = 10
	Null      Kind = 11
	JSON      Kind = 12
	BSON      Kind = 13
	UUID      Kind = 14
	Float16   Kind = 15
	Variant   Kind = 16
	Unknown   Kind = -1
)

// Logical is a schema element's annotation, from its logical type or else its converted type.
type Logical struct {
	Kind             Kind
	Unit             arrow.TimeUnit
	UTC, Signed      bool
	Algorithm        int32 // of a geography's edges
	Bits             int
	Precision, Scale int32
	CRS              string
}

// Element is one node of the schema, which the footer lists depth first.
type Element struct {
	Name       string
	Type       Type
	Length     int32 // of a FIXED_LEN_BYTE_ARRAY
	Repetition Repetition
	Children   int32
	FieldID    int32
	HasFieldID bool
	Logical    Logical
}

// Width returns the bytes of one plain value, counting a boolean as one. It is 0 for a BYTE_ARRAY.
func (e *Element) Width() int {
	switch e.Type {
	case Boolean:
		return 1
	case Int32, Float:
		return 4
	case Int64, Double:
		return 8
	case Int96:
		return 12
	case FixedLenByteArray:
		return int(e.Length)
	}
	return 0
}

// converted maps each converted type to the logical type that replaced it.
var converted = [...]Logical{
	{Kind: String}, {Kind: Map}, {Kind: Map}, {Kind: List}, {Kind: Enum}, {Kind: Decimal}, {Kind: Date},
	{Kind: Time, Unit: arrow.Millisecond}, {Kind: Time, Unit: arrow.Microsecond},
	{Kind: Timestamp, Unit: arrow.Millisecond, UTC: true}, {Kind: Timestamp, Unit: arrow.Microsecond, UTC: true},
	{Kind: Integer, Bits: 8}, {Kind: Integer, Bits: 16}, {Kind: Integer, Bits: 32}, {Kind: Integer, Bits: 64},
	{Kind: Integer, Bits: 8, Signed: true}, {Kind: Integer, Bits: 16, Signed: true},
	{Kind: Integer, Bits: 32, Signed: true}, {Kind: Integer, Bits: 64, Signed: true},
	{Kind: JSON}, {Kind: BSON}, {Kind: Interval},
}

func decodeElement(d *thrift.Decoder) Element {
	e := Element{Type: Group}
	var (
		old              Logical
		precision, scale int32
		named            bool
	)
	d.Struct(func(id int) {
		switch id {
		case elementType:
			e.Type = Type(d.Int32())
		case elementTypeLength:
			e.Length = d.Int32()
		case elementRepetition:
			e.Repetition = Repetition(d.Int32())
		case elementName:
			e.Name = string(d.Bytes())
			named = true
		case elementNumChildren:
			e.Children = d.Int32()
		case elementConvertedType:
			if i := d.Int(); i >= 0 && i < int64(len(converted)) {
				old = converted[i]
			}
		case elementScale:
			scale = d.Int32()
		case elementPrecision:
			precision = d.Int32()
		case elementFieldID:
			e.FieldID, e.HasFieldID = d.Int32(), true
		case elementLogicalType:
			e.Logical = decodeLogical(d)
		}
	})
	d.Require(named)
	if old.Kind != None && (e.Logical.Kind <= None || e.Logical.Kind == Null && old.Kind == Interval) {
		e.Logical = old
		e.Logical.Precision, e.Logical.Scale = precision, scale
	}
	return e
}

func decodeLogical(d *thrift.Decoder) (l Logical) {
	d.Struct(func(member int) {
		l.Kind = Kind(member)
		if l.Kind.IsGeospatial() {
			d.Struct(func(id int) { l.decodeGeospatial(d, id) })
			return
		}
		if l.Kind < String || l.Kind > Variant || l.Kind == Interval {
			l.Kind = Unknown
		}
		d.Struct(func(id int) {
			timed := l.Kind == Time || l.Kind == Timestamp
			switch {
			case l.Kind == Decimal && id == decimalScale:
				l.Scale = d.Int32()
			case l.Kind == Decimal && id == decimalPrecision:
				l.Precision = d.Int32()
			case l.Kind == Integer && id == integerBitWidth:
				l.Bits = int(d.Int32())
			case l.Kind == Integer && id == integerSigned:
				l.Signed = d.Bool()
			case timed && id == timeAdjustedToUTC:
				l.UTC = d.Bool()
			case timed && id == timeUnit:
				// The union's members are numbered as Arrow's units are, from milliseconds on.
				d.Struct(func(unit int) { l.Unit = arrow.TimeUnit(unit) })
			}
		})
	})
	if (l.Kind == Time || l.Kind == Timestamp) && (l.Unit < arrow.Millisecond || l.Unit > arrow.Nanosecond) {
		l.Kind = Unknown
	}
	return l
}
