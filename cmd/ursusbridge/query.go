package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

var formats = []string{"table", "csv", "jsonl", "arrow"}

func (a *app) queryCommand() *cobra.Command {
	var format string
	var maxRows uint
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run SQL and print the result",
		Long:  "Run SQL and print the result. Of several statements, the last one's result is printed.",
		Example: `  ursusbridge query "SELECT origin, count(*) FROM 'flights.parquet' GROUP BY origin"
  ursusbridge query --format jsonl "FROM 'logs/**/*.parquet' LIMIT 10"
  ursusbridge query --db shop "CREATE TABLE orders AS FROM 'orders.csv'"`,
		Args:              arguments(1, "the SQL, in quotes"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.job(func(ctx context.Context, args []string) error {
		if format == "" {
			if format = "csv"; terminalWidth(a.stdout) > 0 {
				format = "table"
			}
		}
		if cmd.Flag("max-rows").Changed && format != "table" {
			return usagef("--max-rows is for --format table; use LIMIT")
		}
		return a.query(ctx, args[0], format, maxRows)
	})
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&format, "format", "", "print in this `FORMAT`: table, csv, jsonl or arrow (default: table on a terminal, else csv)")
	cmd.Flags().UintVar(&maxRows, "max-rows", 100, "show at most `N` rows of a table; 0 shows all")
	a.database.register(cmd)
	completeWith(cmd, "format", formats...)
	return cmd
}

func (a *app) query(ctx context.Context, sql, format string, maxRows uint) error {
	out, width := a.stdout, terminalWidth(a.stdout)
	switch {
	case !slices.Contains(formats, format):
		return usagef("unknown format %q: use table, csv, jsonl or arrow", format)
	case format == "arrow" && width > 0:
		return usagef("--format arrow is binary: send it to a file or a pipe")
	case width > 0:
		out = printableWriter{out}
	}
	db, _, err := a.openDatabase()
	if err != nil {
		return err
	}
	src := query{sql: sql, open: func() (adbc.Database, error) { return db, nil }, anyLayout: format != "arrow"}.result(ctx)
	defer src.Release()
	switch {
	case src.Schema() == nil:
		return src.Err()
	case format == "arrow":
		return writeArrow(out, src)
	case src.Schema().NumFields() == 0:
		for src.Next() {
		}
		if format == "table" && src.affected > 0 && src.Err() == nil {
			fmt.Fprintln(out, count(src.affected, "row"), "affected")
		}
		return src.Err()
	case format == "table":
		return writeTable(out, src, maxRows, width)
	case format == "csv":
		return writeCSV(out, src)
	}
	return writeJSONLines(out, src)
}

// writeArrow writes an IPC stream. Its end marker is optional, so after a failure it ends inside a message,
// which no reader takes for a whole stream.
func writeArrow(w io.Writer, src array.RecordReader) error {
	writer := ipc.NewWriter(w, ipc.WithSchema(src.Schema()))
	for src.Next() {
		if err := writer.Write(src.RecordBatch()); err != nil {
			return err
		}
	}
	if err := src.Err(); err != nil {
		_, _ = io.WriteString(w, "\xff\xff\xff\xff\x08\x00\x00\x00\x00") // one byte of the eight that it announces
		return err
	}
	return writer.Close()
}

// eachBatch calls visit with each record of src as columns.
func eachBatch(src array.RecordReader, fields []column.Field, visit func(*column.Batch) error) error {
	var importer column.Importer
	for src.Next() {
		b, err := importer.Batch(src.RecordBatch(), fields)
		for lo := 0; err == nil && lo < b.Len; lo += column.BatchRows {
			err = visit(b.Slice(lo, min(lo+column.BatchRows, b.Len)))
		}
		if err != nil {
			return err
		}
	}
	return src.Err()
}
