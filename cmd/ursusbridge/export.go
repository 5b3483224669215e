package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
	"github.com/ursusbridge/ursusbridge/internal/storage/web"
)

// uriVariable keeps a password out of the process list.
const uriVariable = "URSUSBRIDGE_FROM_URI"

type exportFlags struct {
	bridge.Options
	overwrite, append, replace bool
	metadata                   []string
	csv                        csvFlags

	fromDriver, fromURI        string
	fromOptions, fromStatement []string
}

func (a *app) exportCommand() *cobra.Command {
	var f exportFlags
	cmd := &cobra.Command{
		Use:   "export SQL DEST",
		Short: "Write a query's result as a file, a dataset or a lake table",
		Long: `Write a query's result as Parquet, CSV, JSON lines or Arrow, or to a Delta or Iceberg table,
on disk or at s3://bucket/key. DEST's ending chooses the format, and .gz or .zst compresses text.
The name of a file or a table, in place of the SQL, stands for all of its rows.

DEST appears whole or not at all. It is a directory of files if it ends in a slash, or with
--partition-by, --file-size, --append, --replace-partitions or --upsert-by.

Exit codes: 0 done, 1 failed, 2 bad usage, 3 published but a later step failed,
4 not known whether it was published, 124 timed out, 130 interrupted.`,
		Example: `  ursusbridge export flights.csv flights.parquet
  ursusbridge export "SELECT * FROM 'flights.parquet' WHERE delay > 15" late.csv.gz
  ursusbridge export "FROM 'flights.parquet'" s3://lake/flights --partition-by origin --overwrite --verify
  ursusbridge export "FROM 'changes.csv'" orders --format delta --upsert-by id --merge-schema
  ursusbridge export --from-uri postgresql://db/shop "SELECT * FROM orders" orders.parquet`,
		SuggestFor: []string{"convert", "copy", "write"},
		Args:       arguments(2, "the SQL and a destination"),
		RunE: a.job(a.withScript(func(ctx context.Context, args []string) error {
			sql, err := a.queryOf(ctx, args[0], f.fromDriver != "" || f.fromURI != "")
			if err != nil {
				return err
			}
			dest := args[1]
			if sql != args[0] && startsQuery.MatchString(dest) {
				return usagef("export takes the SQL first, and then the destination")
			}
			ctx, downloads := web.ShareVisits(ctx) // A link may work only once, and a wrong guess starts again.
			defer downloads.Close()
			export := func(ctx context.Context) error { return a.export(ctx, &f, sql, dest) }
			return guess.Try(rejects.ExportingTo(ctx, dest), export)
		})),
	}
	cmd.Flags().SortFlags = false
	a.script.register(cmd)
	f.register(cmd)
	a.database.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("from-driver", "db")
	cmd.MarkFlagsMutuallyExclusive("from-uri", "db")
	return cmd
}

func (f *exportFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.overwrite, "overwrite", false, "replace DEST if it exists")
	flags.BoolVar(&f.append, "append", false, "add files to the dataset at DEST")
	flags.BoolVar(&f.replace, "replace-partitions", false, "replace only the partitions that get rows")
	flags.StringSliceVar(&f.UpsertBy, "upsert-by", nil, "replace the rows that have the same `COLUMNS`, and add the rest")
	flags.BoolVar(&f.MergeSchema, "merge-schema", false, "add new columns, leave missing ones null, and widen types")
	flags.StringVar((*string)(&f.Format), "format", "",
		"write this `FORMAT`: "+strings.Join(exportFormats(), ", ")+" (default: by DEST, or parquet)")
	flags.StringSliceVar(&f.PartitionBy, "partition-by", nil, "write key=value directories for these `COLUMNS`")
	flags.Var((*byteSize)(&f.FileBytes), "file-size", "start a new file at about this `SIZE`, such as 256MB")
	flags.BoolVar(&f.Verify, "verify", false, "reread every file and compare checksums before publishing")
	flags.StringVar((*string)(&f.Compat), "compat", "", "write only what this `READER` reads: spark")
	flags.StringVar(&f.Parquet.Encodings, "encodings", "",
		"the `SET` of encodings: standard (the default), or compact for smaller files that fastparquet misreads")
	flags.StringVar(&f.Compression, "compression", "",
		"the `CODEC`: zstd, gzip, none, snappy (Parquet's default) or lz4 (for Arrow)")
	flags.IntVar(&f.CompressionLevel, "compression-level", 0, "the `LEVEL`: 1 to 22 for zstd, 1 to 9 for gzip")
	flags.Int64Var(&f.Parquet.RowGroupRows, "row-group-rows", 0, "end a row group at `N` rows (default 1048576)")
	flags.Var((*byteSize)(&f.Parquet.RowGroupBytes), "row-group-bytes",
		"end a row group at this `SIZE` before encoding (default 64MiB)")
	flags.StringSliceVar(&f.Parquet.BloomFilters, "bloom-filter", nil, "write bloom filters for these `COLUMNS`")
	flags.StringArrayVar(&f.metadata, "metadata", nil, "put `KEY=VALUE` in each file's footer")
	f.csv.register(cmd)
	flags.StringVar(&f.fromDriver, "from-driver", "",
		"run the SQL on another database, through postgresql or the ADBC driver `NAME_OR_PATH`")
	flags.StringVar(&f.fromURI, "from-uri", "",
		"that database's `URI`; postgresql://... needs no driver (default with --from-driver: $"+uriVariable+")")
	flags.StringArrayVar(&f.fromOptions, "from-option", nil,
		"set that database's option `KEY=VALUE`; PostgreSQL has infinity=clamp and connections=N")
	flags.StringArrayVar(&f.fromStatement, "from-statement-option", nil, "set that statement's option `KEY=VALUE`")
	cmd.MarkFlagsMutuallyExclusive("overwrite", "append", "replace-partitions")
	cmd.MarkFlagsMutuallyExclusive("overwrite", "upsert-by", "replace-partitions")
	completeWith(cmd, "encodings", "standard", "compact")
	completeWith(cmd, "format", exportFormats()...)
	completeWith(cmd, "compat", string(bridge.CompatSpark))
	completeWith(cmd, "compression", "snappy", "zstd", "gzip", "lz4", "none")
}

func exportFormats() []string {
	return []string{"parquet", "csv", "jsonl", "arrow", "arrows", "delta", "iceberg"}
}

// byteSize is a flag such as 256MB.
type byteSize int64

func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(s string) error {
	n, err := humanize.ParseBytes(s)
	if err != nil || n == 0 || n > math.MaxInt64 {
		return fmt.Errorf("want a size such as 256MB")
	}
	*b = byteSize(n)
	return nil
}

// complete fills in the options that no flag sets directly, and checks them.
func (f *exportFlags) complete(dest string) (err error) {
	switch {
	case f.overwrite:
		f.Mode = bridge.Overwrite
	case f.append:
		f.Mode = bridge.Append
	case f.replace:
		f.Mode = bridge.ReplacePartitions
	}
	if f.PartitionBy != nil && len(f.PartitionBy) == 0 {
		return usagef("--partition-by cannot be empty")
	}
	if f.UpsertBy != nil && len(f.UpsertBy) == 0 {
		return usagef("--upsert-by cannot be empty")
	}
	if f.Parquet.RowGroupRows < 0 {
		return usagef("--row-group-rows cannot be negative")
	}
	if f.fromDriver == "" && postgres.IsURI(f.fromURI) {
		f.fromDriver = builtinPostgres
	}
	if f.fromDriver == "" && (f.fromURI != "" || f.fromOptions != nil || f.fromStatement != nil) {
		return usagef("--from-uri and the other --from flags need --from-driver, unless the URI is postgresql://...")
	}
	f.Parquet.Metadata, err = pairs("metadata", f.metadata)
	if err != nil {
		return err
	}
	f.CSV = f.csv.options()
	if err := f.Check(dest); err != nil {
		return usageError{err}
	}
	return nil
}

func (a *app) export(ctx context.Context, f *exportFlags, sql, dest string) error {
	start := time.Now()
	if err := f.complete(dest); err != nil {
		return err
	}
	if dest == "" || dest == "-" {
		return usagef("the destination must be a path or an s3:// address")
	}
	db, access, err := a.openDatabase(ctx)
	if err != nil {
		return err
	}
	if threads, err := db.GetOption(driver.OptionThreads); err == nil {
		f.Parquet.Threads, _ = strconv.Atoi(threads)
	}
	src, err := a.openSource(ctx, f, db, sql)
	if err != nil {
		db.Close()
		return err
	}
	defer src.Release()
	bar := startProgress(a.stderr, start)
	defer bar.stop()
	f.Progress = bar.update
	caller := publish.Caller{Access: access, Overwrite: "--overwrite", PartitionBy: "--partition-by"}
	caller.MergeSchema = "--merge-schema"
	done, err := exportTo(withMemoryLimit(ctx, memoryLimitOf(db)), db, src.rows(), dest, f.OnBehalfOf(caller))
	if errors.Is(err, publish.ErrNoPartitions) {
		err = usagef("--replace-partitions needs --partition-by")
	}
	if err := src.settle(err); err != nil {
		return err
	}
	bar.stop()
	a.printSummary(done, dest, time.Since(start).Round(time.Millisecond), a.json)
	return nil
}

// printSummary ignores its own failure: the data is published, so the job has succeeded.
func (a *app) printSummary(done bridge.Result, dest string, elapsed time.Duration, asJSON bool) {
	if !asJSON {
		fmt.Fprintf(a.stdout, "Wrote %s to %s in %s\n", describeResult(done), printable(dest, ""), elapsed)
		return
	}
	// One division gives the shortest decimal, which Duration.Seconds, a sum of two floats, may not.
	seconds := float64(elapsed) / float64(time.Second)
	out := summary{Rows: done.Rows, Bytes: done.Bytes, Files: done.Files, Seconds: seconds}
	out.Rejected = a.notes.rejectedRows()
	_ = json.NewEncoder(a.stdout).Encode(out)
}

type summary struct {
	Rows    int64   `json:"rows"`
	Bytes   int64   `json:"bytes"`
	Files   int     `json:"files"`
	Seconds float64 `json:"seconds"`

	Rejected *int64 `json:"rejected,omitempty"` // nil unless the SQL names a file of rejects
}

func describeResult(r bridge.Result) string {
	size := humanize.Bytes(uint64(r.Bytes))
	if r.Replaced > 0 {
		size = humanize.Comma(r.Replaced) + " replaced, " + size
	}
	return fmt.Sprintf("%s (%s, %s)", count(r.Rows, "row"), size, count(int64(r.Files), "file"))
}

// count gives a number with its noun, such as "1 row" or "2,500 rows".
func count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}
