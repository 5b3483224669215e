//go:build cgo

package capi

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// plainTypes are the types whose format string says everything, with no argument or child.
var plainTypes = map[string]arrow.DataType{
	"n": arrow.Null, "b": arrow.FixedWidthTypes.Boolean,
	"c": arrow.PrimitiveTypes.Int8, "s": arrow.PrimitiveTypes.Int16,
	"i": arrow.PrimitiveTypes.Int32, "l": arrow.PrimitiveTypes.Int64,
	"C": arrow.PrimitiveTypes.Uint8, "S": arrow.PrimitiveTypes.Uint16,
	"I": arrow.PrimitiveTypes.Uint32, "L": arrow.PrimitiveTypes.Uint64,
	"e": arrow.FixedWidthTypes.Float16, "f": arrow.PrimitiveTypes.Float32, "g": arrow.PrimitiveTypes.Float64,
	"z": arrow.BinaryTypes.Binary, "Z": arrow.BinaryTypes.LargeBinary, "vz": arrow.BinaryTypes.BinaryView,
	"u": arrow.BinaryTypes.String, "U": arrow.BinaryTypes.LargeString, "vu": arrow.BinaryTypes.StringView,
	"tdD": arrow.FixedWidthTypes.Date32, "tdm": arrow.FixedWidthTypes.Date64,
	"tiM": arrow.FixedWidthTypes.MonthInterval, "tiD": arrow.FixedWidthTypes.DayTimeInterval,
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

var decimalIDs = map[int32]arrow.Type{32: arrow.DECIMAL32, 64: arrow.DECIMAL64, 128: arrow.DECIMAL128, 256: arrow.DECIMAL256}

func storageOf(dt arrow.DataType) arrow.DataType {
	if ext, ok := dt.(arrow.ExtensionType); ok {
		return ext.StorageType()
	}
	return dt
}

func formatOf(dt arrow.DataType) (string, error) {
	if format, ok := fixedFormats[dt.ID()]; ok {
		return format, nil
	}
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return formatOf(dt.IndexType)
	case *arrow.TimestampType:
		return "ts" + unitLetters[dt.Unit:dt.Unit+1] + ":" + dt.TimeZone, nil
	case *arrow.DurationType:
		return "tD" + unitLetters[dt.Unit:dt.Unit+1], nil
	case arrow.TemporalWithUnit:
		return "tt" + unitLetters[dt.TimeUnit():dt.TimeUnit()+1], nil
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

// parseFormat is the inverse of formatOf, but for unions: only results hold them.
func parseFormat(format string, children []arrow.Field) (arrow.DataType, error) {
	head, arguments, _ := strings.Cut(format, ":")
	if head == "+ud" || head == "+us" {
		return nil, errs.New(errs.Unsupported, "union types are not supported")
	}
	if format == "_pli128" || format == "_plu128" {
		return nil, errs.New(errs.Unsupported, "the 128-bit integers of Polars are not an Arrow type: cast them to Decimal(38, 0)")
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

func parseLeaf(format, head, arguments string) arrow.DataType {
	if dt, ok := plainTypes[format]; ok {
		return dt
	}
	switch numbers := parseNumbers(arguments); {
	case head == "w" && len(numbers) == 1 && numbers[0] >= 0:
		return &arrow.FixedSizeBinaryType{ByteWidth: int(numbers[0])}
	case head == "d" && (len(numbers) == 2 || len(numbers) == 3):
		bits := append(numbers, 128)[2]
		if dt, err := arrow.NewDecimalType(decimalIDs[bits], numbers[0], numbers[1]); err == nil {
			return dt
		}
	}
	if len(head) != 3 || !strings.Contains(unitLetters, head[2:]) {
		return nil
	}
	switch unit := arrow.TimeUnit(strings.Index(unitLetters, head[2:])); {
	case head[:2] == "ts":
		return &arrow.TimestampType{Unit: unit, TimeZone: arguments}
	case head != format:
		return nil
	case head[:2] == "tD":
		return &arrow.DurationType{Unit: unit}
	case head[:2] == "tt" && unit <= arrow.Millisecond:
		return &arrow.Time32Type{Unit: unit}
	case head[:2] == "tt":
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
	switch child := children[0]; format {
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
		if n := parseNumbers(size); ok && len(n) == 1 && n[0] > 0 {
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

const (
	extensionNameKey     = "ARROW:extension:name"
	extensionMetadataKey = "ARROW:extension:metadata"
)

// encodeMetadata gives a field's metadata in the C interface's form, or "" if it has none.
func encodeMetadata(f arrow.Field) (string, error) {
	var pairs []string
	ext, isExtension := f.Type.(arrow.ExtensionType)
	for i, key := range f.Metadata.Keys() {
		if !isExtension || (key != extensionNameKey && key != extensionMetadataKey) {
			pairs = append(pairs, key, f.Metadata.Values()[i])
		}
	}
	if isExtension {
		pairs = append(pairs, extensionNameKey, ext.ExtensionName(), extensionMetadataKey, ext.Serialize())
	}
	if len(pairs) == 0 {
		return "", nil
	}
	out := binary.NativeEndian.AppendUint32(nil, uint32(len(pairs)/2))
	for _, text := range pairs {
		if len(text) > math.MaxInt32 {
			return "", errs.New(errs.Invalid, "the metadata of field %q is past 2 GiB", f.Name)
		}
		out = append(binary.NativeEndian.AppendUint32(out, uint32(len(text))), text...)
	}
	return string(out), nil
}

// restoreExtension gives a field its extension type, if Go knows it. Otherwise the metadata carries it on.
func restoreExtension(f arrow.Field) (arrow.Field, error) {
	name, _ := f.Metadata.GetValue(extensionNameKey)
	known := arrow.GetExtensionType(name)
	if known == nil {
		return f, nil
	}
	serialized, _ := f.Metadata.GetValue(extensionMetadataKey)
	ext, err := known.Deserialize(f.Type, serialized)
	if err != nil {
		return f, errs.New(errs.Invalid, "extension type %s: %w", name, err)
	}
	var keys, values []string
	for i, key := range f.Metadata.Keys() {
		if key != extensionNameKey && key != extensionMetadataKey {
			keys, values = append(keys, key), append(values, f.Metadata.Values()[i])
		}
	}
	f.Type, f.Metadata = ext, arrow.NewMetadata(keys, values)
	return f, nil
}
