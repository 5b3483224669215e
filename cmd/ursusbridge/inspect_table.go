package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// versionTimeLayout keeps the milliseconds, so that a time which is shown picks its own version.
const versionTimeLayout = "2006-01-02 15:04:05.000Z07"

// inspectTable shows a Delta or Iceberg table's columns, its versions and the files of the current one.
func (a *app) inspectTable(ctx context.Context, access storage.Access, formatName, path string) error {
	format, err := lake.Lookup(formatName)
	if err != nil {
		return err
	}
	snapshot, err := format.Open(ctx, access, path, lake.At{})
	if err != nil {
		return err
	}
	versions, err := format.History(ctx, access, path)
	if err != nil {
		return err
	}
	files, err := snapshot.Files(ctx, nil)
	if err != nil {
		return err
	}
	var bytes int64
	for _, file := range files {
		bytes += file.Size
	}
	article := map[string]string{lake.Delta: "a Delta", lake.Iceberg: "an Iceberg"}[formatName]
	fmt.Fprintf(a.stdout, "%s: %s table of %s, %s, %s\n", printable(path, ""), article,
		count(int64(len(versions)), "version"), count(int64(len(files)), "file"), size(bytes))
	if len(snapshot.PartitionBy) > 0 {
		fmt.Fprintf(a.stdout, "It is partitioned by %s.\n", printable(strings.Join(snapshot.PartitionBy, ", "), ""))
	}
	return a.printSections([]section{
		{"Schema", tableSchemaGrid(snapshot.Fields)},
		{"Versions", versionGrid(versions)},
		{"Files", tableFileGrid(files)},
	})
}

func tableSchemaGrid(fields []*lake.Field) grid {
	g := grid{header: [][]string{{"column", "type", "nullable"}}}
	for _, f := range fields {
		g.rows = append(g.rows, []string{printable(f.Name, ""), printable(f.Type.String(), ""), fmt.Sprint(!f.Required)})
	}
	return g
}

func versionGrid(versions []lake.Version) grid {
	g := grid{
		header: [][]string{{"version", "time", "operation", "files added", "files removed"}},
		right:  []bool{true, false, false, true, true},
	}
	for _, v := range versions {
		g.rows = append(g.rows, []string{
			fmt.Sprint(v.Number), v.Time.UTC().Format(versionTimeLayout), printable(v.Operation, ""),
			humanize.Comma(v.AddedFiles), humanize.Comma(v.RemovedFiles),
		})
	}
	return g
}

func tableFileGrid(files []*lake.File) grid {
	g := grid{header: [][]string{{"file", "rows", "size", "has deletes"}}, right: []bool{false, true, true, false}}
	for _, file := range files {
		rows := "?"
		if file.Rows >= 0 {
			rows = humanize.Comma(file.Rows)
		}
		g.rows = append(g.rows, []string{printable(file.Path, ""), rows, size(file.Size), fmt.Sprint(file.HasDeletes())})
	}
	return g
}
