package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/formats/footer"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// fileReport describes one Parquet file.
type fileReport struct {
	reportHead
	CreatedBy  string            `json:"created_by"`
	Schema     []fieldReport     `json:"schema"`
	Statistics []footer.Range    `json:"statistics"`
	Storage    []storageReport   `json:"storage"`
	RowGroups  []rowGroupReport  `json:"row_groups"`
	Metadata   map[string]string `json:"metadata"`
}

type fieldReport struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	ArrowType string `json:"arrow_type,omitempty"`
	Nullable  bool   `json:"nullable"`
}

// storageReport sums a leaf column over the row groups.
type storageReport struct {
	Column            string   `json:"column"`
	Bytes             int64    `json:"bytes"`
	UncompressedBytes int64    `json:"uncompressed_bytes"`
	PhysicalType      string   `json:"physical_type"`
	Codecs            []string `json:"codecs"`
	Encodings         []string `json:"encodings"`
	Indexes           []string `json:"indexes"`
}

type rowGroupReport struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

func describeFile(f *parquetio.File, entry storage.Entry) *fileReport {
	var ranges footer.Ranges
	ranges.Add(f)
	groups := f.RowGroups()
	r := &fileReport{
		reportHead: reportHead{Kind: "file", Path: entry.Path, Rows: new(f.NumRows()), Bytes: entry.Size},
		CreatedBy:  f.CreatedBy(),
		Schema:     schemaOf(f),
		Statistics: ranges.List(),
		Storage:    storageOf(groups),
		RowGroups:  make([]rowGroupReport, len(groups)),
		Metadata:   f.Metadata(),
	}
	for i, group := range groups {
		r.RowGroups[i] = rowGroupReport{group.Rows, group.Bytes}
	}
	return r
}

func schemaOf(f *parquetio.File) []fieldReport {
	fields := []fieldReport{}
	for _, field := range f.Schema().Fields() {
		sqlType := "(none)"
		if t, err := column.TypeFromArrow(field); err == nil {
			sqlType = t.String()
		}
		fields = append(fields, fieldReport{field.Name, sqlType, field.Type.String(), field.Nullable})
	}
	return fields
}

func storageOf(groups []parquetio.RowGroup) []storageReport {
	leaves := []storageReport{}
	if len(groups) == 0 {
		return leaves
	}
	for i, first := range groups[0].Columns {
		leaf := storageReport{Column: strings.Join(first.Path, "."), PhysicalType: first.Type, Indexes: []string{}}
		for _, group := range groups {
			c := group.Columns[i]
			leaf.Bytes += c.Bytes
			leaf.UncompressedBytes += c.UncompressedBytes
			leaf.Codecs = union(leaf.Codecs, c.Codec)
			leaf.Encodings = union(leaf.Encodings, c.Encodings...)
			if c.PageIndex {
				leaf.Indexes = union(leaf.Indexes, "pages")
			}
			if c.BloomFilter {
				leaf.Indexes = union(leaf.Indexes, "bloom")
			}
		}
		leaves = append(leaves, leaf)
	}
	return leaves
}

// union adds names to a sorted set.
func union(set []string, names ...string) []string {
	set = append(set, names...)
	slices.Sort(set)
	return slices.Compact(set)
}

func (r *fileReport) summary() string {
	return fmt.Sprintf("%s, %s, %s", count(*r.Rows, "row"), count(int64(len(r.RowGroups)), "row group"), size(r.Bytes))
}

func (r *fileReport) sections() []section {
	schema := grid{header: [][]string{{"column", "type", "Arrow type", "nullable"}}}
	for _, f := range r.Schema {
		schema.add(f.Name, f.Type, f.ArrowType, fmt.Sprint(f.Nullable))
	}
	groups := grid{header: [][]string{{"row group", "rows", "size"}}, right: []bool{true, true, true}}
	for i, group := range r.RowGroups {
		groups.add(fmt.Sprint(i), humanize.Comma(group.Rows), size(group.Bytes))
	}
	return []section{
		{"Schema", schema},
		statisticsSection(r.Statistics),
		{"Storage", storageGrid(r.Storage)},
		{"Row groups", groups},
		{"Metadata", metadataGrid(r.Metadata)},
	}
}

func statisticsSection(ranges []footer.Range) section {
	const maxBoundWidth = 40
	bound := func(value *string) string {
		if value == nil {
			return ""
		}
		return text.Snip(printable(sampleCells(value)[0], ""), maxBoundWidth, "…")
	}
	g := grid{header: [][]string{{"column", "min", "max", "nulls"}}, right: []bool{false, false, false, true}}
	for _, r := range ranges {
		g.add(r.Column, bound(r.Min), bound(r.Max), countOrUnknown(r.Nulls))
	}
	return section{"Statistics", g}
}

func storageGrid(leaves []storageReport) grid {
	g := grid{
		header: [][]string{{"column", "size", "share", "uncompressed", "stored as", "codec", "encodings", "indexes"}},
		right:  []bool{false, true, true, true},
	}
	var all int64
	for _, leaf := range leaves {
		all += leaf.Bytes
	}
	for _, leaf := range leaves {
		share := fmt.Sprintf("%.1f%%", 100*float64(leaf.Bytes)/float64(max(all, 1)))
		g.add(leaf.Column, size(leaf.Bytes), share, size(leaf.UncompressedBytes), leaf.PhysicalType,
			strings.Join(leaf.Codecs, " "), strings.Join(leaf.Encodings, " "), strings.Join(leaf.Indexes, " "))
	}
	return g
}

func metadataGrid(metadata map[string]string) grid {
	const maxValueWidth = 80
	g := grid{header: [][]string{{"key", "value"}}}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		value := metadata[key]
		if key == hive.MetadataKey {
			value = describePartitionColumns(value)
		}
		g.add(key, text.Snip(printable(value, ""), maxValueWidth, "…"))
	}
	return g
}

// describePartitionColumns lists the columns of our footer entry. An entry that is damaged is shown as it is.
func describePartitionColumns(entry string) string {
	columns, err := hive.Decode(entry)
	if err != nil {
		return entry
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Field.Name+" "+c.Field.Type.String())
	}
	return strings.Join(names, ", ")
}
