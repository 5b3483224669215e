package layout

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/ursusbridge/ursusbridge/internal/base/geo"
)

// The footer keys that hold a schema, each as an IPC message in base64.
const (
	// StoredKey states the types as they are stored, in forms that other readers take.
	StoredKey = "ARROW:schema"
	// OriginalKey states the types that the writer was given, where they differ.
	OriginalKey = "ursus:schema"
)

// KeyValues returns the footer's metadata: the schema's own, overridden by extra, then the stored schemas.
// noNullArrays says of each column whether it is known to have no null in the place of a fixed-size list.
func (s *Schema) KeyValues(extra map[string]string, noNullArrays []bool) (keys, values []string, err error) {
	merged := s.Arrow.Metadata().ToMap()
	delete(merged, geo.Key) // Its bounds are those of other rows.
	maps.Copy(merged, extra)
	delete(merged, StoredKey)
	delete(merged, OriginalKey)
	keys = slices.Sorted(maps.Keys(merged))
	for _, key := range keys {
		values = append(values, merged[key])
	}
	meta := arrow.NewMetadata(keys, values)

	stored, changed := storedColumns(s.Arrow.Fields(), noNullArrays)
	if !s.parquetIntervals && splitIntervals(stored) {
		changed = true
	}
	text, err := encodeSchema(arrow.NewSchema(stored, &meta))
	keys, values = append(keys, StoredKey), append(values, text)
	if changed && err == nil {
		text, err = encodeSchema(arrow.NewSchema(s.Arrow.Fields(), &meta))
		keys, values = append(keys, OriginalKey), append(values, text)
	}
	return keys, values, err
}

func encodeSchema(schema *arrow.Schema) (string, error) {
	const endOfStream = 8 // the bytes with which Close marks the end, after the schema
	var buf bytes.Buffer
	if err := ipc.NewWriter(&buf, ipc.WithSchema(schema)).Close(); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(buf.Bytes()[:buf.Len()-endOfStream]), nil
}

// nullRisk says whether a fixed-size list in some place of a column may be null.
type nullRisk uint8

const (
	noRiskYet nullRisk = iota // no field around it is nullable
	atRisk
	ruledOut // the rows have been written, and had no such null
)

// within returns the risk inside a field.
func (r nullRisk) within(f arrow.Field) nullRisk {
	if r == noRiskYet && f.Nullable {
		return atRisk
	}
	return r
}

// storedColumns is storedFields for a file's columns.
func storedColumns(fields []arrow.Field, noNullArrays []bool) (_ []arrow.Field, changed bool) {
	for i := range fields {
		risk := noRiskYet
		if noNullArrays[i] {
			risk = ruledOut
		}
		_, differs := storedFields(fields[i:i+1], risk)
		changed = changed || differs
	}
	return fields, changed
}

// storedFields replaces each field by storedField's, in place.
func storedFields(fields []arrow.Field, mayBeNull nullRisk) (_ []arrow.Field, changed bool) {
	for i := range fields {
		var differs bool
		fields[i], differs = storedField(fields[i], mayBeNull)
		changed = changed || differs
	}
	return fields, changed
}

// storedField returns the field as other readers are told it, and whether that differs from f.
func storedField(f arrow.Field, mayBeNull nullRisk) (arrow.Field, bool) {
	t := storedType(f.Type, mayBeNull.within(f))
	switch {
	case statedByParquet(f):
	case t == f.Type:
		return f, false
	case Accepts(f.Type, t): // Only the layout differs.
		return overLayout(f, t), true
	}
	// An extension need not be valid over another storage type.
	f.Type = t
	f.Metadata = withoutExtension(f.Metadata)
	return f, true
}

// storedType returns typ itself when other readers can be told it as it is.
func storedType(typ arrow.DataType, mayBeNull nullRisk) arrow.DataType {
	switch t := typ.(type) {
	case arrow.ExtensionType:
		if stored := storedType(t.StorageType(), mayBeNull); stored != t.StorageType() {
			return stored
		}
	case *arrow.RunEndEncodedType:
		return storedType(t.Encoded(), mayBeNull)
	case *arrow.DictionaryType:
		values := storedType(t.ValueType, mayBeNull)
		if _, ok := values.(arrow.BinaryDataType); !ok {
			return values
		}
		// Batches with different dictionaries can together outgrow a narrow index.
		if t.IndexType.ID() != arrow.INT32 || values != t.ValueType {
			return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values, Ordered: t.Ordered}
		}
	case *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.Date64Type:
		return arrow.FixedWidthTypes.Date32
	case *arrow.Time32Type:
		if t.Unit == arrow.Second {
			return arrow.FixedWidthTypes.Time32ms
		}
	case *arrow.TimestampType:
		if t.Unit == arrow.Second {
			return &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: t.TimeZone}
		}
	case *arrow.MonthIntervalType, *arrow.DayTimeIntervalType:
		return arrow.FixedWidthTypes.MonthDayNanoInterval
	case arrow.DecimalType:
		if t.ID() != arrow.DECIMAL128 && t.GetPrecision() <= decimal128.MaxPrecision {
			return &arrow.Decimal128Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
		}
	case *arrow.StructType:
		if fields, changed := storedFields(t.Fields(), mayBeNull); changed {
			return arrow.StructOf(fields...)
		}
	case *arrow.MapType:
		if fields, changed := storedFields([]arrow.Field{t.KeyField(), t.ItemField()}, mayBeNull); changed {
			stored := arrow.MapOfFields(fields[0], fields[1])
			stored.KeysSorted = t.KeysSorted
			return stored
		}
	case arrow.ListLikeType:
		return storedList(t, mayBeNull)
	}
	return typ
}

// storedList is storedType for lists. The cases that do not return become a plain list.
func storedList(t arrow.ListLikeType, mayBeNull nullRisk) arrow.DataType {
	item, changed := storedField(t.ElemField(), mayBeNull)
	fixed, isFixed := t.(*arrow.FixedSizeListType)
	switch {
	case isFixed && (mayBeNull == atRisk || fixed.Len() == 0): // pyarrow fails on a null row of a fixed-size list
	case t.ID() == arrow.LIST_VIEW || t.ID() == arrow.LARGE_LIST_VIEW:
	case !changed:
		return t
	case isFixed:
		return arrow.FixedSizeListOfField(fixed.Len(), item)
	case t.ID() == arrow.LARGE_LIST:
		return arrow.LargeListOfField(item)
	}
	return arrow.ListOfField(item)
}
