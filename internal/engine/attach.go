package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

// This file attaches other catalogs, and finds and lists their tables.

// Attached returns the catalogs that are attached to the database.
func (db *Database) Attached() *attach.Set { return db.attached }

// MayHoldSecrets reports whether a text of SQL must not be quoted in a message.
func MayHoldSecrets(text string) bool { return sql.MayHoldSecrets(text) }

func (db *Database) storesConfig() stores.Config {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.stores
}

func (sc *scope) attach(ctx context.Context, st *plan.Attach) error {
	spec := attach.Spec{Name: st.Name, URI: st.URI, Options: st.Options}
	err := sc.db.attached.Attach(ctx, spec, st.OnConflict == plan.Replace)
	return ignoring(err, errs.Exists, st.OnConflict == plan.Ignore)
}

func (sc *scope) detach(st *plan.Detach) error {
	return ignoring(sc.db.attached.Detach(st.Name), errs.NotFound, st.IfExists)
}

// ignoring drops an error of one kind, for IF EXISTS and IF NOT EXISTS.
func ignoring(err error, kind errs.Kind, ignore bool) error {
	if ignore && errs.KindOf(err) == kind {
		return nil
	}
	return err
}

// attachment returns the attached catalog that a name lies in, or nil. A lone qualifier is a schema if there is one.
func (sc *scope) attachment(name plan.Name) (*attach.Attachment, attach.Name) {
	if name.Catalog == "" && name.Schema != "" && sc.txn.main.Get(name.Schema, "") == nil {
		name.Catalog = name.Schema
		name.Schema = ""
	}
	a := sc.db.attached.Get(name.Catalog)
	if a != nil && name.Schema == "" {
		name.Schema = a.Catalog.DefaultSchema()
	}
	return a, attach.Name{Schema: name.Schema, Table: name.Table}
}

// lookupAttached opens a table of an attached catalog, or returns nil. A statement sees one version of it, however
// often it names the table.
func (sc *scope) lookupAttached(ctx context.Context, a *attach.Attachment, name attach.Name) (*sql.Relation, error) {
	written := plan.Name{Catalog: a.Name, Schema: name.Schema, Table: name.Table}
	if r := sc.opened[written]; r != nil {
		return r, nil
	}
	ctx, ledger := mem.OpenLedger(ctx, sc.db.budget)
	defer ledger.Close()
	table, err := sc.loans.catalog(a).Table(ctx, name)
	if table == nil || err != nil {
		return nil, err
	}
	full := plan.Name{Catalog: a.Name, Schema: table.Name.Schema, Table: table.Name.Table}
	if r := sc.opened[full]; r != nil {
		return r, nil
	}
	if sc.watcher != nil {
		key := strings.Join([]string{full.Catalog, full.Schema, full.Table}, ".")
		if err := sc.watcher.relation(key, fmt.Sprintf("%x.%s", a.ID, table.Version)); err != nil {
			return nil, err
		}
	}
	if sc.opened == nil {
		sc.opened = map[plan.Name]*sql.Relation{}
	}
	r := &sql.Relation{Name: full, Source: table.Source, Attached: true}
	sc.opened[full] = r
	sc.opened[written] = r
	return r, nil
}

// Catalogs implements sql.Attached.
func (sc *scope) Catalogs() []string { return sc.db.attached.Names() }

// Query implements sql.Attached.
func (sc *scope) Query(ctx context.Context, catalog, text string) (source.Source, error) {
	a := sc.db.attached.Get(catalog)
	if a == nil {
		// The name is not shown, since a URI is easily given in its place.
		return nil, errs.New(errs.NotFound, "the first argument of remote_query is not the name of an attached catalog")
	}
	querier, ok := sc.loans.catalog(a).(attach.Querier)
	if !ok {
		return nil, errCannot(a, "remote_query")
	}
	return querier.Query(ctx, text)
}

// Tables implements sql.Attached.
func (sc *scope) Tables(ctx context.Context, catalog, schema string) (all []sql.Listed, err error) {
	a := sc.db.attached.Get(catalog)
	if a == nil {
		return nil, nil
	}
	schemas, err := a.Catalog.Schemas(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(slices.Values(schemas)) {
		if schema != "" && !strings.EqualFold(name, schema) {
			continue
		}
		tables, err := tablesIn(ctx, a, name)
		if err != nil {
			return nil, err
		}
		all = append(all, tables...)
	}
	return all, nil
}

func tablesIn(ctx context.Context, a *attach.Attachment, schema string) ([]sql.Listed, error) {
	entries, err := a.Catalog.Tables(ctx, schema)
	tables := make([]sql.Listed, len(entries))
	for i, e := range entries {
		tables[i] = sql.Listed{Name: plan.Name{Catalog: a.Name, Schema: schema, Table: e.Name}, View: e.View}
	}
	slices.SortFunc(tables, func(x, y sql.Listed) int { return strings.Compare(x.Name.Table, y.Name.Table) })
	return tables, err
}

// AttachedObjects is Objects for the attached catalogs, each of which comes first as an object with only its own name.
// Every level costs requests, so expand is asked before the schemas of a catalog, the tables of a schema or the
// columns of a table are fetched.
func (s *Session) AttachedObjects(ctx context.Context, expand func(plan.Name) bool) (objects []Object, err error) {
	for _, name := range s.db.attached.Names() {
		a := s.db.attached.Get(name)
		objects = append(objects, Object{Name: plan.Name{Catalog: name}})
		if a == nil || !expand(plan.Name{Catalog: name}) {
			continue
		}
		schemas, err := a.Catalog.Schemas(ctx)
		if err != nil {
			return nil, err
		}
		for _, schema := range slices.Sorted(slices.Values(schemas)) {
			inSchema, err := schemaObjects(ctx, a, schema, expand)
			if err != nil {
				return nil, err
			}
			objects = append(objects, inSchema...)
		}
	}
	return objects, nil
}

// schemaObjects describes one schema of an attached catalog, and then its tables.
func schemaObjects(
	ctx context.Context, a *attach.Attachment, schema string, expand func(plan.Name) bool,
) ([]Object, error) {
	objects := []Object{{Name: plan.Name{Catalog: a.Name, Schema: schema}}}
	if !expand(objects[0].Name) {
		return objects, nil
	}
	tables, err := tablesIn(ctx, a, schema)
	if err != nil {
		return nil, err
	}
	for _, listed := range tables {
		o := Object{Name: listed.Name, View: listed.View, Rows: -1}
		if expand(o.Name) {
			table, err := a.Catalog.Table(ctx, attach.Name{Schema: schema, Table: o.Name.Table})
			if err != nil && !sql.IsUnreadable(err) {
				return nil, err
			}
			if table != nil {
				o.Fields = table.Source.Fields()
			}
		}
		objects = append(objects, o)
	}
	return objects, nil
}
