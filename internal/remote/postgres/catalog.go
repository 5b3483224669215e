package postgres

import (
	"cmp"
	"context"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

func init() {
	schemes := []string{"postgresql://", "postgres://"}
	attach.Register(attach.Kind{Type: "postgres", Schemes: schemes, ReadOnlyByDefault: true, Open: openCatalog})
}

// catalog is an attached database.
type catalog struct {
	pool          *pool
	defaultSchema string
	pushdown      bool
	watchdog      *watchdog // of one statement, or nil outside a catalogSnapshot
}

func openCatalog(ctx context.Context, spec attach.Spec) (attach.Catalog, error) {
	pushdown, err := remote.TakePushdown(spec.Options)
	if err != nil {
		return nil, err
	}
	options := Options{ClampAdvice: "ATTACH's option INFINITY 'clamp'", pace: &detach.Pace{}}
	if spec.FromHost {
		options.ClampAdvice = "--attach-option " + spec.Name + ".infinity=clamp"
	}
	for key, value := range spec.Options {
		if err := options.Set(key, value); err != nil {
			return nil, err
		}
	}
	c := &catalog{pool: &pool{uri: spec.URI, options: options}, pushdown: pushdown}
	err = c.pool.read(ctx, func(s *Session) (err error) {
		c.defaultSchema, err = s.fetchValue(ctx, "SELECT pg_catalog.current_schema()")
		return err
	})
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *catalog) Close() { c.pool.close() }

func (c *catalog) DefaultSchema() string { return cmp.Or(c.defaultSchema, "public") }

// Schemas leaves out the server's own, whose tables can still be named.
func (c *catalog) Schemas(ctx context.Context) (schemas []string, err error) {
	err = c.pool.read(ctx, func(s *Session) error {
		schemas, err = s.fetchColumn(ctx, `
			SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'`)
		return err
	})
	return schemas, err
}

// relationsOfSchema is the end of a query for the tables and views in the schema $1.
const relationsOfSchema = `
	FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
	WHERE nspname = $1::pg_catalog.text AND relkind IN ('r', 'p', 'f', 'v', 'm')`

func (c *catalog) Tables(ctx context.Context, schema string) (entries []attach.Entry, err error) {
	err = c.pool.read(ctx, func(s *Session) error {
		rows, err := s.Fetch(ctx, "SELECT relname, relkind IN ('v', 'm')"+relationsOfSchema, schema)
		for _, row := range rows {
			entries = append(entries, attach.Entry{Name: row[0], View: row[1] == "t"})
		}
		return err
	})
	return entries, err
}

// Table serves listings. A statement reads through Snapshot.
func (c *catalog) Table(ctx context.Context, name attach.Name) (*attach.Table, error) {
	return c.table(ctx, name, func(ctx context.Context) (*Session, error) { return c.pool.begin(ctx, beginReadOnly) })
}

// Snapshot shares one watchdog among a statement's catalogs, since two of them may be the same database.
func (c *catalog) Snapshot(others []attach.Catalog) attach.Catalog {
	own := *c
	own.watchdog = &watchdog{}
	for _, other := range others {
		if other, ok := other.(*catalogSnapshot); ok {
			own.watchdog = other.watchdog
		}
	}
	return &catalogSnapshot{catalog: &own, snapshot: snapshot{pool: c.pool}}
}

// watch returns the context for the work of a session of the pool, which a deadlock cancels. release gives it back.
func (c *catalog) watch(ctx context.Context, s *Session, w *watchdog) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	w.add(s, cancel)
	return ctx, func() {
		w.remove(s)
		cancel(nil)
		c.pool.release(s)
	}
}

// catalogSnapshot is the catalog as one statement sees it.
type catalogSnapshot struct {
	*catalog
	snapshot snapshot
}

func (c *catalogSnapshot) Close() { c.snapshot.close() }

func (c *catalogSnapshot) Table(ctx context.Context, name attach.Name) (*attach.Table, error) {
	return c.table(ctx, name, c.snapshot.join)
}

func (c *catalogSnapshot) Query(ctx context.Context, sql string) (source.Source, error) {
	return c.query(ctx, sql, c.snapshot.join)
}

// fetchColumn is Fetch for a query of one column.
func (s *Session) fetchColumn(ctx context.Context, sql string, args ...string) ([]string, error) {
	rows, err := s.Fetch(ctx, sql, args...)
	values := make([]string, len(rows))
	for i, row := range rows {
		values[i] = row[0]
	}
	return values, err
}

// findSchema returns the server's spelling of a schema, or the given one if there is no such schema.
func (s *Session) findSchema(ctx context.Context, written string) (string, error) {
	schemas, err := s.fetchColumn(ctx, "SELECT nspname FROM pg_catalog.pg_namespace")
	if err != nil {
		return "", err
	}
	found, err := attach.Match(written, schemas)
	return cmp.Or(found, written), err
}

// find returns the server's spelling of as much of a name as exists, and whether the table does.
func (s *Session) find(ctx context.Context, name attach.Name) (_ attach.Name, exists bool, err error) {
	if strings.Contains(name.Schema+name.Table, "\x00") {
		return name, false, errs.New(errs.Invalid, "a name in PostgreSQL cannot hold a zero byte")
	}
	const byName = "SELECT relname" + relationsOfSchema + " AND relname = $2::pg_catalog.text"
	exact, err := s.fetchValue(ctx, byName, name.Schema, name.Table)
	if exact != "" || err != nil {
		return name, exact != "", err
	}
	name.Schema, err = s.findSchema(ctx, name.Schema)
	if err != nil {
		return name, false, err
	}
	tables, err := s.fetchColumn(ctx, "SELECT relname"+relationsOfSchema, name.Schema)
	if err != nil {
		return name, false, err
	}
	found, err := attach.Match(name.Table, tables)
	name.Table = cmp.Or(found, name.Table)
	return name, found != "", err
}

func qualified(name attach.Name) string {
	return sqltext.Name(name.Schema) + "." + sqltext.Name(name.Table)
}
