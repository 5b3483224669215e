package footer

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

var (
	blobMapType  = column.MapOf(column.Of(column.Blob), column.Of(column.Blob))
	textListType = column.ListOf(textType)

	pageCountsType = column.ListOf(column.StructOf(
		column.Field{Name: "page_type", Type: textType},
		column.Field{Name: "encoding", Type: textType},
		column.Field{Name: "count", Type: column.Of(column.Int32)},
	))

	boxType = func() *column.Type {
		var fields []column.Field
		for _, name := range []string{"xmin", "xmax", "ymin", "ymax", "zmin", "zmax", "mmin", "mmax"} {
			fields = append(fields, column.Field{Name: name, Type: column.Of(column.Float64)})
		}
		return column.StructOf(fields...)
	}()
)

// listChunks is parquet_metadata: a row for each column of each row group.
func listChunks(t *table, path string, d *parquetprivate.Footer) {
	for groupID, g := range d.RowGroups {
		for columnID, c := range g.Chunks {
			t.text("file_name", path)
			t.number("row_group_id", new(int64(groupID)))
			t.number("row_group_num_rows", g.Rows)
			t.number("row_group_num_columns", new(int64(len(g.Chunks))))
			t.number("row_group_bytes", g.Bytes)
			t.number("column_id", new(int64(columnID)))
			t.number("file_offset", c.FileOffset)
			t.number("num_values", c.Values)
			t.text("path_in_schema", strings.Join(c.Path, ", "))
			t.word("type", c.Type)
			t.optionalText("stats_min", boundText(c.LegacyMin.Value))
			t.optionalText("stats_max", boundText(c.LegacyMax.Value))
			t.number("stats_null_count", c.Nulls)
			t.number("stats_distinct_count", c.Distinct)
			t.optionalText("stats_min_value", boundText(c.Min.Value))
			t.optionalText("stats_max_value", boundText(c.Max.Value))
			t.word("compression", c.Codec)
			t.text("encodings", strings.Join(c.Encodings, ", "))
			t.number("index_page_offset", c.IndexPageOffset)
			t.number("dictionary_page_offset", c.DictionaryPageOffset)
			t.number("data_page_offset", c.DataPageOffset)
			t.number("total_compressed_size", c.CompressedBytes)
			t.number("total_uncompressed_size", c.UncompressedBytes)
			appendMetadata(t.cell("key_value_metadata", blobMapType), c.Metadata)
			t.number("bloom_filter_offset", c.BloomOffset)
			t.number("bloom_filter_length", c.BloomLength)
			t.flag("min_is_exact", c.MinExact)
			t.flag("max_is_exact", c.MaxExact)
			t.number("row_group_compressed_bytes", g.CompressedBytes)
			appendBox(t.cell("geo_bbox", boxType), c.Box)
			appendGeoTypes(t.cell("geo_types", textListType), c.GeoTypes)
			appendPageCounts(t.cell("encoding_stats", pageCountsType), c.Pages)
			t.number("stats_nan_count", c.NaNs)
			t.number("column_index_offset", c.ColumnIndexOffset)
			t.number("column_index_length", c.ColumnIndexLength)
			t.number("offset_index_offset", c.OffsetIndexOffset)
			t.number("offset_index_length", c.OffsetIndexLength)
			t.endRow()
		}
	}
}

// appendMetadata keeps the first value of a key that is repeated, since a map cannot hold both.
func appendMetadata(b *column.Builder, pairs [][2][]byte) {
	seen := map[string]bool{}
	entries := b.Kid(0)
	for _, pair := range pairs {
		if seen[string(pair[0])] {
			continue
		}
		seen[string(pair[0])] = true
		entries.Kid(0).AppendBytes(pair[0])
		entries.Kid(1).AppendBytes(pair[1])
		entries.EndRow()
	}
	b.EndRow()
}

func appendBox(b *column.Builder, box []*float64) {
	if box == nil {
		b.AppendNull()
		return
	}
	for i, edge := range box {
		appendOptional(b.Kid(i), edge)
	}
	b.EndRow()
}

// WKB numbers a type by its shape, from 1, plus a thousand for each step through the dimensions.
const wkbDimensionStep = 1000

var (
	shapeNames = map[int32]string{
		1: "point", 2: "linestring", 3: "polygon", 4: "multipoint", 5: "multilinestring", 6: "multipolygon",
		7: "geometrycollection",
	}
	dimensionSuffixes = map[int32]string{1: "_z", 2: "_m", 3: "_zm"}
)

func appendGeoTypes(b *column.Builder, types []int32) {
	if types == nil {
		b.AppendNull()
		return
	}
	for _, number := range types {
		if shape, known := shapeNames[number%wkbDimensionStep]; known {
			b.Kid(0).AppendString(shape + dimensionSuffixes[number/wkbDimensionStep])
		}
	}
	b.EndRow()
}

func appendPageCounts(b *column.Builder, counts []parquetprivate.PageCount) {
	if counts == nil {
		b.AppendNull()
		return
	}
	item := b.Kid(0)
	for _, pages := range counts {
		item.Kid(0).AppendString(pages.Type)
		item.Kid(1).AppendString(pages.Encoding)
		column.Append(item.Kid(2), pages.Count)
		item.EndRow()
	}
	b.EndRow()
}
