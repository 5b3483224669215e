package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/formats/footer"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// versionTimeLayout keeps the milliseconds, so that a time which is shown picks its own version.
const versionTimeLayout = "2006-01-02 15:04:05.000Z07"

// tableReport describes a Delta or Iceberg table: its columns, its versions and the files of the current one.
type tableReport struct {
	reportHead
	Schema      []fieldReport   `json:"schema"`
	PartitionBy []string        `json:"partition_by"`
	Statistics  []footer.Range  `json:"statistics"`
	Versions    []versionReport `json:"versions"`
	Files       []memberReport  `json:"files"`
}

type versionReport struct {
	Version      int64  `json:"version"`
	Time         string `json:"time"`
	Operation    string `json:"operation"`
	FilesAdded   int64  `json:"files_added"`
	FilesRemoved int64  `json:"files_removed"`
}

func (in *inspector) table(ctx context.Context, formatName, path string) (report, error) {
	format, err := lake.Lookup(formatName)
	if err != nil {
		return nil, err
	}
	snapshot, err := format.Open(ctx, in.access, path, lake.At{})
	if err != nil {
		return nil, err
	}
	versions, err := format.History(ctx, in.access, path)
	if err != nil {
		return nil, err
	}
	files, err := snapshot.Files(ctx, nil)
	if err != nil {
		return nil, err
	}
	r := &tableReport{
		reportHead:  reportHead{Kind: formatName, Path: storage.Shown(path)},
		PartitionBy: append([]string{}, snapshot.PartitionBy...),
		Versions:    []versionReport{},
	}
	for _, f := range snapshot.Fields {
		r.Schema = append(r.Schema, fieldReport{Name: f.Name, Type: f.Type.String(), Nullable: !f.Required})
	}
	for _, v := range versions {
		at := v.Time.UTC().Format(versionTimeLayout)
		r.Versions = append(r.Versions, versionReport{v.Number, at, v.Operation, v.AddedFiles, v.RemovedFiles})
	}
	r.addFiles(files)
	ranges := footer.Ranges{Name: leafNamer(formatName, snapshot.Fields)}
	r.Statistics, err = in.tableStatistics(ctx, ranges, files)
	return r, err
}

// addFiles also counts the table's rows, unless some are deleted or a file's count is unknown.
func (r *tableReport) addFiles(files []*lake.File) {
	var rows int64
	counted := true
	r.Files = make([]memberReport, len(files))
	for i, file := range files {
		r.Files[i] = memberReport{Path: file.Path, Bytes: file.Size, HasDeletes: file.HasDeletes()}
		if file.Rows >= 0 {
			r.Files[i].Rows = &file.Rows
		}
		r.Bytes += file.Size
		rows += file.Rows
		counted = counted && file.Rows >= 0 && !file.HasDeletes()
	}
	if counted {
		r.Rows = &rows
	}
}

// tableStatistics reads the footers, since a log has no exact counts of nulls. The log alone still describes a table
// whose files cannot be read.
func (in *inspector) tableStatistics(
	ctx context.Context, ranges footer.Ranges, files []*lake.File,
) ([]footer.Range, error) {
	entries := make([]storage.Entry, len(files))
	for i, file := range files {
		entries[i] = storage.Entry{Path: file.Path, Size: file.Size}
	}
	err := in.readEach(ctx, entries, func(_ storage.Entry, f *parquetio.File) { ranges.Add(f) })
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		notice.Receiver(ctx)("there are no statistics: " + err.Error())
		return []footer.Range{}, nil
	}
	return ranges.List(), nil
}

// leafNamer returns a function that gives a file's leaf its name in the table, or "" if the table has dropped it.
func leafNamer(formatName string, fields []*lake.Field) func(path []string, fieldID int) string {
	return func(path []string, fieldID int) string {
		if formatName == lake.Iceberg && fieldID >= 0 { // Delta's ids may be made up, so its stored names decide.
			return nameOfID(fields, fieldID)
		}
		return nameOfPath(fields, path)
	}
}

// nameOfPath keeps the names that only the file has, such as those of the groups inside a list.
func nameOfPath(fields []*lake.Field, path []string) string {
	names := slices.Clone(path)
	for depth, stored := range path {
		i := slices.IndexFunc(fields, func(f *lake.Field) bool { return slices.Contains(f.Stored, stored) })
		switch {
		case i >= 0:
			names[depth] = fields[i].Name
			fields = fields[i].Children
		case depth == 0:
			return ""
		}
	}
	return strings.Join(names, ".")
}

func nameOfID(fields []*lake.Field, id int) string {
	for _, f := range fields {
		if f.ID == id {
			return f.Name
		}
		if inner := nameOfID(f.Children, id); inner != "" {
			return f.Name + "." + inner
		}
	}
	return ""
}

func (r *tableReport) summary() string {
	article := map[string]string{lake.Delta: "a Delta", lake.Iceberg: "an Iceberg"}[r.Kind]
	text := fmt.Sprintf("%s table of %s, %s, %s", article,
		count(int64(len(r.Versions)), "version"), count(int64(len(r.Files)), "file"), size(r.Bytes))
	if len(r.PartitionBy) > 0 {
		text += fmt.Sprintf("\nIt is partitioned by %s.", printable(strings.Join(r.PartitionBy, ", "), ""))
	}
	return text
}

func (r *tableReport) sections() []section {
	schema := grid{header: [][]string{{"column", "type", "nullable"}}}
	for _, f := range r.Schema {
		schema.add(f.Name, f.Type, fmt.Sprint(f.Nullable))
	}
	versions := grid{
		header: [][]string{{"version", "time", "operation", "files added", "files removed"}},
		right:  []bool{true, false, false, true, true},
	}
	for _, v := range r.Versions {
		versions.add(fmt.Sprint(v.Version), v.Time, v.Operation, humanize.Comma(v.FilesAdded), humanize.Comma(v.FilesRemoved))
	}
	files := grid{header: [][]string{{"file", "rows", "size", "has deletes"}}, right: []bool{false, true, true, false}}
	for _, f := range r.Files {
		files.add(f.Path, countOrUnknown(f.Rows), size(f.Bytes), fmt.Sprint(f.HasDeletes))
	}
	statistics := statisticsSection(r.Statistics)
	if slices.ContainsFunc(r.Files, func(f memberReport) bool { return f.HasDeletes }) {
		statistics.title += ", with deleted rows"
	}
	return []section{{"Schema", schema}, statistics, {"Versions", versions}, {"Files", files}}
}
