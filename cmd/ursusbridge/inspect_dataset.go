package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/formats/footer"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// datasetReport describes a directory of Parquet files, or a glob.
type datasetReport struct {
	reportHead
	Statistics []footer.Range `json:"statistics"`
	Files      []memberReport `json:"files"`
	NotData    []memberReport `json:"not_data"`
}

// memberReport describes one of many files.
type memberReport struct {
	Path       string `json:"path"`
	Bytes      int64  `json:"bytes"`
	Rows       *int64 `json:"rows,omitempty"`
	RowGroups  *int64 `json:"row_groups,omitempty"`
	HasDeletes bool   `json:"has_deletes,omitempty"`
}

func (in *inspector) dataset(ctx context.Context, path string, members storage.Members) (report, error) {
	r := &datasetReport{
		reportHead: reportHead{Kind: "dataset", Path: path, Rows: new(int64)},
		Files:      []memberReport{},
		NotData:    []memberReport{},
	}
	var ranges footer.Ranges
	err := in.readEach(ctx, members.Files, func(entry storage.Entry, f *parquetio.File) {
		ranges.Add(f)
		*r.Rows += f.NumRows()
		r.Bytes += entry.Size
		member := memberReport{Path: entry.Path, Bytes: entry.Size, Rows: new(f.NumRows())}
		member.RowGroups = new(int64(f.NumRowGroups()))
		r.Files = append(r.Files, member)
	})
	if err != nil {
		return nil, err
	}
	r.Statistics = ranges.List()
	for _, entry := range members.Skipped {
		r.NotData = append(r.NotData, memberReport{Path: entry.Path, Bytes: entry.Size})
	}
	return r, nil
}

func (r *datasetReport) summary() string {
	return fmt.Sprintf("%s, %s, %s", count(*r.Rows, "row"), count(int64(len(r.Files)), "file"), size(r.Bytes))
}

func (r *datasetReport) sections() []section {
	files := grid{header: [][]string{{"file", "rows", "row groups", "size"}}, right: []bool{false, true, true, true}}
	for _, f := range r.Files {
		files.add(f.Path, countOrUnknown(f.Rows), countOrUnknown(f.RowGroups), size(f.Bytes))
	}
	skipped := grid{header: [][]string{{"not data", "size"}}, right: []bool{false, true}}
	for _, f := range r.NotData {
		skipped.add(f.Path, size(f.Bytes))
	}
	return []section{statisticsSection(r.Statistics), {"Files", files}, {"Other files", skipped}}
}

// databaseReport describes a database directory.
type databaseReport struct {
	reportHead
	Tables []storedTableReport `json:"tables"`
}

type storedTableReport struct {
	Schema string         `json:"schema"`
	Name   string         `json:"name"`
	Rows   int64          `json:"rows"`
	Bytes  int64          `json:"bytes"`
	Files  []memberReport `json:"files"` // relative to the directory
}

func (in *inspector) database(ctx context.Context, dir string) (report, error) {
	tables, err := store.Inspect(dir)
	if err != nil {
		return nil, err
	}
	r := &databaseReport{reportHead: reportHead{Kind: "database", Path: dir}, Tables: []storedTableReport{}}
	var entries []storage.Entry
	for _, t := range tables {
		table := storedTableReport{Schema: t.Schema, Name: t.Name, Rows: t.Rows, Files: []memberReport{}}
		for _, f := range t.Files {
			table.Bytes += f.Bytes
			table.Files = append(table.Files, memberReport{Path: f.Path, Bytes: f.Bytes, Rows: &f.Rows})
			entries = append(entries, storage.Entry{Path: filepath.Join(dir, f.Path), Size: f.Bytes})
		}
		r.Bytes += table.Bytes
		r.Tables = append(r.Tables, table)
	}
	if !in.check {
		return r, nil
	}
	return r, in.readEach(ctx, entries, func(storage.Entry, *parquetio.File) {})
}

func (r *databaseReport) summary() string {
	return "a database of " + count(int64(len(r.Tables)), "table")
}

func (r *databaseReport) sections() []section {
	g := grid{header: [][]string{{"table", "file", "rows", "size"}}, right: []bool{false, false, true, true}}
	for _, t := range r.Tables {
		g.add(t.Schema+"."+t.Name, count(int64(len(t.Files)), "file"), humanize.Comma(t.Rows), size(t.Bytes))
		for _, f := range t.Files {
			g.add("", f.Path, countOrUnknown(f.Rows), size(f.Bytes))
		}
	}
	return []section{{"Tables", g}}
}
