package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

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

// outputFlags say how query and shell print a result.
type outputFlags struct {
	format  string
	maxRows uint
	csv     csvFlags
}

func (o *outputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.format, "format", "",
		"print in this `FORMAT`: "+outputFormatList()+" (default: table on a terminal, else csv)")
	cmd.Flags().UintVar(&o.maxRows, "max-rows", defaultMaxRows, "show at most `N` rows of a table; 0 shows all")
	o.csv.register(cmd)
	completeWith(cmd, "format", outputFormats()...)
}

// complete chooses the default format, and checks the flags.
func (o *outputFlags) complete(cmd *cobra.Command, a *app) error {
	if a.json {
		o.format = cmp.Or(o.format, "jsonl")
	}
	o.format = cmp.Or(o.format, defaultFormat(a.stdout))
	if err := cmp.Or(checkFormat(o.format, a.stdout), o.csv.check(cmd, o.format == "csv")); err != nil {
		return err
	}
	if cmd.Flag("max-rows").Changed && o.format != "table" {
		return usagef("--max-rows is for --format table; use LIMIT")
	}
	if _, err := o.encoder(); err != nil {
		return usageError{err}
	}
	return nil
}

func checkFormat(format string, stdout io.Writer) error {
	switch {
	case !slices.Contains(outputFormats(), format):
		return usagef("unknown format %q: use %s", format, outputFormatList())
	case format == "arrow" && terminalWidth(stdout) > 0:
		return usagef("--format arrow is binary: send it to a file or a pipe")
	}
	return nil
}

func (o *outputFlags) encoder() (*encode.Encoder, error) {
	opts := encode.Options{Format: encode.Format(o.format), Live: true}
	if o.format == "csv" {
		opts.CSV = encode.CSVOptions(o.csv.options())
	}
	return encode.New(opts)
}

func (a *app) queryCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run SQL and print the result",
		Long: `Run SQL and print the result. Of several statements, the last one's result is printed.
The name of a file or a table, in place of the SQL, stands for all of its rows.`,
		Example: `  ursusbridge query "SELECT origin, count(*) FROM 'flights.parquet' GROUP BY origin"
  ursusbridge query --format jsonl "FROM 'logs/**/*.parquet' LIMIT 10"
  ursusbridge query --db shop "CREATE TABLE orders AS FROM 'orders.csv'"
  ursusbridge query -f report.sql --param day=2024-01-31 --timeout 5m`,
		SuggestFor:        []string{"sql", "run", "cat"},
		Args:              arguments(1, "the SQL, in quotes"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = a.job(a.withScript(func(ctx context.Context, args []string) error {
		if err := output.complete(cmd, a); err != nil {
			return err
		}
		sql, err := a.queryOf(ctx, args[0], false)
		if err != nil {
			return err
		}
		db, _, err := a.openDatabase(ctx)
		if err != nil {
			return err
		}
		open := func() (adbc.Database, error) { return db, nil }
		return a.printResult(ctx, query{sql: sql, params: a.script.params, open: open}, output)
	}))
	cmd.Flags().SortFlags = false
	a.script.register(cmd)
	output.register(cmd)
	a.database.register(cmd)
	return cmd
}

// printResult runs a query on the built-in database.
func (a *app) printResult(ctx context.Context, q query, output outputFlags) error {
	out := a.stdout
	width := terminalWidth(a.stdout)
	if width > 0 {
		out = printableWriter{out}
	}
	format := output.format
	q.asStream = format != "arrow"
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
		return writeTable(ctx, out, src.rows(), output.maxRows, width)
	case format == "arrow":
		return encode.StreamRecords(out, src.rows())
	}
	encoder, err := output.encoder()
	if err != nil {
		return err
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
