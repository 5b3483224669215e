// Command ursusbridge runs SQL over files and databases, exports the result to Parquet, and describes Parquet files.
//
// main.go holds the root command, failure.go the exit codes, timeout.go the time limit, and script.go the flags -f and
// --param. pipes.go keeps a full pipe from holding up a job that is stopped. usage.go words mistakes in the command
// line, and names.go tells the name of a file or a table from SQL.
//
// Each command has the files that bear its name. database.go opens the built-in database from flags, and
// source.go runs a query on it or on another database, for which the foreign*.go files load the driver and guard its
// transaction. from.go chooses the source of an export, which may also be PostgreSQL (postgres.go). The other files
// print: tables, JSON, progress and notes, with control characters spelled out (terminal.go) and passwords hidden.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/ursusbridge/ursusbridge/bridge/iceberg"
	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	_ "github.com/ursusbridge/ursusbridge/parquetio/libzstd"
)

func main() {
	collector.Tune()
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup it must stay ignored
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for the cleanup
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// app is one run of the program.
type app struct {
	stdout, stderr io.Writer
	pipes          pipes
	database       databaseFlags
	script         scriptFlags
	timeout        timeLimit
	json           bool
	secrets        []string
	notes          *notices
	started        bool // the command line was understood, so a failure is the job's
}

// sqlComment matches SQL that starts with a comment. It would pass for a flag, so run puts a space before it.
var sqlComment = regexp.MustCompile(`^--(\s|[^=]*\n)`)

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{}
	a.pipes.follow(ctx)
	a.stdout = a.pipes.guard(stdout)
	a.stderr = a.pipes.guard(stderr)
	root := a.rootCommand()
	args = append([]string{}, args...)
	for i, arg := range args {
		if sqlComment.MatchString(arg) {
			args[i] = " " + arg
		}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDiffers):
		return exitDiffers
	case !a.started:
		a.json = asksForJSON(args)
	}
	f := a.failureOf(ctx, err)
	a.printFailure(f)
	if f.ExitCode == exitUsage && !a.json {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	return f.ExitCode
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ursusbridge",
		Short: "Run SQL over files and databases, and export the result to Parquet",
		Example: `  ursusbridge query "SELECT count(*) FROM 'flights.parquet'"
  ursusbridge export "SELECT * FROM 'flights.csv'" flights.parquet
  ursusbridge inspect flights.parquet`,
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          incomplete("name a command: query, shell, export, sync, diff, inspect or vacuum"),
	}
	root.SetFlagErrorFunc(suggestFlag)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("ursusbridge {{.Version}}\n")
	root.AddCommand(a.queryCommand(), a.shellCommand(), a.exportCommand(), a.syncCommand())
	root.AddCommand(a.diffCommand(), a.inspectCommand(), a.vacuumCommand())
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results, notes and errors as JSON")
	root.PersistentFlags().Var(&a.timeout, "timeout", "stop after this `TIME`, such as 90s or 1h30m, with exit code 124")
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Example = "  source <(ursusbridge completion bash)"
		completion.RunE = incomplete("name a shell: bash, zsh, fish or powershell")
	}
	return root
}

// incomplete is the body of a command that does nothing without a subcommand.
func incomplete(advice string) func(*cobra.Command, []string) error {
	return func(*cobra.Command, []string) error { return usagef("%s", advice) }
}

// commandBody is the work of a command.
type commandBody func(ctx context.Context, args []string) error

// job adapts a command's body to cobra.
func (a *app) job(body commandBody) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		return a.perform(cmd.Context(), func(ctx context.Context) error { return body(ctx, args) })
	}
}

// perform does a command's work, or that of one statement of the shell, within the time limit and with its notes.
func (a *app) perform(ctx context.Context, work func(context.Context) error) (err error) {
	defer errs.Recover(&err)
	a.notes = a.newNotices()
	defer a.notes.finish()
	ctx = notice.To(ctx, a.notes.add)
	ctx = rejects.WithJob(ctx, rejects.Job{Published: a.notes.addRejects})
	return a.timeout.run(ctx, func(limited context.Context) error {
		limited, end := detach.WithCaller(limited)
		defer end()
		a.pipes.follow(limited)
		defer func() {
			if limited.Err() == nil {
				a.pipes.follow(ctx)
			}
		}()
		return work(limited)
	})
}

func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
