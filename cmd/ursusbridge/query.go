package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/formats"
)

// outputFormats returns the values of --format.
func outputFormats() []string { return append([]string{"table"}, formats.Written()...) }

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
		if cmd.Flag("max-rows").Changed && format != "table" {
			return usagef("--max-rows is for --format table; use LIMIT")
		}
		return a.query(ctx, args[0], format, maxRows)
	})
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&format, "format", "",
		"print in this `FORMAT`: "+outputFormatList()+" (default: table on a terminal, else csv)")
	cmd.Flags().UintVar(&maxRows, "max-rows", defaultMaxRows, "show at most `N` rows of a table; 0 shows all")
	a.database.register(cmd)
	completeWith(cmd, "format", outputFormats()...)
	return cmd
}

func (a *app) query(ctx context.Context, sql, format string, maxRows uint) error {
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
	}
	return formats.ByName(format).Write(out, src.rows())
}
