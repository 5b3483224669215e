package layout

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// Order is how a leaf's values compare.
type Order uint8

// The orders.
const (
	Unordered Order = iota
	Signed
	Unsigned // for byte arrays, byte by byte
	Float
)

// Storage is the physical form of a leaf's values.
type Storage struct {
	Physical format.Type
	Width    int // bytes in a value: 1 for a boolean, 0 for a byte array
	Order    Order
	Text     bool
}

// IsFloat16 reports whether the values are half floats, which are stored as two-byte arrays.
func (s Storage) IsFloat16() bool { return s.Order == Float && s.Width == 2 }

// Unwrap returns the type of the values behind dictionaries, run ends and extensions.
func Unwrap(t arrow.DataType) arrow.DataType {
	for {
		switch t.ID() {
		case arrow.DICTIONARY:
			t = t.(*arrow.DictionaryType).ValueType
		case arrow.RUN_END_ENCODED:
			t = t.(*arrow.RunEndEncodedType).Encoded()
		case arrow.EXTENSION:
			t = t.(arrow.ExtensionType).StorageType()
		default:
			return t
		}
	}
}

// Width returns the bytes that a value of an unwrapped type takes in a page, or 0 if that varies.
func Width(t arrow.DataType) int {
	if intervalparts.IsInterval(t) {
		return arrow.MonthDayNanoIntervalSizeBytes
	}
	s, _, _ := storageOf(t, "")
	return s.Width
}

func integer(bytes int, order Order) Storage {
	if bytes <= 4 {
		return Storage{Physical: format.Int32, Width: 4, Order: order}
	}
	return Storage{Physical: format.Int64, Width: 8, Order: order}
}

func fixed(bytes int, order Order) Storage {
	return Storage{Physical: format.FixedLenByteArray, Width: bytes, Order: order}
}

// storageOf chooses how an unwrapped type is stored, given the name of its extension if it has one.
// ok is false for a type that Parquet cannot store.
func storageOf(t arrow.DataType, extension string) (s Storage, logical format.Logical, ok bool) {
	switch t.ID() {
	case arrow.NULL:
		s = integer(4, Unordered)
		logical.Kind = format.Null
	case arrow.BOOL:
		s = Storage{Physical: format.Boolean, Width: 1, Order: Unsigned}
	case arrow.INT32:
		s = integer(4, Signed)
	case arrow.INT64, arrow.DURATION:
		s = integer(8, Signed)
	case arrow.INT8, arrow.INT16:
		s, logical = annotatedInteger(t, Signed)
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		s, logical = annotatedInteger(t, Unsigned)
	case arrow.FLOAT16:
		s = fixed(2, Float)
		logical.Kind = format.Float16
	case arrow.FLOAT32:
		s = Storage{Physical: format.Float, Width: 4, Order: Float}
	case arrow.FLOAT64:
		s = Storage{Physical: format.Double, Width: 8, Order: Float}
	case arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW:
		s = Storage{Physical: format.ByteArray, Order: Unsigned, Text: true}
		logical = format.Logical{Kind: format.String}
		if extension == "arrow.json" {
			logical = format.Logical{Kind: format.JSON}
		}
	case arrow.BINARY, arrow.LARGE_BINARY, arrow.BINARY_VIEW:
		s = Storage{Physical: format.ByteArray, Order: Unsigned}
	case arrow.FIXED_SIZE_BINARY:
		s = fixed(t.(*arrow.FixedSizeBinaryType).ByteWidth, Unsigned)
		if extension == "arrow.uuid" && s.Width == 16 {
			logical.Kind = format.UUID
		}
		return s, logical, s.Width > 0
	case arrow.DATE32, arrow.DATE64:
		s = integer(4, Signed)
		logical = format.Logical{Kind: format.Date}
	case arrow.TIME32:
		s = integer(4, Signed)
		logical = format.Logical{Kind: format.Time, Unit: arrow.Millisecond}
	case arrow.TIME64:
		s = integer(8, Signed)
		logical = format.Logical{Kind: format.Time, Unit: t.(*arrow.Time64Type).Unit}
	case arrow.TIMESTAMP:
		ts := t.(*arrow.TimestampType)
		s = integer(8, Signed)
		logical = format.Logical{Kind: format.Timestamp, Unit: max(ts.Unit, arrow.Millisecond)}
		logical.UTC = ts.TimeZone != ""
	case arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		s = fixed(12, Unordered)
		logical.Kind = format.Interval
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		d := t.(arrow.DecimalType)
		precision, scale := int(d.GetPrecision()), int(d.GetScale())
		logical = format.Logical{Kind: format.Decimal, Precision: int32(precision), Scale: int32(scale)}
		size := decimalBytes(precision)
		if size <= 8 {
			s = integer(size, Signed)
		} else {
			s = fixed(size, Signed)
		}
		return s, logical, precision > 0 && 0 <= scale && scale <= precision && s.Width <= d.BitWidth()/8
	default:
		return s, logical, false
	}
	return s, logical, true
}

// decimalBytes returns the fewest bytes that hold so many digits and a sign.
func decimalBytes(precision int) int {
	const bitsPerDigit = math.Ln10 / math.Ln2
	magnitudeBits := int(float64(precision)*bitsPerDigit) + 1
	return (magnitudeBits + 1 + 7) / 8
}

func annotatedInteger(t arrow.DataType, order Order) (Storage, format.Logical) {
	bytes := t.(arrow.FixedWidthDataType).Bytes()
	return integer(bytes, order), format.Logical{Kind: format.Integer, Bits: 8 * bytes, Signed: order == Signed}
}

// Accepts reports whether an array of type got holds values of type want, in whatever layout.
func Accepts(want, got arrow.DataType) bool {
	if want == got {
		return true
	}
	want, got = Unwrap(want), Unwrap(got)
	switch w := want.(type) {
	case arrow.BinaryDataType:
		g, ok := got.(arrow.BinaryDataType)
		return ok && w.IsUtf8() == g.IsUtf8()
	case arrow.DecimalType:
		g, ok := got.(arrow.DecimalType)
		return ok && w.GetPrecision() == g.GetPrecision() && w.GetScale() == g.GetScale()
	case *arrow.MapType:
		g, ok := got.(*arrow.MapType)
		return ok && Accepts(w.KeyType(), g.KeyType()) && Accepts(w.ItemType(), g.ItemType())
	case *arrow.FixedSizeListType:
		g, ok := got.(*arrow.FixedSizeListType)
		return ok && w.Len() == g.Len() && Accepts(w.Elem(), g.Elem())
	case arrow.ListLikeType:
		g, ok := got.(arrow.ListLikeType)
		return ok && Accepts(w.Elem(), g.Elem())
	case *arrow.StructType:
		g, ok := got.(*arrow.StructType)
		ok = ok && w.NumFields() == g.NumFields()
		for i := 0; ok && i < w.NumFields(); i++ {
			ok = w.Field(i).Name == g.Field(i).Name && Accepts(w.Field(i).Type, g.Field(i).Type)
		}
		return ok
	}
	return arrow.TypeEqual(want, got)
}
