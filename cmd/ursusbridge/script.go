package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// scriptFlags say where a command's SQL comes from, and what its parameters are.
type scriptFlags struct {
	file   string
	params params
}

// register adds the flags to a command whose first argument is SQL.
func (s *scriptFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.file, "file", "f", "", "read the SQL from `FILE`, or from standard input for -")
	_ = cmd.MarkFlagFilename("file", "sql")
	s.params.register(cmd)
	checkArgs := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flag("file").Changed {
			return checkArgs(cmd, args)
		}
		if s.file == "" {
			return errors.New("--file cannot be empty")
		}
		if checkArgs(cmd, args) == nil {
			return errors.New("give the SQL as an argument or with --file, but not both")
		}
		return checkArgs(cmd, slices.Insert(slices.Clone(args), 0, s.file))
	}
}

// withScript gives a command's body the SQL as its first argument, wherever that came from.
func (a *app) withScript(body commandBody) commandBody {
	return func(ctx context.Context, args []string) error {
		if a.script.file != "" {
			text, err := detach.Call(ctx, func() (string, error) { return readScript(a.script.file) })
			if err != nil {
				return err
			}
			args = slices.Insert(slices.Clone(args), 0, text)
		}
		a.secrets = append(a.secrets, a.script.params.secrets()...)
		if err := a.script.params.check(ctx, args[0]); err != nil {
			return err
		}
		return body(ctx, args)
	}
}

// byteOrderMark is what some editors on Windows put before a text.
const byteOrderMark = "\uFEFF"

func readScript(path string) (string, error) {
	file := os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return "", usagef("--file: %w", err)
		}
		defer opened.Close()
		file = opened
	}
	text, err := io.ReadAll(io.LimitReader(file, sql.MaxLength+1))
	if err != nil {
		return "", usagef("--file: %w", err)
	}
	if len(text) > sql.MaxLength {
		return "", usagef("--file: %s has more than the %d bytes that SQL may have", path, sql.MaxLength)
	}
	return strings.TrimPrefix(string(text), byteOrderMark), nil
}

// params are the values of --param, by their names in lower case.
type params map[string]string

func (p *params) register(cmd *cobra.Command) {
	*p = params{}
	cmd.Flags().Var(p, "param", "set `NAME=VALUE` for $NAME in the SQL; it is always a value, and never SQL")
}

func (p *params) String() string { return "" }
func (p *params) Type() string   { return "param" }

func (p *params) Set(flag string) error {
	name, value, ok := strings.Cut(flag, "=")
	name = strings.ToLower(strings.TrimPrefix(name, "$"))
	_, repeated := (*p)[name]
	switch {
	case !ok || name == "":
		return errors.New("want NAME=VALUE")
	case repeated:
		return fmt.Errorf("%s has a value already", name)
	case !utf8.ValidString(value):
		return errors.New("the value is not UTF-8")
	}
	(*p)[name] = value
	return nil
}

// secrets returns the values, or their parts, that no message may show.
func (p *params) secrets() (found []string) {
	for name, value := range *p {
		if secret.IsKey(name) && name != "key" {
			found = append(found, value)
		} else if strings.Contains(value, "://") || secret.IsKey(value) {
			found = append(found, secret.In(value)...)
		}
	}
	return found
}

// check makes sure that the SQL uses exactly these parameters. One that it does not use is a mistake, such as '$day'
// in quotes, which would otherwise give a wrong result.
func (p *params) check(ctx context.Context, text string) error {
	if len(*p) == 0 {
		return nil
	}
	script, err := sql.ParseUntil(ctx, text, 0)
	if err != nil {
		return nil //nolint:nilerr // Running the SQL gives the same error, with its line.
	}
	unused := maps.Clone(*p)
	for _, name := range script.Params() {
		delete(unused, strings.ToLower(name))
	}
	if _, err := p.valuesFor(ctx, text); err != nil {
		return err
	}
	if names := slices.Sorted(maps.Keys(unused)); len(names) > 0 {
		return usagef("--param %s is not used: write $%[1]s in the SQL, outside any quotes", names[0])
	}
	return nil
}

// bind gives a statement the values that its SQL needs.
func (p *params) bind(ctx context.Context, stmt adbc.Statement, text string) error {
	if !strings.ContainsAny(text, "$?") {
		return nil
	}
	row, err := p.valuesFor(ctx, text)
	if err != nil || row == nil {
		return err
	}
	return stmt.Bind(ctx, row)
}

// valuesFor returns the row to bind to a script, or nil if it has no parameters or does not parse.
func (p *params) valuesFor(ctx context.Context, text string) (arrow.RecordBatch, error) {
	script, err := sql.ParseUntil(ctx, text, 0)
	if err != nil || len(script.Params()) == 0 {
		return nil, nil //nolint:nilerr // as in check
	}
	annotation := arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName}, []string{sql.TextParamExtension})
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range script.Params() {
		value, given := (*p)[strings.ToLower(name)]
		if !given {
			return nil, usagef("the SQL needs a value for $%s: add --param %[1]s=VALUE", name)
		}
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.Append(value)
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Metadata: annotation})
		columns = append(columns, builder.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1), nil
}
