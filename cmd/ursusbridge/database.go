package main

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/machine"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// databaseFlags are the built-in database's options.
type databaseFlags struct {
	dir         string
	threads     string
	memoryLimit string
	filesRoot   string
	readOnly    bool
	extra       []string // KEY=VALUE

	attach        []string // NAME=URI
	attachOptions []string // NAME.KEY=VALUE
}

func (d *databaseFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&d.dir, "db", "", "keep tables in the database directory `DIR` (default: in memory)")
	flags.StringVar(&d.threads, "threads", "", "use `N` workers (default: every CPU)")
	flags.StringVar(&d.memoryLimit, "memory-limit", "",
		"let queries hold `SIZE`, such as 512MB (default: half of the memory)")
	flags.StringVar(&d.filesRoot, "files-root", "", "read and write files only below `DIR`, and turn the network off")
	flags.BoolVar(&d.readOnly, "read-only", false, "open --db for reading, beside a process that writes")
	flags.StringArrayVarP(&d.extra, "option", "o", nil,
		"set any database option as `KEY=VALUE`, such as ursus.s3.region=eu-west-1")
	flags.StringArrayVar(&d.attach, "attach", nil, "attach a catalog as `NAME=URI`, whose tables are NAME.schema.table")
	flags.StringArrayVar(&d.attachOptions, "attach-option", nil,
		"set an option of ATTACH as `NAME.KEY=VALUE`, such as lake.warehouse=sales")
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

// addTo sets the options that have a flag of their own. Such a flag wins over --option.
func (d *databaseFlags) addTo(opts map[string]string) {
	for key, value := range map[string]string{
		driver.OptionURI:         d.dir,
		driver.OptionThreads:     d.threads,
		driver.OptionMemoryLimit: d.memoryLimit,
		driver.OptionFilesRoot:   d.filesRoot,
	} {
		if value != "" {
			opts[key] = value
		}
	}
	if d.readOnly {
		opts[driver.OptionReadOnly] = adbc.OptionValueEnabled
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
		a.secrets = append(a.secrets, secret.In(value)...)
		if secret.IsKey(key) {
			a.secrets = append(a.secrets, value)
		}
	}
	return parsed, err
}

// openDatabase opens the built-in database, and returns what its SQL may reach.
func (a *app) openDatabase(ctx context.Context) (*driver.Database, storage.Access, error) {
	opts, err := a.options("option", a.database.extra)
	if err != nil {
		return nil, storage.Access{}, err
	}
	a.database.addTo(opts)
	access, err := accessOf(opts)
	if err != nil {
		return nil, access, err
	}
	db, err := driver.Open(opts)
	if errors.Is(err, driver.ErrInvalid) || errors.Is(err, errors.ErrUnsupported) {
		return nil, access, usageError{withoutStatus(err)}
	}
	if err != nil {
		return nil, access, err
	}
	if err := a.attachCatalogs(ctx, db); err != nil {
		_ = db.Close()
		return nil, access, err
	}
	return db, access, nil
}

// memoryLimitOf returns the bytes that a database's queries may hold.
func memoryLimitOf(db *driver.Database) int64 {
	limit, _ := db.GetOption(driver.OptionMemoryLimit) // An open database has this option, and it is a size.
	bytes, _ := humanize.ParseBytes(limit)
	return int64(bytes)
}

// parseMemoryLimit returns the bytes of --memory-limit, for a command that opens no database.
func parseMemoryLimit(flag string) (int64, error) {
	if flag == "" {
		return machine.Memory() / 2, nil
	}
	bytes, err := humanize.ParseBytes(flag)
	if err != nil || bytes == 0 || bytes > math.MaxInt64/2 {
		return 0, usagef("--memory-limit must be a size, such as 512MB")
	}
	return int64(bytes), nil
}

// withMemoryLimit returns a context in which the readers and writers of a job that runs no query keep to a limit.
func withMemoryLimit(ctx context.Context, bytes int64) context.Context {
	ctx, _ = mem.OpenLedger(ctx, mem.NewBudget(bytes)) // Nothing else uses the budget, so nothing needs giving back.
	return ctx
}

// accessOf returns the files and stores that a database with these options may reach.
func accessOf(opts map[string]string) (storage.Access, error) {
	config := stores.Config{Root: opts[driver.OptionFilesRoot]}
	for key, value := range opts {
		if stores.IsOption(key) {
			if err := config.Set(key, value); err != nil {
				return storage.Access{}, usageError{err}
			}
		}
	}
	return config.Access(), nil
}
