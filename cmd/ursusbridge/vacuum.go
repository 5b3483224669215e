package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

type vacuumFlags struct {
	retention string
	dryRun    bool
	options   []string
}

func (a *app) vacuumCommand() *cobra.Command {
	var flags vacuumFlags
	cmd := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Remove the files that no recent version of a Delta or Iceberg table needs",
		Long: `Remove the files that no version within the retention period needs, and print their paths.
These are files that commits have replaced, and files of jobs that died. Older versions can then no longer be read.
Keep the period longer than any job that reads or writes the table, since its files would go too.`,
		Example: `  ursusbridge vacuum lake/flights --dry-run
  ursusbridge vacuum s3://lake/flights --retention 30d`,
		Args: arguments(1, "one table"),
	}
	cmd.RunE = a.job(func(ctx context.Context, args []string) error { return a.vacuum(ctx, args[0], flags) })
	cmd.Flags().StringVar(&flags.retention, "retention", "",
		"keep the versions of this `PERIOD`, such as 36h or 30d (default 7d, or the table's own if that is longer)")
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the files, and remove none")
	addStoreOptions(cmd, &flags.options)
	return cmd
}

var inDays = regexp.MustCompile(`^([0-9]{1,5})d$`)

// parseRetention returns nil if no period is given.
func parseRetention(text string) (*time.Duration, error) {
	if text == "" {
		return nil, nil
	}
	if days := inDays.FindStringSubmatch(text); days != nil {
		count, err := strconv.Atoi(days[1])
		return new(time.Duration(count) * 24 * time.Hour), err
	}
	period, err := time.ParseDuration(text)
	if err != nil || period < 0 {
		return nil, usagef("--retention takes a period such as 36h or 30d, not %q", text)
	}
	return &period, nil
}

func (a *app) vacuum(ctx context.Context, path string, flags vacuumFlags) error {
	retention, err := parseRetention(flags.retention)
	if err != nil {
		return err
	}
	access, err := a.storeAccess(flags.options)
	if err != nil {
		return err
	}
	format, err := tableFormatAt(ctx, access, path)
	if err != nil {
		return err
	}
	garbage, err := lake.FindGarbage(ctx, format, access, path, retention)
	if err != nil {
		return err
	}
	if !flags.dryRun {
		if err := garbage.Remove(ctx); err != nil {
			return err
		}
	}
	done := vacuumReport{Files: []string{}, DryRun: flags.dryRun}
	for _, file := range garbage.Files {
		done.Bytes += file.Size
		done.Files = append(done.Files, file.Path)
	}
	return a.printVacuum(done)
}

type vacuumReport struct {
	Files  []string `json:"files"`
	Bytes  int64    `json:"bytes"`
	DryRun bool     `json:"dry_run"`
}

func (a *app) printVacuum(done vacuumReport) error {
	if a.json {
		return printJSON(a.stdout, done)
	}
	for _, path := range done.Files {
		fmt.Fprintln(a.stdout, printable(path, ""))
	}
	verb := "removed"
	if done.DryRun {
		verb = "would remove"
	}
	fmt.Fprintf(a.stderr, "%s %s, %s\n", verb, count(int64(len(done.Files)), "file"), size(done.Bytes))
	return nil
}

// tableFormatAt returns the format of the table whose root is at path.
func tableFormatAt(ctx context.Context, access storage.Access, path string) (lake.Format, error) {
	_, err := access.List(ctx, path)
	if name := access.TableAt(path, err); name != "" {
		return lake.Lookup(name)
	}
	if err != nil && errs.KindOf(err) != errs.Unsupported {
		return nil, err
	}
	return nil, errs.New(errs.Invalid, "%s is not the root of a Delta or Iceberg table", path)
}
