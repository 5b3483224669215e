package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

func (a *app) inspectCommand() *cobra.Command {
	var options []string
	cmd := &cobra.Command{
		Use:   "inspect FILE|DIR",
		Short: "Describe a Parquet file, a dataset or a database directory",
		Long: `For a Parquet file, show the schema, the row groups and each column's share of the bytes.
For a dataset or a glob, list the files. For a database directory, list the tables and their current files.`,
		Example: `  ursusbridge inspect flights.parquet
  ursusbridge inspect s3://lake/flights
  ursusbridge inspect shop`,
		Args: arguments(1, "one file or directory"),
	}
	cmd.RunE = a.job(func(ctx context.Context, args []string) error {
		opts, err := a.options("option", options)
		if err != nil {
			return err
		}
		var config stores.Config
		for key, value := range opts {
			if err := config.S3.Set(key, value); err != nil {
				return usageError{err}
			}
		}
		return a.inspect(ctx, config.Access(), args[0])
	})
	cmd.Flags().StringArrayVarP(&options, "option", "o", nil, "set an S3 option as `KEY=VALUE`, such as ursus.s3.region=eu-west-1")
	return cmd
}

func (a *app) inspect(ctx context.Context, access storage.Access, path string) error {
	if store.IsDatabase(path) {
		return a.inspectDatabase(path)
	}
	members, err := access.Members(ctx, path, filetype.None)
	if err != nil {
		return err
	}
	entries := members.Files
	files := grid{header: [][]string{{"file", "rows", "row groups", "size"}}, right: []bool{false, true, true, true}}
	var rows, bytes int64
	for _, entry := range entries {
		stored, err := access.Open(ctx, entry.Path)
		if err != nil {
			return err
		}
		f, err := parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: entry.Path})
		if stored.Close(); err != nil {
			return err
		} else if entry.Path == path {
			return a.inspectFile(f, entry)
		}
		rows, bytes = rows+f.NumRows(), bytes+entry.Size
		files.rows = append(files.rows, []string{printable(entry.Path, ""), humanize.Comma(f.NumRows()), fmt.Sprint(f.NumRowGroups()), size(entry.Size)})
	}
	fmt.Fprintf(a.stdout, "%s: %s, %s, %s\n", printable(path, ""), count(rows, "row"), count(int64(len(entries)), "file"), size(bytes))
	if err := files.print(a.stdout); err != nil || len(members.Skipped) == 0 {
		return err
	}
	skipped := grid{header: [][]string{{"not data", "size"}}, right: []bool{false, true}}
	for _, entry := range members.Skipped {
		skipped.rows = append(skipped.rows, []string{printable(entry.Path, ""), size(entry.Size)})
	}
	fmt.Fprintln(a.stdout)
	return skipped.print(a.stdout)
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func (a *app) inspectFile(f *parquetio.File, entry storage.Entry) error {
	schema := grid{header: [][]string{{"column", "type", "Arrow type", "nullable"}}}
	for _, field := range f.Schema().Fields() {
		name := "(none)"
		if t, err := column.TypeFromArrow(field); err == nil {
			name = t.String()
		}
		schema.rows = append(schema.rows, []string{printable(field.Name, ""), printable(name, ""), printable(field.Type.String(), ""), fmt.Sprint(field.Nullable)})
	}
	groups := f.RowGroups()
	sizes := grid{header: [][]string{{"row group", "rows", "size"}}, right: []bool{true, true, true}}
	for i, g := range groups {
		sizes.rows = append(sizes.rows, []string{fmt.Sprint(i), humanize.Comma(g.Rows), size(g.Bytes)})
	}
	metadata := grid{header: [][]string{{"key", "value"}}}
	stored := f.Metadata()
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		value := stored[key]
		if columns, err := hive.Decode(value); key == hive.MetadataKey && err == nil {
			var names []string
			for _, c := range columns {
				names = append(names, c.Field.Name+" "+c.Field.Type.String())
			}
			value = strings.Join(names, ", ")
		}
		metadata.rows = append(metadata.rows, []string{printable(key, ""), text.Snip(printable(value, ""), 80, "…")})
	}
	fmt.Fprintf(a.stdout, "%s: %s, %s, %s\n", printable(entry.Path, ""), count(f.NumRows(), "row"), count(int64(len(groups)), "row group"), size(entry.Size))
	for _, section := range []struct {
		title string
		grid
	}{{"Schema", schema}, {"Storage", columnStorage(groups)}, {"Row groups", sizes}, {"Metadata", metadata}} {
		if len(section.rows) > 0 {
			fmt.Fprintf(a.stdout, "\n%s\n", section.title)
			if err := section.print(a.stdout); err != nil {
				return err
			}
		}
	}
	return nil
}

// storage sums each leaf column over the row groups.
func columnStorage(groups []parquetio.RowGroup) grid {
	g := grid{
		header: [][]string{{"column", "size", "share", "uncompressed", "stored as", "codec", "encodings", "indexes"}},
		right:  []bool{false, true, true, true},
	}
	var all int64
	for _, group := range groups {
		all += group.Bytes
	}
	for i := 0; len(groups) > 0 && i < len(groups[0].Columns); i++ {
		var bytes, plain int64
		var codecs, encodings, indexes []string
		for _, group := range groups {
			c := group.Columns[i]
			bytes, plain = bytes+c.Bytes, plain+c.UncompressedBytes
			codecs, encodings = append(codecs, c.Codec), append(encodings, c.Encodings...)
			if c.PageIndex {
				indexes = append(indexes, "pages")
			}
			if c.BloomFilter {
				indexes = append(indexes, "bloom")
			}
		}
		first := groups[0].Columns[i]
		g.rows = append(g.rows, []string{
			printable(strings.Join(first.Path, "."), ""), size(bytes), fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(all, 1))),
			size(plain), first.Type, distinct(codecs), distinct(encodings), distinct(indexes),
		})
	}
	return g
}

func distinct(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func (a *app) inspectDatabase(dir string) error {
	tables, err := store.Inspect(dir)
	if err != nil {
		return err
	}
	g := grid{header: [][]string{{"table", "file", "rows", "size"}}, right: []bool{false, false, true, true}}
	for _, t := range tables {
		var bytes int64
		var files [][]string
		for _, f := range t.Files {
			bytes += f.Bytes
			files = append(files, []string{"", printable(f.Path, ""), humanize.Comma(f.Rows), size(f.Bytes)})
		}
		g.rows = append(g.rows, []string{printable(t.Schema+"."+t.Name, ""), count(int64(len(files)), "file"), humanize.Comma(t.Rows), size(bytes)})
		g.rows = append(g.rows, files...)
	}
	fmt.Fprintf(a.stdout, "%s: a database of %s\n", printable(dir, ""), count(int64(len(tables)), "table"))
	return g.print(a.stdout)
}
