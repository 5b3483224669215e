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
		Short: "Describe a Parquet file, a dataset, a lake table or a database directory",
		Long: `For a Parquet file, show the schema, the row groups and each column's share of the bytes.
For a dataset or a glob, list the files. For a Delta or Iceberg table, list its columns, versions and files.
For a database directory, list the tables and their current files.`,
		Example: `  ursusbridge inspect flights.parquet
  ursusbridge inspect s3://lake/flights
  ursusbridge inspect shop`,
		Args: arguments(1, "one file or directory"),
	}
	cmd.RunE = a.job(func(ctx context.Context, args []string) error {
		access, err := a.storeAccess(options)
		if err != nil {
			return err
		}
		return a.inspect(ctx, access, args[0])
	})
	addStoreOptions(cmd, &options)
	return cmd
}

func addStoreOptions(cmd *cobra.Command, options *[]string) {
	cmd.Flags().StringArrayVarP(options, "option", "o", nil,
		"set an S3 option as `KEY=VALUE`, such as ursus.s3.region=eu-west-1")
}

// storeAccess returns what a command that opens no database reaches, given the values of its --option.
func (a *app) storeAccess(options []string) (storage.Access, error) {
	opts, err := a.options("option", options)
	if err != nil {
		return storage.Access{}, err
	}
	var config stores.Config
	for key, value := range opts {
		if err := config.Set(key, value); err != nil {
			return storage.Access{}, usageError{err}
		}
	}
	return config.Access(), nil
}

func (a *app) inspect(ctx context.Context, access storage.Access, path string) error {
	if store.IsDatabase(path) {
		return a.inspectDatabase(path)
	}
	members, err := access.Members(ctx, path, filetype.None)
	if tableFormat := access.TableAt(path, err); tableFormat != "" {
		return a.inspectTable(ctx, access, tableFormat, path)
	}
	if err != nil {
		return err
	}
	isOneFile := len(members.Files) == 1 && members.Files[0].Path == storage.Shown(path)
	if !isOneFile {
		return a.inspectDataset(ctx, access, path, members)
	}
	f, err := readFooter(ctx, access, members.Files[0])
	if err != nil {
		return err
	}
	return a.inspectFile(f, members.Files[0])
}

// readFooter returns a Parquet file that is closed again, so that only its description can be used.
func readFooter(ctx context.Context, access storage.Access, entry storage.Entry) (*parquetio.File, error) {
	stored, err := access.OpenEntry(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return parquetio.Open(stored, stored.Size(), parquetio.OpenOptions{Name: entry.Path})
}

func (a *app) inspectDataset(ctx context.Context, access storage.Access, path string, members storage.Members) error {
	files := grid{header: [][]string{{"file", "rows", "row groups", "size"}}, right: []bool{false, true, true, true}}
	var rows, bytes int64
	for _, entry := range members.Files {
		f, err := readFooter(ctx, access, entry)
		if err != nil {
			return err
		}
		rows += f.NumRows()
		bytes += entry.Size
		files.rows = append(files.rows, []string{
			printable(entry.Path, ""), humanize.Comma(f.NumRows()), fmt.Sprint(f.NumRowGroups()), size(entry.Size),
		})
	}
	fmt.Fprintf(a.stdout, "%s: %s, %s, %s\n",
		printable(path, ""), count(rows, "row"), count(int64(len(members.Files)), "file"), size(bytes))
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
	groups := f.RowGroups()
	fmt.Fprintf(a.stdout, "%s: %s, %s, %s\n",
		printable(entry.Path, ""), count(f.NumRows(), "row"), count(int64(len(groups)), "row group"), size(entry.Size))
	return a.printSections([]section{
		{"Schema", schemaGrid(f)},
		{"Storage", storageGrid(groups)},
		{"Row groups", rowGroupGrid(groups)},
		{"Metadata", metadataGrid(f.Metadata())},
	})
}

type section struct {
	title string
	grid
}

// printSections leaves out those that are empty.
func (a *app) printSections(sections []section) error {
	for _, section := range sections {
		if len(section.rows) == 0 {
			continue
		}
		fmt.Fprintf(a.stdout, "\n%s\n", section.title)
		if err := section.print(a.stdout); err != nil {
			return err
		}
	}
	return nil
}

func schemaGrid(f *parquetio.File) grid {
	g := grid{header: [][]string{{"column", "type", "Arrow type", "nullable"}}}
	for _, field := range f.Schema().Fields() {
		sqlType := "(none)"
		if t, err := column.TypeFromArrow(field); err == nil {
			sqlType = t.String()
		}
		g.rows = append(g.rows, []string{
			printable(field.Name, ""), printable(sqlType, ""), printable(field.Type.String(), ""), fmt.Sprint(field.Nullable),
		})
	}
	return g
}

func rowGroupGrid(groups []parquetio.RowGroup) grid {
	g := grid{header: [][]string{{"row group", "rows", "size"}}, right: []bool{true, true, true}}
	for i, group := range groups {
		g.rows = append(g.rows, []string{fmt.Sprint(i), humanize.Comma(group.Rows), size(group.Bytes)})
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
		g.rows = append(g.rows, []string{printable(key, ""), text.Snip(printable(value, ""), maxValueWidth, "…")})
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

// storageGrid sums each leaf column over the row groups.
func storageGrid(groups []parquetio.RowGroup) grid {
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
			bytes += c.Bytes
			plain += c.UncompressedBytes
			codecs = append(codecs, c.Codec)
			encodings = append(encodings, c.Encodings...)
			if c.PageIndex {
				indexes = append(indexes, "pages")
			}
			if c.BloomFilter {
				indexes = append(indexes, "bloom")
			}
		}
		first := groups[0].Columns[i]
		share := fmt.Sprintf("%.1f%%", 100*float64(bytes)/float64(max(all, 1)))
		g.rows = append(g.rows, []string{
			printable(strings.Join(first.Path, "."), ""), size(bytes), share,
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
		g.rows = append(g.rows, []string{
			printable(t.Schema+"."+t.Name, ""), count(int64(len(files)), "file"), humanize.Comma(t.Rows), size(bytes),
		})
		g.rows = append(g.rows, files...)
	}
	fmt.Fprintf(a.stdout, "%s: a database of %s\n", printable(dir, ""), count(int64(len(tables)), "table"))
	return g.print(a.stdout)
}
