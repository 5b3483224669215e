package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

const shellHelp = `End a statement with a semicolon. Tab completes a name, Up and Ctrl-R find earlier statements,
and Ctrl-C cancels a query or drops what you have typed.

  .tables        list the tables and views
  .format NAME   print results in another format, such as csv
  .help          show this
  .quit          leave, as Ctrl-D does`

func (a *app) shellCommand() *cobra.Command {
	s := &shell{app: a}
	cmd := &cobra.Command{
		Use:   "shell",
		Short: "Run SQL interactively, or a statement at a time from a pipe",
		Long: "Run SQL interactively. From a pipe, print each statement's result, and stop at the first error.\n" +
			"--timeout limits each statement.\n\n" + shellHelp,
		Example: `  ursusbridge shell --db shop
  ursusbridge shell < report.sql`,
		Args:              arguments(0, "no arguments (a database directory is given as --db)"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.started = true
			if err := s.output.complete(cmd, a); err != nil {
				return err
			}
			return s.run(cmd.Context())
		},
	}
	cmd.Flags().SortFlags = false
	s.output.register(cmd)
	a.script.params.register(cmd)
	a.database.register(cmd)
	return cmd
}

// shell runs statements on one connection, so that transactions, settings and temporary tables last.
type shell struct {
	*app
	output  outputFlags
	conn    adbc.Connection
	pending strings.Builder // the lines of a statement that has not ended

	// A shell on a terminal has these.
	editor     *lineEditor
	interrupts chan os.Signal
}

// errQuit ends the shell without a failure.
var errQuit = errors.New("quit")

func (s *shell) run(ctx context.Context) error {
	s.secrets = append(s.secrets, s.script.params.secrets()...)
	var db adbc.Database
	err := s.perform(ctx, func(ctx context.Context) (err error) {
		db, _, err = s.openDatabase(ctx)
		return err
	})
	if err != nil {
		return err
	}
	defer db.Close()
	s.conn, err = db.Open(ctx)
	if err != nil {
		return err
	}
	defer s.conn.Close()
	if terminalWidth(os.Stdin) > 0 && terminalWidth(s.stdout) > 0 {
		err = s.converse(ctx)
	} else {
		err = s.readAll(ctx, os.Stdin)
	}
	if err != nil && !errors.Is(err, errQuit) {
		return err
	}
	if rollsBack(ctx, s.conn) {
		return errOpenTransaction
	}
	return nil
}

// readAll runs the statements of a pipe or a file. The last needs no semicolon.
func (s *shell) readAll(ctx context.Context, input io.Reader) error {
	lines := newLineScanner(ctx, input)
	for lines.Scan() {
		if err := s.take(ctx, strings.TrimPrefix(lines.Text(), byteOrderMark)); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("reading standard input: %w", err)
	}
	return s.execute(ctx, s.pending.String())
}

// converse runs what a person types. An error ends only its own line.
func (s *shell) converse(ctx context.Context) error {
	// Ignore withdraws Ctrl-C from main, for which it means the end of the program.
	signal.Ignore(os.Interrupt)
	s.interrupts = make(chan os.Signal, 1)
	signal.Notify(s.interrupts, os.Interrupt)
	defer signal.Stop(s.interrupts)
	s.editor = s.newLineEditor(ctx)
	defer s.editor.Close()
	fmt.Fprintf(s.stdout, "ursusbridge %s. Enter .help for help.\n", version.Number)
	for {
		line, err := s.editor.read(ctx, s.pending.Len() > 0)
		switch {
		case errors.Is(err, errLineDropped):
			s.pending.Reset()
			continue
		case errors.Is(err, io.EOF):
			fmt.Fprintln(s.stdout)
			return nil
		case err != nil:
			return err
		}
		if err := s.takeTyped(ctx, line+"\n"); err != nil {
			return err
		}
	}
}

// takeTyped is take under a context that Ctrl-C cancels. It prints a failure, and returns only what ends the shell.
func (s *shell) takeTyped(ctx context.Context, line string) error {
	for len(s.interrupts) > 0 { // One that came too late for the last query is not meant for this one.
		<-s.interrupts
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-s.interrupts:
			cancel()
		case <-running.Done():
		}
	}()
	err := s.take(running, line)
	if err == nil || errors.Is(err, errQuit) || ctx.Err() != nil {
		return err
	}
	s.pending.Reset()
	s.printFailure(s.failureOf(running, err))
	return nil
}

// take adds a line, with its line break, and runs the statements that it ends.
func (s *shell) take(ctx context.Context, line string) error {
	if s.pending.Len() == 0 {
		if words := strings.Fields(line); isShellCommand(words) {
			s.remember(line)
			return s.command(ctx, words)
		}
		if isBlank(line) {
			return nil
		}
	}
	s.pending.WriteString(line)
	if s.pending.Len() > sql.MaxLength {
		return fmt.Errorf("a statement may have at most %d bytes", sql.MaxLength)
	}
	if !strings.Contains(line, ";") {
		return nil
	}
	statements, rest := splitStatements(s.pending.String())
	if len(statements) == 0 {
		return nil
	}
	s.pending.Reset()
	s.pending.WriteString(rest)
	s.remember(strings.Join(statements, ""))
	for _, statement := range statements {
		if err := s.execute(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *shell) remember(text string) {
	if s.editor != nil {
		s.editor.remember(text)
	}
}

func (s *shell) execute(ctx context.Context, statement string) error {
	if isBlank(statement) {
		return nil
	}
	if slices.ContainsFunc(pathsIn(tokensOf(statement)), fileio.IsStdin) {
		return errors.New("the shell reads its statements from standard input, so use query to read data from there")
	}
	if s.editor != nil {
		defer s.editor.names.forget()
	}
	q := query{sql: strings.TrimSpace(statement), params: s.script.params, conn: s.conn}
	return s.perform(ctx, func(ctx context.Context) error { return s.printResult(ctx, q, s.output) })
}

var quitWords = []string{".quit", ".exit", `\q`, "quit", "exit"}

func isShellCommand(words []string) bool {
	if len(words) == 0 {
		return false
	}
	return strings.HasPrefix(words[0], ".") || slices.Contains(quitWords, commandName(words))
}

func commandName(words []string) string { return strings.ToLower(strings.TrimSuffix(words[0], ";")) }

func (s *shell) command(ctx context.Context, words []string) error {
	name := commandName(words)
	switch {
	case slices.Contains(quitWords, name):
		return errQuit
	case name == ".help":
		_, err := fmt.Fprintln(s.stdout, shellHelp)
		return err
	case name == ".tables":
		return s.execute(ctx, "FROM information_schema.tables")
	case name == ".format":
		format := strings.TrimSuffix(strings.Join(words[1:], " "), ";")
		if err := checkFormat(format, s.stdout); err != nil {
			return err
		}
		s.output.format = format
		return nil
	}
	return fmt.Errorf("there is no command %s: see .help", words[0])
}
