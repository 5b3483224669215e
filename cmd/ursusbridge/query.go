package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// outputFormats returns the values of --format.
func outputFormats() []string { return []string{"table", "csv", "jsonl", "arrow"} }

func outputFormatList() string { return english.WordSeries(outputFormats(), "or") }

func defaultFormat(stdout io.Writer) string {
	if terminalWidth(stdout) > 0 {
		return "table"
	}
	return "csv"
}

const defaultMaxRows = 100

func (a *app) queryCommand() *cobra.Command {
	var format string
	var maxRows uint
	var csv csvFlags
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
			format = defaultFormat(a.stdout)
		}
		if err := csv.check(cmd, format == "csv"); err != nil {
			return err
		}
		if cmd.Flag("max-rows").Changed && format != "table" {
			return usagef("--max-rows is for --format table; use LIMIT")
		}
		return a.query(ctx, args[0], format, maxRows, csv.options())
	})
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&format, "format", "",
		"print in this `FORMAT`: "+outputFormatList()+" (default: table on a terminal, else csv)")
	cmd.Flags().UintVar(&maxRows, "max-rows", defaultMaxRows, "show at most `N` rows of a table; 0 shows all")
	csv.register(cmd)
	a.database.register(cmd)
	completeWith(cmd, "format", outputFormats()...)
	return cmd
}

func (a *app) query(ctx context.Context, sql, format string, maxRows uint, csv bridge.CSVOptions) error {
	out := a.stdout
	width := terminalWidth(a.stdout)
	switch {
	case !slices.Contains(outputFormats(), format):
		return usagef("unknown format %q: use %s", format, outputFormatList())
	case format == "arrow" && width > 0:
		return usagef("--format arrow is binary: send it to a file or a pipe")
	case width > 0:
		out = printableWriter{out}
	}
	encoder, err := encode.New(encode.Options{Format: encode.Format(format), CSV: encode.CSVOptions(csv), Live: true})
	if err != nil {
		return usageError{err}
	}
	db, _, err := a.openDatabase(ctx)
	if err != nil {
		return err
	}
	q := query{sql: sql, open: func() (adbc.Database, error) { return db, nil }, asStream: format != "arrow"}
	src := q.result(ctx)
	defer src.Release()
	switch {
	case src.Schema() == nil:
		return src.Err()
	case src.Schema().NumFields() == 0 && format != "arrow":
		for src.Next() {
		}
		if format == "table" && src.affected > 0 && src.Err() == nil {
			fmt.Fprintln(out, count(src.affected, "row"), "affected")
		}
		return src.Err()
	case format == "table":
		return writeTable(out, src.rows(), maxRows, width)
	case format == "arrow":
		return encode.StreamRecords(out, src.rows())
	}
	return printRows(ctx, out, encoder, src.rows())
}

// printRows prints rows as they come, and so also those before a failure.
func printRows(ctx context.Context, out io.Writer, encoder *encode.Encoder, src array.RecordReader) error {
	fields, err := column.FromArrow(src.Schema())
	if err != nil {
		return err
	}
	w, err := encoder.NewWriter(ctx, out, fields)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fileio.EachBatch(src, fields, w.Write); err != nil {
		_ = w.Flush() // The query's error matters more than that of the rows before it.
		return err
	}
	return w.Close()
}
