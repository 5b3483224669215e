package main

import (
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// databaseFlags are the built-in database's options.
type databaseFlags struct {
	named    map[string]*string // by option
	readOnly bool
	extra    []string
}

func (d *databaseFlags) register(cmd *cobra.Command) {
	if d.named == nil {
		d.named = map[string]*string{}
	}
	for _, f := range [][3]string{
		{"db", adbc.OptionKeyURI, "keep tables in the database directory `DIR` (default: in memory)"},
		{"threads", "ursus.threads", "use `N` workers (default: every CPU)"},
		{"memory-limit", "ursus.memory_limit", "let queries hold `SIZE`, such as 512MB (default: half of the memory)"},
		{"files-root", "ursus.files.root", "read and write files only below `DIR`, and turn s3:// off"},
	} {
		if d.named[f[1]] == nil {
			d.named[f[1]] = new(string)
		}
		cmd.Flags().StringVar(d.named[f[1]], f[0], "", f[2])
	}
	cmd.Flags().BoolVar(&d.readOnly, "read-only", false, "open --db for reading, beside a process that writes")
	cmd.Flags().StringArrayVarP(&d.extra, "option", "o", nil, "set any database option as `KEY=VALUE`, such as ursus.s3.region=eu-west-1")
	_ = cmd.MarkFlagDirname("db")
	_ = cmd.MarkFlagDirname("files-root")
	// An unset shell variable must not lift the confinement, or send a table to memory.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"db", "files-root"} {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return usagef("--%s cannot be empty", name)
			}
		}
		return nil
	}
}

// pairs parses repeated KEY=VALUE flags.
func pairs(flag string, list []string) (map[string]string, error) {
	parsed := map[string]string{}
	for _, pair := range list {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, usagef("--%s takes KEY=VALUE", flag)
		}
		parsed[key] = value
	}
	return parsed, nil
}

// options is pairs for settings, whose passwords it keeps out of messages.
func (a *app) options(flag string, list []string) (map[string]string, error) {
	parsed, err := pairs(flag, list)
	for key, value := range parsed {
		if a.secrets = append(a.secrets, secretsIn(value)...); secretKey.MatchString(key) {
			a.secrets = append(a.secrets, value)
		}
	}
	return parsed, err
}

// openDatabase opens the built-in database, and returns what its SQL may reach.
func (a *app) openDatabase() (*driver.Database, storage.Access, error) {
	opts, err := a.options("option", a.database.extra)
	if err != nil {
		return nil, storage.Access{}, err
	}
	for key, value := range a.database.named {
		if *value != "" {
			opts[key] = *value
		}
	}
	if a.database.readOnly {
		opts["ursus.read_only"] = adbc.OptionValueEnabled
	}
	access, err := accessOf(opts)
	if err != nil {
		return nil, access, err
	}
	db, err := driver.Open(opts)
	if e, ok := err.(adbc.Error); ok && (e.Code == adbc.StatusInvalidArgument || e.Code == adbc.StatusNotImplemented) { //nolint:errorlint // never wrapped
		return nil, access, usagef("%s", e.Msg)
	} else if err != nil {
		return nil, access, err
	}
	if limit, err := db.GetOption("ursus.memory_limit"); err == nil {
		bytes, _ := humanize.ParseBytes(limit)
		collector.Limit(int64(bytes))
	}
	return db, access, nil
}

func accessOf(opts map[string]string) (storage.Access, error) {
	config := stores.Config{Root: opts["ursus.files.root"]}
	for key, value := range opts {
		if strings.HasPrefix(key, s3.OptionPrefix) {
			if err := config.S3.Set(key, value); err != nil {
				return storage.Access{}, usageError{err}
			}
		}
	}
	return config.Access(), nil
}
