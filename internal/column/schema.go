package column

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/seams"
)

// StringMode picks the Arrow layout of exported text and bytes.
type StringMode uint8

// The modes.
const (
	UTF8        StringMode = iota // utf8 and binary
	LargeUTF8                     // large_utf8 and large_binary
	ViewStrings                   // string_view and binary_view

	// AnyLayout is for records that go straight to the Parquet writer, and through no array.RecordReader.
	// They keep their dictionaries, views and 64-bit decimals, so each has a schema of its own.
	AnyLayout
)

// inSchema returns the mode that the schema of a whole result or file has.
func (m StringMode) inSchema() StringMode {
	if m == AnyLayout {
		return UTF8
	}
	return m
}

// plainArrow holds the Arrow type of each kind that has no parameters.
var plainArrow = [len(kindNames)]arrow.DataType{
	Null:        arrow.Null,
	Bool:        arrow.FixedWidthTypes.Boolean,
	Int8:        arrow.PrimitiveTypes.Int8,
	Int16:       arrow.PrimitiveTypes.Int16,
	Int32:       arrow.PrimitiveTypes.Int32,
	Int64:       arrow.PrimitiveTypes.Int64,
	Uint8:       arrow.PrimitiveTypes.Uint8,
	Uint16:      arrow.PrimitiveTypes.Uint16,
	Uint32:      arrow.PrimitiveTypes.Uint32,
	Uint64:      arrow.PrimitiveTypes.Uint64,
	Float32:     arrow.PrimitiveTypes.Float32,
	Float64:     arrow.PrimitiveTypes.Float64,
	Date:        arrow.FixedWidthTypes.Date32,
	Interval:    arrow.FixedWidthTypes.MonthDayNanoInterval,
	Int128:      &arrow.Decimal128Type{Precision: decimal128.MaxPrecision},
	Categorical: textDictionary(false),
	Enum:        textDictionary(true),
}

func textDictionary(ordered bool) arrow.DataType {
	return &arrow.DictionaryType{
		IndexType: arrow.PrimitiveTypes.Int32,
		ValueType: arrow.BinaryTypes.String,
		Ordered:   ordered,
	}
}

// plainKinds is the reverse of plainArrow, with the Arrow types that come in but never go out as themselves.
var plainKinds = func() map[arrow.Type]Kind {
	kinds := map[arrow.Type]Kind{
		arrow.FLOAT16:           Float32,
		arrow.DATE64:            Date,
		arrow.INTERVAL_MONTHS:   Interval,
		arrow.INTERVAL_DAY_TIME: Interval,
		arrow.STRING:            String,
		arrow.LARGE_STRING:      String,
		arrow.STRING_VIEW:       String,
		arrow.BINARY:            Blob,
		arrow.LARGE_BINARY:      Blob,
		arrow.BINARY_VIEW:       Blob,
		arrow.FIXED_SIZE_BINARY: Blob,
	}
	for kind, dt := range plainArrow {
		if dt != nil {
			kinds[dt.ID()] = Kind(kind)
		}
	}
	return kinds
}()

// FromArrow maps a schema to fields, all nullable and with their notes. It refuses a type that has no mapping.
func FromArrow(schema *arrow.Schema) ([]Field, error) {
	if err := seams.CheckSchema(schema); err != nil {
		return nil, err
	}
	return collect(notes.Split(geo.Annotate(schema)), fieldFromArrow), nil
}

// FromParquet is FromArrow for a Parquet file, whose other columns stay readable beside a decimal that has no
// mapping. That gets the nearest type, and the reader refuses its values.
func FromParquet(schema *arrow.Schema) ([]Field, error) {
	fields := collect(notes.Split(schema), fieldFromArrow)
	if seams.CheckSchema(schema) == nil {
		return fields, nil
	}
	return fields, seams.CheckSchema(ArrowSchema(fields, UTF8))
}

// nearestDecimal returns DECIMAL(precision, scale) if SQL has it, and otherwise the closest type that it has.
func nearestDecimal(precision, scale int32) *Type {
	const (
		digits        = decimal128.MaxPrecision
		fallbackScale = 18
	)
	if scale > digits || scale == digits && precision > digits { // keep some digits for whole numbers
		scale = fallbackScale
	}
	precision = min(max(precision, scale, 1), digits)
	return DecimalOf(precision, max(scale, 0))
}

// TypeFromArrow is FromArrow for the type of one field.
func TypeFromArrow(f arrow.Field) (*Type, error) {
	if f.Type == nil {
		f.Type = arrow.Null
	}
	fields, err := FromArrow(arrow.NewSchema([]arrow.Field{f}, nil))
	if err != nil {
		return nil, err
	}
	return fields[0].Type, nil
}

func fieldFromArrow(f arrow.Field) Field {
	out := Field{Name: f.Name, Type: typeFromArrow(f.Type), Meta: f.Metadata}
	// Metadata that describes the type moves into the type.
	if seams.IsInt128(f) {
		out.Type = Of(Int128)
		out.Meta = without(out.Meta, seams.TypeKey)
	}
	if out.Type.Kind == Categorical {
		out.Type = listedType(f).annotatedLike(out.Type)
		if out.Meta.FindKey(listKey) >= 0 {
			out.Meta = without(out.Meta, listKey)
		}
	}
	if name, ok := out.Meta.GetValue(arrowbuf.ExtensionNameKey); ok {
		serialised, _ := out.Meta.GetValue(arrowbuf.ExtensionMetadataKey)
		out.Type = extended(out.Type, f.Type, name, serialised)
		out.Meta = without(out.Meta, arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey)
	}
	return out
}

// extended returns t under an extension type.
func extended(t *Type, storage arrow.DataType, name, serialised string) *Type {
	if name == VariantExtension && storesVariant(t) {
		return variantType
	}
	out := *t
	out.Extension = &Extension{Name: name, Metadata: serialised}
	if fixed, ok := decoded(storage).(*arrow.FixedSizeBinaryType); ok {
		out.Size = int32(fixed.ByteWidth)
	}
	if out.IsCarried() {
		out.Extension.keep(storage)
	}
	return &out
}

func without(meta arrow.Metadata, drop ...string) arrow.Metadata {
	var keys, values []string
	for i, key := range meta.Keys() {
		if !slices.Contains(drop, key) {
			keys = append(keys, key)
			values = append(values, meta.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}

func with(meta arrow.Metadata, key, value string) arrow.Metadata {
	keys := append(slices.Clip(meta.Keys()), key)
	values := append(slices.Clip(meta.Values()), value)
	return arrow.NewMetadata(keys, values)
}

// innerField drops Polars's marks: Polars fails on a file whose nested dictionary has its mark but not its index type.
func innerField(f arrow.Field) Field { return Opened(fieldFromArrow(f)) }

func typeFromArrow(dt arrow.DataType) *Type {
	switch dt := dt.(type) {
	case arrow.ExtensionType:
		return extended(typeFromArrow(dt.StorageType()), dt, dt.ExtensionName(), dt.Serialize())
	case arrow.DecimalType:
		return decimalFromArrow(dt)
	case *arrow.Time32Type:
		return TimeOf(dt.Unit)
	case *arrow.Time64Type:
		return TimeOf(dt.Unit)
	case *arrow.TimestampType:
		return TimestampOf(dt.Unit, dt.TimeZone)
	case *arrow.DurationType:
		return DurationOf(dt.Unit)
	case *arrow.DictionaryType:
		if t := typeFromArrow(dt.ValueType); t.Kind != String || t.Extension != nil {
			return t
		}
		return Of(Categorical)
	case *arrow.RunEndEncodedType:
		return typeFromArrow(dt.Encoded())
	case *arrow.StructType:
		return StructOf(collect(dt.Fields(), innerField)...)
	case *arrow.MapType:
		key := innerField(dt.KeyField())
		value := innerField(dt.ItemField())
		t := MapOf(key.Type, value.Type)
		entry := t.Elem().Fields
		entry[0].Meta = key.Meta
		entry[1].Meta = value.Meta
		return t
	case *arrow.FixedSizeListType:
		return &Type{Kind: Array, Size: dt.Len(), Fields: []Field{innerField(dt.ElemField())}}
	case arrow.ListLikeType:
		return &Type{Kind: List, Fields: []Field{innerField(dt.ElemField())}}
	}
	return Of(plainKinds[dt.ID()])
}

// ArrowSchema returns the schema that records of these fields are exported under.
func ArrowSchema(fields []Field, mode StringMode) *arrow.Schema {
	return notes.ForClient(arrowFields(fields, mode))
}

// NotedSchema is ArrowSchema for our own use, with the notes still on the fields.
func NotedSchema(fields []Field) *arrow.Schema {
	return arrow.NewSchema(arrowFields(fields, UTF8), nil)
}

func arrowFields(fields []Field, mode StringMode) []arrow.Field {
	return collect(fields, func(f Field) arrow.Field { return ArrowField(f, mode) })
}

// ArrowField is ArrowSchema for one field. An extension type that this process has not registered
// travels in the field's metadata, as it does in Arrow's own formats.
func ArrowField(f Field, mode StringMode) arrow.Field {
	t := f.Type
	out := arrow.Field{Name: f.Name, Type: storageType(t, mode), Nullable: !f.NotNull, Metadata: f.Meta}
	if t.Kind == Int128 {
		out = seams.MarkInt128(out)
	}
	if t.Extension == nil {
		return out
	}
	if t.Extension.layout != nil {
		out.Type = keptLayout(out.Type, t.Extension.layout)
	}
	if t.Extension.Name == wideDecimalName && t.WideDecimal() != nil {
		return out
	}
	if known := arrow.GetExtensionType(t.Extension.Name); known != nil {
		ext, err := known.Deserialize(out.Type, t.Extension.Metadata)
		if err == nil && arrow.TypeEqual(ext.StorageType(), out.Type) {
			out.Type = ext
			return out
		}
	}
	out.Metadata = with(out.Metadata, arrowbuf.ExtensionNameKey, t.Extension.Name)
	out.Metadata = with(out.Metadata, arrowbuf.ExtensionMetadataKey, t.Extension.Metadata)
	return out
}

// bytesTypes holds the Arrow type of text and of binary in each StringMode.
var bytesTypes = map[Kind][AnyLayout]arrow.DataType{
	String: {arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView},
	Blob:   {arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.BinaryView},
}

func storageType(t *Type, mode StringMode) arrow.DataType {
	switch t.Kind {
	case String, Blob:
		if t.Size > 0 {
			return &arrow.FixedSizeBinaryType{ByteWidth: int(t.Size)}
		}
		return bytesTypes[t.Kind][mode.inSchema()]
	case Decimal:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case Time:
		if t.isTime32() {
			return &arrow.Time32Type{Unit: t.Unit}
		}
		return &arrow.Time64Type{Unit: t.Unit}
	case Timestamp:
		return &arrow.TimestampType{Unit: t.Unit, TimeZone: t.Zone}
	case Duration:
		return &arrow.DurationType{Unit: t.Unit}
	}
	if !t.IsNested() {
		return plainArrow[t.Kind]
	}
	return nestedType(t, arrowFields(t.Fields, mode))
}

func nestedType(t *Type, children []arrow.Field) arrow.DataType {
	if t.Kind == Struct {
		return arrow.StructOf(children...)
	}
	elem := children[0]
	elem.Name = cmp.Or(elem.Name, "item")
	switch t.Kind {
	case Array:
		return arrow.FixedSizeListOfField(t.Size, elem)
	case Map:
		entry := elem.Type.(*arrow.StructType)
		key := entry.Field(0)
		key.Nullable = false
		return arrow.MapOfFields(key, entry.Field(1))
	}
	return arrow.ListOfField(elem)
}
