// Command ursusbridge runs SQL over files and databases, exports the result to Parquet, and describes Parquet files.
//
// main.go holds the root command and the exit codes. Each command has its file, such as query.go or sync.go.
// database.go opens the built-in database from flags, and source.go runs a query on it or on another database, for
// which the foreign*.go files load the driver and guard its transaction. from.go chooses the source of an export,
// which may also be PostgreSQL (postgres.go). The other files print: tables, progress and notes,
// with control characters spelled out (terminal.go) and passwords hidden.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/bridge"
	_ "github.com/ursusbridge/ursusbridge/bridge/iceberg"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	_ "github.com/ursusbridge/ursusbridge/parquetio/libzstd"
)

// The exit codes, besides 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitPublished   = 3 // failed, but only after the new data was in place
	exitUncertain   = 4 // failed, and the store would not say whether the new data is in place
	exitInterrupted = 130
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
	database       databaseFlags
	secrets        []string
	notes          *notices
	started        bool // the command line was understood, so a failure is the job's
}

// usageError is a mistake in the command line that only a running command can notice.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// reworded is an error with another message.
type reworded struct {
	message string
	cause   error
}

func (e reworded) Error() string { return e.message }
func (e reworded) Unwrap() error { return e.cause }

// withoutStatus drops the status and the SQLSTATE that an adbc.Error puts around its message.
func withoutStatus(err error) error {
	e, ok := errors.AsType[adbc.Error](err)
	if !ok {
		return err
	}
	return reworded{message: strings.Replace(err.Error(), e.Error(), e.Msg, 1), cause: err}
}

// sqlComment matches SQL that starts with a comment. It would pass for a flag, so run puts a space before it.
var sqlComment = regexp.MustCompile(`^--(\s|[^=]*\n)`)

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	args = append([]string{}, args...)
	for i, arg := range args {
		if sqlComment.MatchString(arg) {
			args[i] = " " + arg
		}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	published := errors.Is(err, bridge.ErrPublished)
	uncertain := errors.Is(err, bridge.ErrUncertain)
	if ctx.Err() != nil && !published && !uncertain {
		fmt.Fprintln(stderr, "ursusbridge: interrupted")
		return exitInterrupted
	}
	message := secret.HideURLs(withoutStatus(err).Error())
	fmt.Fprintln(stderr, "ursusbridge:", printable(secret.Redact(message, a.secrets), "\n\t"))
	_, usage := errors.AsType[usageError](err)
	switch {
	case usage || !a.started:
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	case published:
		return exitPublished
	case uncertain:
		return exitUncertain
	}
	return exitFailed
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
		RunE:          incomplete("name a command: query, export, sync, inspect or vacuum"),
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("ursusbridge {{.Version}}\n")
	root.AddCommand(a.queryCommand(), a.exportCommand(), a.syncCommand(), a.inspectCommand(), a.vacuumCommand())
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

// job adapts a command's body to cobra.
func (a *app) job(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		defer errs.Recover(&err)
		a.started = true
		a.notes = a.newNotices()
		defer a.notes.finish()
		ctx := notice.To(cmd.Context(), a.notes.add)
		return body(rejects.WithJob(ctx, rejects.Job{Published: a.notes.addRejects}), args)
	}
}

// arguments is cobra.ExactArgs with a message that names them.
func arguments(n int, names string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("%s takes %s, but got %d arguments", cmd.Name(), names, len(args))
		}
		return nil
	}
}

func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
