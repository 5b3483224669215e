package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

func (a *app) inspectCommand() *cobra.Command {
	var options []string
	var check bool
	var memoryLimit string
	cmd := &cobra.Command{
		Use:   "inspect FILE|DIR",
		Short: "Describe or check a Parquet file, a dataset, a lake table or a database directory",
		Long: `For a Parquet file, show the schema, each column's bounds, nulls and share of the bytes, and the row groups.
For a dataset or a glob, show the bounds and nulls, and list the files. A Delta or Iceberg table also has its versions.
For a database directory, list the tables and their current files.`,
		Example: `  ursusbridge inspect flights.parquet
  ursusbridge inspect s3://lake/flights --check
  ursusbridge inspect shop --json`,
		Args: arguments(1, "one file or directory"),
	}
	cmd.RunE = a.job(func(ctx context.Context, args []string) error {
		access, err := a.storeAccess(options)
		if err != nil {
			return err
		}
		limit, err := parseMemoryLimit(memoryLimit)
		if err != nil {
			return err
		}
		budget := mem.NewBudget(limit)
		collector.Follow(budget)
		defer collector.Forget(budget)
		return a.inspect(withMemoryLimit(ctx, limit), &inspector{access: access, check: check}, args[0])
	})
	cmd.Flags().BoolVar(&check, "check", false, "read every page of every file, and fail if one is damaged")
	cmd.Flags().StringVar(&memoryLimit, "memory-limit", "",
		"let reading hold `SIZE`, such as 512MB (default: half of the memory)")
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

// report is what inspect has found. Its fields are what --json prints.
type report interface {
	head() *reportHead
	summary() string // printable
	sections() []section
}

type reportHead struct {
	Kind    string `json:"kind"`
	Path    string `json:"path"`
	Rows    *int64 `json:"rows,omitempty"`
	Bytes   int64  `json:"bytes"`
	Checked bool   `json:"checked"`
}

func (h *reportHead) head() *reportHead { return h }

func (a *app) inspect(ctx context.Context, in *inspector, path string) error {
	r, err := in.describe(ctx, path)
	if err := cmp.Or(err, in.verdict()); err != nil {
		return err
	}
	r.head().Checked = in.check
	if a.json {
		return printJSON(a.stdout, r)
	}
	fmt.Fprintf(a.stdout, "%s: %s\n", printable(r.head().Path, ""), r.summary())
	if err := a.printSections(r.sections()); err != nil || !in.check {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "\nRead every page of %s, and found no damage.\n", count(in.files, "file"))
	return err
}

func (in *inspector) describe(ctx context.Context, path string) (report, error) {
	if store.IsDatabase(path) {
		return in.database(ctx, path)
	}
	members, err := in.access.Members(ctx, path, filetype.None)
	if tableFormat := in.access.TableAt(path, err); tableFormat != "" {
		return in.table(ctx, tableFormat, path)
	}
	if err != nil {
		return nil, err
	}
	isOneFile := len(members.Files) == 1 && members.Files[0].Path == storage.Shown(path)
	if !isOneFile {
		return in.dataset(ctx, storage.Shown(path), members)
	}
	f, err := in.readAndCheck(ctx, members.Files[0])
	if format := filetype.OfName(path); err != nil && format != filetype.Parquet && format.Readable() {
		return nil, fmt.Errorf("%w; for %s, run query with DESCRIBE or SUMMARIZE", err, format)
	}
	if err != nil {
		return nil, err
	}
	in.files++
	return describeFile(f, members.Files[0]), nil
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func countOrUnknown(n *int64) string {
	if n == nil {
		return "?"
	}
	return humanize.Comma(*n)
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
