package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/files"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// scope is what one statement sees. It is the binder's sql.Catalog.
type scope struct {
	Settings
	db         *Database
	txn        *txn
	schema     string
	readOnly   bool
	access     storage.Access
	registered map[catalog.Key]*registration // for their names only: to read one, a statement takes a loan
	loans      *loans
	funcs      *function.Env
	watcher    watcher // nil unless result partitions are being made or read
	repeated   bool    // the statement runs once for each of several rows of parameters

	guesses      *guess.Attempt  // nil unless the statement's result must confirm types that its readers guessed
	rejectsFiles map[string]bool // those that the statement has published

	opened map[plan.Name]*sql.Relation // the tables of attached catalogs
}

// watcher sees what the binder reads, so that a result partition can record the versions and check them later.
type watcher interface {
	// relation is told of each table or view that is looked up, with its version: empty if there is none.
	relation(name, version string) error
	// open opens the files of a table function such as read_parquet.
	open(ctx context.Context, sc *scope, function string, paths []string, options fileOptions) (source.Source, error)
}

// fileOptions are the named arguments of a table function that reads files.
type fileOptions = map[string]*column.Vector

// env returns what the binder works with, for one row of parameters.
func (sc *scope) env(params []*column.Vector) sql.Env {
	return sql.Env{
		Catalog:     sc,
		Attached:    sc,
		Func:        sc.funcs,
		Params:      params,
		Open:        sc.openFiles,
		Run:         sc.each,
		Disabled:    sc.Disabled,
		MemoryLimit: sc.db.budget.Limit(),
	}
}

func (sc *scope) openFiles(
	ctx context.Context, function string, paths []string, options fileOptions,
) (source.Source, error) {
	ctx, ledger := mem.OpenLedger(ctx, sc.db.budget)
	defer ledger.Close()
	if sc.watcher != nil {
		return sc.watcher.open(ctx, sc, function, paths, options)
	}
	return files.Open(ctx, sc.access, function, paths, options)
}

func (sc *scope) config() exec.Config {
	return exec.Config{
		Threads:    sc.Threads,
		BatchRows:  sc.BatchRows,
		SpillBytes: int64(sc.SpillBytes),
		Memory:     sc.db.budget,
		GiveWay:    sc.db.tables.GiveWay,
		Disabled:   sc.Disabled,
	}
}

// frozen returns a scope that the session's later statements do not change.
func (sc *scope) frozen() *scope {
	out := *sc
	out.txn = &txn{main: sc.txn.main.Frozen(), temp: sc.txn.temp.Frozen()}
	return &out
}

// qualify fills in the catalog and the schema. A lone qualifier is a schema if there is one, else a catalog.
func (sc *scope) qualify(name plan.Name) plan.Name {
	namesCatalog := strings.EqualFold(name.Schema, MainCatalog) || strings.EqualFold(name.Schema, TempCatalog)
	if name.Catalog == "" && namesCatalog && sc.txn.main.Get(name.Schema, "") == nil {
		name.Catalog = name.Schema
		name.Schema = ""
	}
	name.Catalog = strings.ToLower(cmp.Or(name.Catalog, MainCatalog))
	if name.Catalog == TempCatalog {
		name.Schema = cmp.Or(name.Schema, catalog.DefaultSchema)
	}
	name.Schema = cmp.Or(name.Schema, sc.schema)
	return name
}

// txnOf returns the transaction on the catalog of a qualified name, or nil.
func (sc *scope) txnOf(name plan.Name) *catalog.Txn {
	switch name.Catalog {
	case MainCatalog:
		return sc.txn.main
	case TempCatalog:
		return sc.txn.temp
	}
	return nil
}

// get returns the table or view at a qualified name, or nil.
func (sc *scope) get(name plan.Name) *catalog.Entry {
	if t := sc.txnOf(name); t != nil && name.Table != "" {
		return t.Get(name.Schema, name.Table)
	}
	return nil
}

// resolve is qualify for an object that exists, where a temporary one hides the others.
func (sc *scope) resolve(name plan.Name) plan.Name {
	temp := plan.Name{Catalog: TempCatalog, Schema: cmp.Or(name.Schema, catalog.DefaultSchema), Table: name.Table}
	if name.Catalog == "" && sc.get(temp) != nil {
		return temp
	}
	return sc.qualify(name)
}

func (sc *scope) registration(name plan.Name) *registration {
	if name.Catalog != MainCatalog {
		return nil
	}
	return sc.registered[catalog.KeyOf(name.Schema, name.Table)]
}

// Lookup implements sql.Catalog.
func (sc *scope) Lookup(ctx context.Context, name plan.Name) (*sql.Relation, error) {
	if a, within := sc.attachment(name); a != nil {
		return sc.lookupAttached(ctx, a, within)
	}
	name = sc.resolve(name)
	e := sc.get(name)
	var r *registration
	if e == nil && name.Catalog == MainCatalog {
		r = sc.loans.table(sc.db, catalog.KeyOf(name.Schema, name.Table))
	}
	if sc.watcher != nil {
		version := ""
		if e != nil {
			version = versionOf(e)
		} else if r != nil {
			version = fmt.Sprintf("%x", r.id)
		}
		if err := sc.watcher.relation(strings.ToLower(name.Schema+"."+name.Table), version); err != nil {
			return nil, err
		}
	}
	switch {
	case e != nil:
		return sc.relation(name.Catalog, e), nil
	case r != nil:
		return &sql.Relation{Name: r.name, Source: r.sourceFor(sc.loans)}, nil
	}
	return nil, nil
}

// versionOf returns a text that changes whenever a table's rows do.
func versionOf(e *catalog.Entry) string { return fmt.Sprintf("%x.%x.%d", e.ID, e.Epoch, e.Rows()) }

func (sc *scope) relation(catalogName string, e *catalog.Entry) *sql.Relation {
	name := plan.Name{Catalog: catalogName, Schema: e.Schema, Table: e.Name}
	if e.Kind == plan.View {
		return &sql.Relation{Name: name, SQL: e.SQL, Fields: e.Fields}
	}
	keys := func() [][]int { return sql.IndexedColumns(e.Fields, e.Constraints) }
	return &sql.Relation{
		Name:        name,
		Source:      catalog.Table{Entry: e, Indexes: sc.db.indexes, Keys: keys},
		Stored:      true,
		Defaults:    e.Defaults,
		Constraints: e.Constraints,
	}
}

// Names implements sql.Catalog.
func (sc *scope) Names() []plan.Name {
	return slices.DeleteFunc(sc.objects(), func(n plan.Name) bool { return n.Table == "" })
}

// IndexOwner implements sql.Catalog.
func (sc *scope) IndexOwner(schema, index string) plan.Name {
	for _, catalogName := range []string{TempCatalog, MainCatalog} {
		if e := sc.txnOf(plan.Name{Catalog: catalogName}).IndexOwner(schema, index); e != nil {
			return plan.Name{Catalog: catalogName, Schema: e.Schema, Table: e.Name}
		}
	}
	return plan.Name{}
}

// objects lists the schemas, tables and views in order.
func (sc *scope) objects() (names []plan.Name) {
	for _, catalogName := range []string{MainCatalog, TempCatalog} {
		for _, e := range sc.txnOf(plan.Name{Catalog: catalogName}).Entries() {
			names = append(names, plan.Name{Catalog: catalogName, Schema: e.Schema, Table: e.Name})
		}
	}
	for _, r := range sc.registered {
		if sc.get(r.name) == nil {
			names = append(names, r.name)
		}
	}
	slices.SortFunc(names, func(a, b plan.Name) int {
		return cmp.Or(
			strings.Compare(b.Catalog, a.Catalog), // reversed, so that the main catalog comes first
			strings.Compare(a.Schema, b.Schema),
			strings.Compare(a.Table, b.Table),
		)
	})
	return names
}

// Current implements sql.Catalog.
func (sc *scope) Current() plan.Name { return plan.Name{Catalog: MainCatalog, Schema: sc.schema} }

// writable returns the transaction in which to change an object with a qualified name.
func (sc *scope) writable(name plan.Name) (*catalog.Txn, error) {
	t := sc.txnOf(name)
	switch {
	case t == nil:
		return nil, errs.New(errs.NotFound, "catalog %q does not exist: there are %s and %s",
			name.Catalog, strings.Join(append(sc.Catalogs(), MainCatalog), ", "), TempCatalog)
	case t == sc.txn.temp: // temporary objects can always be changed
	case sc.db.readOnly:
		return nil, errs.New(errs.Denied, "the database is read-only")
	case sc.readOnly:
		return nil, errs.New(errs.Denied, "the connection or its transaction is read-only")
	case sc.get(name) == nil && sc.registration(name) != nil:
		return nil, errs.New(errs.Exists, "%q is registered by the program, so SQL can only read it", name.Table)
	}
	return t, nil
}

// table returns a stored table that is to be changed.
func (sc *scope) table(name plan.Name) (*catalog.Txn, *catalog.Entry, error) {
	name = sc.resolve(name)
	t, err := sc.writable(name)
	e := sc.get(name)
	switch {
	case err != nil:
		return nil, nil, err
	case e == nil:
		return nil, nil, errMissing(plan.Table, name.Table)
	case e.Kind != plan.Table:
		return nil, nil, errs.New(errs.Invalid, "%q is a view, not a table", e.Name)
	}
	return t, e, nil
}

var objectNames = map[plan.Object]string{plan.Table: "table", plan.View: "view", plan.Schema: "schema"}

func errMissing(kind plan.Object, name string) error {
	return errs.New(errs.NotFound, "%s %q does not exist", objectNames[kind], name)
}

func errNoSchema(name string) error { return errMissing(plan.Schema, name) }
