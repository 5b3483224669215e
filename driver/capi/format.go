//go:build cgo

package capi

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// plainTypes are the types whose format string says everything, with no argument or child.
var plainTypes = map[string]arrow.DataType{
	"n":   arrow.Null,
	"b":   arrow.FixedWidthTypes.Boolean,
	"c":   arrow.PrimitiveTypes.Int8,
	"s":   arrow.PrimitiveTypes.Int16,
	"i":   arrow.PrimitiveTypes.Int32,
	"l":   arrow.PrimitiveTypes.Int64,
	"C":   arrow.PrimitiveTypes.Uint8,
	"S":   arrow.PrimitiveTypes.Uint16,
	"I":   arrow.PrimitiveTypes.Uint32,
	"L":   arrow.PrimitiveTypes.Uint64,
	"e":   arrow.FixedWidthTypes.Float16,
	"f":   arrow.PrimitiveTypes.Float32,
	"g":   arrow.PrimitiveTypes.Float64,
	"z":   arrow.BinaryTypes.Binary,
	"Z":   arrow.BinaryTypes.LargeBinary,
	"vz":  arrow.BinaryTypes.BinaryView,
	"u":   arrow.BinaryTypes.String,
	"U":   arrow.BinaryTypes.LargeString,
	"vu":  arrow.BinaryTypes.StringView,
	"tdD": arrow.FixedWidthTypes.Date32,
	"tdm": arrow.FixedWidthTypes.Date64,
	"tiM": arrow.FixedWidthTypes.MonthInterval,
	"tiD": arrow.FixedWidthTypes.DayTimeInterval,
	"tin": arrow.FixedWidthTypes.MonthDayNanoInterval,
}

// fixedFormats has the format of each type id that needs no argument.
var fixedFormats = func() map[arrow.Type]string {
	formats := map[arrow.Type]string{
		arrow.LIST: "+l", arrow.LARGE_LIST: "+L", arrow.LIST_VIEW: "+vl", arrow.LARGE_LIST_VIEW: "+vL",
		arrow.STRUCT: "+s", arrow.MAP: "+m", arrow.RUN_END_ENCODED: "+r",
	}
	for format, dt := range plainTypes {
		formats[dt.ID()] = format
	}
	return formats
}()

// unitLetters is indexed by arrow.TimeUnit.
const unitLetters = "smun"

// decimalIDs holds the decimal types by their width in bits.
var decimalIDs = map[int32]arrow.Type{
	32:  arrow.DECIMAL32,
	64:  arrow.DECIMAL64,
	128: arrow.DECIMAL128,
	256: arrow.DECIMAL256,
}

// defaultDecimalBits is the width of a decimal whose format gives none.
const defaultDecimalBits = 128

func unitLetter(unit arrow.TimeUnit) string { return unitLetters[unit : unit+1] }

func storageOf(dt arrow.DataType) arrow.DataType {
	if ext, ok := dt.(arrow.ExtensionType); ok {
		return ext.StorageType()
	}
	return dt
}

// formatOf returns a type's format string in Arrow's C data interface.
func formatOf(dt arrow.DataType) (string, error) {
	if format, ok := fixedFormats[dt.ID()]; ok {
		return format, nil
	}
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return formatOf(dt.IndexType)
	case *arrow.TimestampType:
		return "ts" + unitLetter(dt.Unit) + ":" + dt.TimeZone, nil
	case *arrow.DurationType:
		return "tD" + unitLetter(dt.Unit), nil
	case arrow.TemporalWithUnit:
		return "tt" + unitLetter(dt.TimeUnit()), nil
	case *arrow.Decimal128Type:
		return fmt.Sprintf("d:%d,%d", dt.Precision, dt.Scale), nil
	case arrow.DecimalType:
		return fmt.Sprintf("d:%d,%d,%d", dt.GetPrecision(), dt.GetScale(), dt.(arrow.FixedWidthDataType).BitWidth()), nil
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("w:%d", dt.ByteWidth), nil
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("+w:%d", dt.Len()), nil
	case arrow.UnionType:
		codes := make([]string, len(dt.TypeCodes()))
		for i, code := range dt.TypeCodes() {
			codes[i] = strconv.Itoa(int(code))
		}
		if dt.Mode() == arrow.DenseMode {
			return "+ud:" + strings.Join(codes, ","), nil
		}
		return "+us:" + strings.Join(codes, ","), nil
	}
	return "", errs.New(errs.Unsupported, "type %s has no format in Arrow's C interface", dt)
}

// parseFormat is the inverse of formatOf, except that it refuses unions, which only our metadata results hold.
func parseFormat(format string, children []arrow.Field) (arrow.DataType, error) {
	head, arguments, _ := strings.Cut(format, ":")
	if head == "+ud" || head == "+us" {
		return nil, errs.New(errs.Unsupported, "union types are not supported")
	}
	if format == "_pli128" || format == "_plu128" {
		return nil, errs.New(errs.Unsupported,
			"the 128-bit integers of Polars are not an Arrow type: cast them to Decimal(38, 0)")
	}
	var dt arrow.DataType
	switch {
	case strings.HasPrefix(format, "+"):
		dt = parseNested(format, children)
	case len(children) == 0:
		dt = parseLeaf(format, head, arguments)
	}
	if dt == nil {
		return nil, errs.New(errs.Invalid, "format %.40q with %d children is not a valid Arrow type", format, len(children))
	}
	return dt, nil
}

// parseLeaf returns nil for a format that is not valid. head and arguments are its parts around the first colon.
func parseLeaf(format, head, arguments string) arrow.DataType {
	if dt, ok := plainTypes[format]; ok {
		return dt
	}
	switch head {
	case "w":
		width := parseNumbers(arguments)
		if len(width) != 1 || width[0] < 0 {
			return nil
		}
		return &arrow.FixedSizeBinaryType{ByteWidth: int(width[0])}
	case "d":
		return parseDecimal(parseNumbers(arguments))
	}
	return parseTemporal(format, head, arguments)
}

// parseDecimal takes a precision, a scale and perhaps a width in bits.
func parseDecimal(numbers []int32) arrow.DataType {
	if len(numbers) == 2 {
		numbers = append(numbers, defaultDecimalBits)
	}
	if len(numbers) != 3 {
		return nil
	}
	dt, err := arrow.NewDecimalType(decimalIDs[numbers[2]], numbers[0], numbers[1])
	if err != nil {
		return nil
	}
	return dt
}

// parseTemporal reads a head of two letters for the type and one for the unit. Only a timestamp has an argument.
func parseTemporal(format, head, zone string) arrow.DataType {
	if len(head) != 3 || !strings.Contains(unitLetters, head[2:]) {
		return nil
	}
	kind := head[:2]
	unit := arrow.TimeUnit(strings.Index(unitLetters, head[2:]))
	switch {
	case kind == "ts":
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	case head != format:
		return nil
	case kind == "tD":
		return &arrow.DurationType{Unit: unit}
	case kind == "tt" && unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case kind == "tt":
		return &arrow.Time64Type{Unit: unit}
	}
	return nil
}

func parseNested(format string, children []arrow.Field) arrow.DataType {
	switch {
	case format == "+s":
		return arrow.StructOf(children...)
	case format == "+r" && len(children) == 2:
		if id := children[0].Type.ID(); id == arrow.INT16 || id == arrow.INT32 || id == arrow.INT64 {
			return arrow.RunEndEncodedOf(children[0].Type, children[1].Type)
		}
	}
	if len(children) != 1 {
		return nil
	}
	child := children[0]
	switch format {
	case "+l":
		return arrow.ListOfField(child)
	case "+L":
		return arrow.LargeListOfField(child)
	case "+vl":
		return arrow.ListViewOfField(child)
	case "+vL":
		return arrow.LargeListViewOfField(child)
	case "+m":
		if entries, ok := child.Type.(*arrow.StructType); ok && entries.NumFields() == 2 {
			key := entries.Field(0)
			key.Nullable = false // some producers flag every field as nullable
			return arrow.MapOfFields(key, entries.Field(1))
		}
	default:
		size, ok := strings.CutPrefix(format, "+w:")
		n := parseNumbers(size)
		if ok && len(n) == 1 && n[0] > 0 {
			return arrow.FixedSizeListOfField(n[0], child)
		}
	}
	return nil
}

// parseNumbers returns nil unless text is a list of 32-bit integers.
func parseNumbers(text string) (numbers []int32) {
	for part := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseInt(part, 10, 32)
		if err != nil {
			return nil
		}
		numbers = append(numbers, int32(n))
	}
	return numbers
}
