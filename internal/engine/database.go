package engine

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/machine"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/storage/disk"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// The two catalogs: the database's, and each session's own.
const (
	MainCatalog = "ursus"
	TempCatalog = "temp"
)

// Database is a catalog, in memory or in a directory, and what its sessions share. It is safe for concurrent use.
type Database struct {
	id       uint64 // tells this database from others in a result partition
	uri      string
	readOnly bool
	budget   *mem.Budget
	catalog  *catalog.Catalog
	store    *store.Store // nil in memory
	tables   *catalog.TableMemory
	indexes  *catalog.IndexMemory
	attached *attach.Set

	mu         sync.Mutex
	settings   Settings
	stores     stores.Config
	registered map[catalog.Key]*registration // copied on each change, so a statement can keep it without the lock
	jobs       map[*bridge.Job]*Session      // the exports that are in progress, with their owners
	sessions   int
	closed     bool
}

func defaultMemoryLimit() int64 { return machine.Memory() / 2 }

// Open opens a database.
func Open(options map[string]string) (db *Database, err error) {
	db = &Database{id: rand.Uint64(), budget: mem.NewBudget(defaultMemoryLimit())}
	db.indexes = catalog.NewIndexMemory(db.budget)
	db.jobs = map[*bridge.Job]*Session{}
	db.attached = attach.NewSet(db.storesConfig, MainCatalog, TempCatalog, "information_schema")
	for key, value := range options {
		switch key {
		case OptionURI:
			db.uri = value
		case OptionDriverPath:
			db.attached.DriverPath = filepath.SplitList(value)
		case OptionReadOnly:
			db.readOnly, err = ParseBool(key, value)
		default:
			err = db.Set(key, value)
		}
		if err != nil {
			return nil, err
		}
	}
	dir, err := directory(db.uri)
	if err != nil {
		return nil, err
	}
	if dir == "" {
		db.tables = catalog.NewTableMemory(db.budget, catalog.NewCache(db.budget))
		db.catalog = catalog.InMemory(db.tables)
	} else {
		db.store, err = store.Open(dir, store.Options{ReadOnly: db.readOnly, Memory: db.budget})
		if err != nil {
			return nil, err
		}
		db.tables = catalog.NewTableMemory(db.budget, db.store.Cache())
		db.catalog = db.store.Catalog()
	}
	collector.Follow(db.budget)
	return db, nil
}

// Close refuses new sessions, and aborts the exports in progress. The directory stays locked until the last session
// has closed.
func (db *Database) Close() error {
	defer db.unregisterIfIdle()
	db.abortJobs(func(*bridge.Job, *Session) bool { return true })
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return errClosed("database")
	}
	db.closed = true
	return db.closeIfIdle()
}

func (db *Database) closeIfIdle() error {
	if !db.closed || db.sessions > 0 {
		return nil
	}
	db.catalog = nil
	db.tables.Close()
	db.indexes.Clear()
	collector.Forget(db.budget)
	db.attached.Close()
	if db.store != nil {
		return db.store.Close()
	}
	return nil
}

func errClosed(what string) error { return errs.New(errs.State, "the %s is closed", what) }

// Set sets an option.
func (db *Database) Set(key, value string) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	switch {
	case db.closed:
		return errClosed("database")
	case key == OptionURI || key == OptionReadOnly || key == OptionDriverPath:
		return errs.New(errs.State, "%s cannot change once the database is open", key)
	case key == OptionMemoryLimit:
		return db.setMemoryLimit(value)
	case key == OptionFilesRoot:
		return db.setRoot(value)
	case stores.IsOption(key):
		return db.stores.Set(key, value)
	}
	return db.settings.Set(key, value)
}

func (db *Database) setMemoryLimit(value string) (err error) {
	limit := defaultMemoryLimit()
	if value != "" {
		limit, err = parseBytes(OptionMemoryLimit, value)
		if err != nil {
			return err
		}
	}
	db.budget.SetLimit(limit)
	if db.catalog != nil { // the database is open
		collector.Follow(db.budget)
	}
	return nil
}

func parseBytes(name, value string) (int64, error) {
	n, err := humanize.ParseBytes(value)
	if err != nil || int64(n) <= 0 {
		return 0, errs.New(errs.Invalid, "%s must be a size such as 512MB, not %q", name, value)
	}
	return int64(n), nil
}

// setRoot fixes the directory now, so that a change of working directory cannot move it. An empty value is
// refused: it is more likely an unset variable than a wish for no confinement.
func (db *Database) setRoot(value string) error {
	root, err := disk.Resolve(value)
	if err != nil || !isDirectory(root) {
		return errs.New(errs.Invalid, "%s must be a directory, and %q is none", OptionFilesRoot, value)
	}
	db.stores.Root = root
	return nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Get returns an option, and whether there is one of that name.
func (db *Database) Get(key string) (string, bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	switch {
	case key == OptionURI:
		return db.uri, true
	case key == OptionReadOnly:
		return strconv.FormatBool(db.readOnly), true
	case key == OptionMemoryLimit:
		return strconv.FormatInt(db.budget.Limit(), 10), true
	case key == OptionDriverPath:
		return strings.Join(db.attached.DriverPath, string(filepath.ListSeparator)), true
	case key == OptionFilesRoot:
		return db.stores.Root, true
	case stores.IsOption(key):
		return db.stores.Get(key)
	}
	return db.effective().Get(key)
}

// effective returns the database's settings, with the defaults filled in. The caller holds db.mu.
func (db *Database) effective() Settings {
	defaults := Settings{
		Threads:     runtime.GOMAXPROCS(0),
		BatchRows:   defaultBatchRows,
		Strings:     StringsUTF8,
		Zone:        "UTC",
		IntegerSums: SumsInt128,
	}
	return db.settings.Over(defaults)
}
