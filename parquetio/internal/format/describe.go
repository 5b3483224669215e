package format

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// This file decodes a footer for people to look at. ReadFooter, which every scan pays for, keeps far less.

// Describe returns a footer's fields as they are stored.
func Describe(s Source) (*parquetprivate.Footer, error) {
	data, err := footerBytes(s)
	if err != nil {
		return nil, err
	}
	decoder := thrift.NewDecoder(data)
	d := describer{&decoder}
	out := &parquetprivate.Footer{}
	d.Struct(func(id int) {
		switch id {
		case FileSchema:
			d.List(func() { out.Schema = append(out.Schema, d.schemaElement()) })
		case FileRowGroups:
			d.List(func() { out.RowGroups = append(out.RowGroups, d.rowGroup()) })
		}
	})
	if d.Err() != nil {
		return nil, Damaged("its footer cannot be read: %v", d.Err())
	}
	return out, nil
}

type describer struct{ *thrift.Decoder }

// number reads an optional integer. Some writers have used a field's id for a value of another type.
func (d describer) number() *int64 {
	if !d.IsInt() {
		return nil
	}
	return new(d.Int())
}

func (d describer) schemaElement() (e parquetprivate.Element) {
	d.Struct(func(id int) {
		switch id {
		case elementType:
			e.Type = Type(d.Int32()).String()
		case elementTypeLength:
			e.TypeLength = d.number()
		case elementRepetition:
			e.Repetition = name(d.Int32(), "REQUIRED", "OPTIONAL", "REPEATED")
		case elementName:
			e.Name = string(d.Bytes())
		case elementNumChildren:
			e.Children = d.number()
		case elementConvertedType:
			e.ConvertedType = name(d.Int32(), "UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE",
				"TIME_MILLIS", "TIME_MICROS", "TIMESTAMP_MILLIS", "TIMESTAMP_MICROS", "UINT_8", "UINT_16", "UINT_32",
				"UINT_64", "INT_8", "INT_16", "INT_32", "INT_64", "JSON", "BSON", "INTERVAL")
		case elementScale:
			e.Scale = d.number()
		case elementPrecision:
			e.Precision = d.number()
		case elementFieldID:
			e.FieldID = d.number()
		case elementLogicalType:
			e.LogicalType = describeLogical(decodeLogical(d.Decoder))
		}
	})
	return e
}

// absent is how Thrift's C++ library prints a field that is not set.
const absent = "<null>"

var logicalNames = map[Kind]string{
	String: "String", Map: "Map", List: "List", Enum: "Enum", Decimal: "Decimal", Date: "Date", Time: "Time",
	Timestamp: "Timestamp", Integer: "Int", Null: "Null", JSON: "Json", BSON: "Bson", UUID: "UUID",
	Float16: "Float16", Variant: "Variant", Geometry: "Geometry", Geography: "Geography",
}

// describeLogical spells a logical type as Thrift's C++ library does, which is what DuckDB shows.
func describeLogical(l Logical) string {
	if logicalNames[l.Kind] == "" {
		return ""
	}
	digit := map[bool]int{true: 1}
	var fields string
	switch l.Kind {
	case Decimal:
		fields = fmt.Sprintf("scale=%d, precision=%d", l.Scale, l.Precision)
	case Integer:
		fields = fmt.Sprintf("bitWidth=%d, isSigned=%d", l.Bits, digit[l.Signed])
	case Time, Timestamp:
		member := func(unit arrow.TimeUnit, text string) string {
			if l.Unit != unit {
				return absent
			}
			return text
		}
		fields = fmt.Sprintf("isAdjustedToUTC=%d, unit=TimeUnit(MILLIS=%s, MICROS=%s, NANOS=%s)", digit[l.UTC],
			member(arrow.Millisecond, "MilliSeconds()"), member(arrow.Microsecond, "MicroSeconds()"),
			member(arrow.Nanosecond, "NanoSeconds()"))
	case Geometry, Geography:
		fields = "crs=" + cmp.Or(l.CRS, absent)
	}
	return logicalNames[l.Kind] + "Type(" + fields + ")"
}

func (d describer) rowGroup() (g parquetprivate.RowGroup) {
	d.Struct(func(id int) {
		switch id {
		case RowGroupColumns:
			d.List(func() { g.Chunks = append(g.Chunks, d.chunk()) })
		case RowGroupUncompressedSize:
			g.Bytes = d.number()
		case RowGroupNumRows:
			g.Rows = d.number()
		case RowGroupCompressedSize:
			g.CompressedBytes = d.number()
		}
	})
	return g
}

func (d describer) chunk() (c parquetprivate.Chunk) {
	d.Struct(func(id int) {
		switch id {
		case ChunkFileOffset:
			c.FileOffset = d.number()
		case ChunkMetadata:
			d.Struct(func(id int) { d.columnField(&c, id) })
		case ChunkOffsetIndexOffset:
			c.OffsetIndexOffset = d.number()
		case ChunkOffsetIndexLength:
			c.OffsetIndexLength = d.number()
		case ChunkColumnIndexOffset:
			c.ColumnIndexOffset = d.number()
		case ChunkColumnIndexLength:
			c.ColumnIndexLength = d.number()
		}
	})
	return c
}

func (d describer) columnField(c *parquetprivate.Chunk, id int) {
	switch id {
	case ColumnType:
		c.Type = Type(d.Int32()).String()
	case ColumnEncodings:
		d.List(func() { c.Encodings = append(c.Encodings, Encoding(d.Int32()).String()) })
	case ColumnPath:
		d.List(func() { c.Path = append(c.Path, string(d.Bytes())) })
	case ColumnCodec:
		c.Codec = Codec(d.Int32()).String()
	case ColumnNumValues:
		c.Values = d.number()
	case ColumnUncompressedSize:
		c.UncompressedBytes = d.number()
	case ColumnCompressedSize:
		c.CompressedBytes = d.number()
	case ColumnKeyValues:
		d.List(func() { c.Metadata = append(c.Metadata, d.keyValue()) })
	case ColumnDataPageOffset:
		c.DataPageOffset = d.number()
	case ColumnIndexPageOffset:
		c.IndexPageOffset = d.number()
	case ColumnDictionaryPageOffset:
		c.DictionaryPageOffset = d.number()
	case ColumnStatistics:
		d.Struct(func(id int) { d.statistic(c, id) })
	case ColumnEncodingStats:
		d.List(func() { c.Pages = append(c.Pages, d.pageCount()) })
	case ColumnBloomOffset:
		c.BloomOffset = d.number()
	case ColumnBloomLength:
		c.BloomLength = d.number()
	case columnGeoStatistics:
		d.Struct(func(id int) { d.geoStatistic(c, id) })
	}
}

func (d describer) keyValue() (pair [2][]byte) {
	d.Struct(func(id int) {
		switch id {
		case KeyValueKey:
			pair[0] = d.Bytes()
		case KeyValueValue:
			pair[1] = d.Bytes()
		}
	})
	return pair
}

func (d describer) statistic(c *parquetprivate.Chunk, id int) {
	switch id {
	case StatsLegacyMax:
		c.LegacyMax.Stored = d.Bytes()
	case StatsLegacyMin:
		c.LegacyMin.Stored = d.Bytes()
	case StatsNullCount:
		c.Nulls = d.number()
	case StatsDistinctCount:
		c.Distinct = d.number()
	case StatsMax:
		c.Max.Stored = d.Bytes()
	case StatsMin:
		c.Min.Stored = d.Bytes()
	case StatsMaxExact:
		c.MaxExact = new(d.Bool())
	case StatsMinExact:
		c.MinExact = new(d.Bool())
	case StatsNaNCount:
		c.NaNs = d.number()
	}
}

func (d describer) pageCount() (p parquetprivate.PageCount) {
	d.Struct(func(id int) {
		switch id {
		case EncodingStatsPageType:
			p.Type = name(d.Int32(), "DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE", "DATA_PAGE_V2")
		case EncodingStatsEncoding:
			p.Encoding = Encoding(d.Int32()).String()
		case EncodingStatsCount:
			p.Count = d.Int32()
		}
	})
	return p
}

func (d describer) geoStatistic(c *parquetprivate.Chunk, id int) {
	const boxFields = 8
	switch id {
	case geoStatsBox:
		c.Box = make([]*float64, boxFields)
		d.Struct(func(field int) {
			if 1 <= field && field <= boxFields {
				c.Box[field-1] = new(d.Double())
			}
		})
	case geoStatsTypes:
		c.GeoTypes = []int32{}
		d.List(func() { c.GeoTypes = append(c.GeoTypes, d.Int32()) })
	}
}
