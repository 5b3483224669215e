package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/mirror"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

type syncFlags struct {
	mirror.Options
	fromOptions, storeOptions []string
	memoryLimit               string
}

func (a *app) syncCommand() *cobra.Command {
	var f syncFlags
	cmd := &cobra.Command{
		Use:   "sync URI DEST",
		Short: "Make a directory equal to a PostgreSQL database, and transfer only what has changed",
		Long: `Make DEST/<schema>/<table> equal to the PostgreSQL database at URI as of one snapshot,
on disk or at s3://bucket/key. DEST must be new, empty, or made by an earlier sync.

Of a table with a primary key, only the changed rows are transferred. The role needs nothing but SELECT.
Each table appears whole or not at all, so a run that was killed can simply be repeated.

Exit codes: 0 done, 1 the run or some table failed, 2 bad usage, 124 timed out, 130 interrupted.`,
		Example: `  ursusbridge sync postgresql://me@db/shop lake/shop
  ursusbridge sync postgresql://me@db/shop s3://lake/shop --format delta --tables 'sales.*' --exclude '*_log'`,
		Args: arguments(2, "a PostgreSQL URI and a destination"),
		RunE: a.job(func(ctx context.Context, args []string) error { return a.sync(ctx, &f, args[0], args[1]) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&f.Selection.Tables, "tables", nil,
		"sync only the tables that match these `PATTERNS`, such as orders or 'sales.*'")
	flags.StringSliceVar(&f.Selection.Exclude, "exclude", nil, "leave out the tables that match these `PATTERNS`")
	flags.StringVar((*string)(&f.Format), "format", "",
		"write this `FORMAT`: parquet, delta or iceberg (default: that of the mirror at DEST, or parquet)")
	flags.BoolVar(&f.Verify, "verify", false, "compare each table's count and checksums with the source")
	flags.BoolVar(&f.Full, "full", false, "copy every table whole")
	flags.StringVar(&f.Parquet.Compression, "compression", "snappy", "the `CODEC`: snappy, zstd, gzip or none")
	flags.IntVar(&f.Parquet.Threads, "threads", 0, "write with `N` workers (default: every CPU)")
	flags.StringVar(&f.memoryLimit, "memory-limit", "", "hold about `SIZE`, such as 512MB (default: half of the memory)")
	flags.StringArrayVar(&f.fromOptions, "from-option", nil,
		"set PostgreSQL's option `KEY=VALUE`: infinity=clamp or connections=N")
	addStoreOptions(cmd, &f.storeOptions)
	completeWith(cmd, "format", string(bridge.FormatParquet), string(bridge.FormatDelta), string(bridge.FormatIceberg))
	completeWith(cmd, "compression", "snappy", "zstd", "gzip", "none")
	return cmd
}

// completeSync fills in the options that no flag sets directly, and checks them.
func (a *app) completeSync(f *syncFlags) error {
	// An unset shell variable must not select the whole database.
	if f.Selection.Tables != nil && len(f.Selection.Tables) == 0 {
		return usagef("--tables cannot be empty")
	}
	if err := cmp.Or(f.Selection.Validate(), f.Format.Validate(), f.Parquet.Validate()); err != nil {
		return usageError{err}
	}
	options, err := a.options("from-option", f.fromOptions)
	if err != nil {
		return err
	}
	f.Source.ClampAdvice = "--from-option infinity=clamp"
	for key, value := range options {
		if err := f.Source.Set(key, value); err != nil {
			return usagef("--from-option: %w", err)
		}
	}
	f.Access, err = a.storeAccess(f.storeOptions)
	return err
}

func (a *app) sync(ctx context.Context, f *syncFlags, uri, dest string) error {
	start := time.Now()
	a.secrets = append(a.secrets, secret.In(uri)...)
	if !postgres.IsURI(uri) && !strings.Contains(uri, "=") {
		return usagef("the first argument must be a PostgreSQL URI, such as postgresql://me@db/shop")
	}
	if dest == "" || dest == "-" || postgres.IsURI(dest) {
		return usagef("the destination must be a path or an s3:// address")
	}
	if err := a.completeSync(f); err != nil {
		return err
	}
	limit, err := parseMemoryLimit(f.memoryLimit)
	if err != nil {
		return err
	}
	budget := mem.NewBudget(limit)
	collector.Follow(budget)
	defer collector.Forget(budget)
	bar := startProgress(a.stderr, start)
	defer bar.stop()
	a.followSync(&f.Options, bar)
	report, err := mirror.Sync(withMemoryLimit(ctx, limit), uri, dest, f.Options)
	bar.stop()
	if err == nil || len(report.Tables) > 0 {
		a.printSyncReport(report, time.Since(start).Round(time.Millisecond), a.json)
	}
	return errors.Join(err, failedTables(report))
}

// followSync shows the current table on a terminal. Anywhere else it logs a line for each one that is done.
func (a *app) followSync(opts *mirror.Options, bar *progress) {
	var label string
	opts.Progress = bar.update
	opts.Started = func(table mirror.Name, position, tables int) {
		label = fmt.Sprintf("%d/%d %s", position+1, tables, printable(table.String(), ""))
		bar.label.Store(new(label))
		bar.update(bridge.Result{})
	}
	opts.Finished = func(outcome mirror.Outcome) {
		line := fmt.Sprintf("%s: %s", label, outcome.Status)
		switch {
		case terminalWidth(a.stderr) > 0:
		case a.json:
			_ = printJSON(a.stderr, map[string]string{"progress": line})
		default:
			fmt.Fprintln(a.stderr, line)
		}
	}
}

// failedTables returns an error that names each table that failed, or nil. It wraps none of their errors, since one
// table's exit code would not be true of the others.
func failedTables(report mirror.Report) error {
	var lines []string
	for _, table := range report.Tables {
		if table.Err != nil {
			lines = append(lines, fmt.Sprintf("%s: %v", printable(table.String(), ""), table.Err))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s failed:\n%s", len(lines), count(int64(len(report.Tables)), "table"),
		strings.Join(lines, "\n"))
}
