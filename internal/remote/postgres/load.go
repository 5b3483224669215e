package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// maxNameBytes is the length at which the server cuts a name short, with no more than a notice.
const maxNameBytes = 63

// change calls f in a transaction, and commits that if f succeeds.
func (c *catalog) change(ctx context.Context, f func(context.Context, *Session) error) error {
	s, err := c.pool.begin(ctx, "BEGIN;")
	if err != nil {
		return err
	}
	ctx, release := c.watch(ctx, s, cmp.Or(c.watchdog, &watchdog{}))
	defer release()
	if err := f(ctx, s); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.commit(ctx)
}

// commit waits a moment longer than ctx lasts, since only the server's answer tells whether it happened.
func (s *Session) commit(ctx context.Context) error {
	lingering, cancel := detach.Linger(ctx, s.options.pace.Patience())
	defer cancel()
	err := s.Exec(lingering, "COMMIT")
	if err != nil && s.conn.IsClosed() {
		return errs.New(errs.IO, "%w: PostgreSQL did not confirm the commit, so look at the table before you try again: %s",
			storage.ErrUncertain, err.Error())
	}
	return err
}

func checkName(name string) error {
	if len(name) > maxNameBytes || strings.Contains(name, "\x00") {
		return errs.New(errs.Invalid, "a name in PostgreSQL has at most %d bytes, and no zero byte: %q", maxNameBytes, name)
	}
	return nil
}

func (c *catalog) CreateSchema(ctx context.Context, schema string) error {
	if err := checkName(schema); err != nil {
		return err
	}
	return c.changeSchema(ctx, "CREATE SCHEMA ", schema)
}

func (c *catalog) DropSchema(ctx context.Context, schema string) error {
	if err := checkName(schema); err != nil {
		return err
	}
	return c.changeSchema(ctx, "DROP SCHEMA ", schema)
}

func (c *catalog) changeSchema(ctx context.Context, verb, written string) error {
	return c.change(ctx, func(ctx context.Context, s *Session) error {
		schema, err := s.findSchema(ctx, written)
		if err != nil {
			return err
		}
		return s.Exec(ctx, verb+sqltext.Name(schema))
	})
}

func (c *catalog) DropTable(ctx context.Context, written attach.Name) error {
	return c.change(ctx, func(ctx context.Context, s *Session) error {
		name, exists, err := s.find(ctx, written)
		if err != nil {
			return err
		}
		if !exists {
			return errs.New(errs.NotFound, "table %s does not exist", qualified(name))
		}
		return s.Exec(ctx, "DROP TABLE "+qualified(name))
	})
}

// Write loads the rows by COPY.
func (c *catalog) Write(ctx context.Context, w attach.Write) (count int64, err error) {
	rows, err := remote.BatchesOf(ctx, w.Rows)
	if err != nil {
		return 0, err
	}
	err = c.change(ctx, func(ctx context.Context, s *Session) error {
		name, exists, err := s.find(ctx, w.Name)
		if err := cmp.Or(err, w.Mode.Check(name, exists)); err != nil {
			return err
		}
		switch {
		case !exists:
			count, err = s.create(ctx, name, rows)
		case w.Mode == attach.Replace:
			count, err = s.replace(ctx, name, rows)
		default:
			count, err = s.insert(ctx, name, rows)
		}
		return err
	})
	return count, err
}

func (s *Session) create(ctx context.Context, name attach.Name, rows remote.Batches) (int64, error) {
	if err := cmp.Or(checkName(name.Schema), checkName(name.Table)); err != nil {
		return 0, err
	}
	var names, definitions []string
	for _, f := range rows.Fields {
		if err := checkName(f.Name); err != nil {
			return 0, err
		}
		definition := typeName(f.Type)
		if definition == "" {
			return 0, errs.New(errs.Unsupported,
				"column %q is %.200s, for which PostgreSQL has no type: cast it, or convert it with to_json", f.Name, f.Type)
		}
		if f.NotNull {
			definition += " NOT NULL"
		}
		names = append(names, f.Name)
		definitions = append(definitions, sqltext.Name(f.Name)+" "+definition)
	}
	if err := s.Exec(ctx, "CREATE TABLE "+qualified(name)+" ("+strings.Join(definitions, ", ")+")"); err != nil {
		return 0, err
	}
	return s.copyIn(ctx, name, names, rows)
}

// replace fills a new table before it drops the old one. The rows may come from that, through another connection,
// which would wait for the DROP's lock for ever.
func (s *Session) replace(ctx context.Context, name attach.Name, rows remote.Batches) (int64, error) {
	staged := attach.Name{Schema: name.Schema, Table: fmt.Sprintf("ursusbridge_%016x", rand.Uint64())}
	count, err := s.create(ctx, staged, rows)
	if err != nil {
		return 0, err
	}
	return count, s.Exec(ctx, fmt.Sprintf("DROP TABLE %s; ALTER TABLE %s RENAME TO %s",
		qualified(name), qualified(staged), sqltext.Name(name.Table)))
}

func (s *Session) insert(ctx context.Context, name attach.Name, rows remote.Batches) (int64, error) {
	described, err := s.Fetch(ctx, `
		SELECT attname, atttypid, atttypmod FROM pg_catalog.pg_attribute
		WHERE attrelid = $1::pg_catalog.regclass AND attnum > 0 AND NOT attisdropped`, qualified(name))
	if err != nil {
		return 0, err
	}
	var all, names []string
	types := map[string]typeID{}
	for _, row := range described {
		all = append(all, row[0])
		types[row[0]] = parseTypeID(row[1], row[2])
	}
	for _, f := range rows.Fields {
		found, err := attach.Match(f.Name, all)
		if err != nil {
			return 0, err
		}
		if found == "" {
			return 0, errs.New(errs.Invalid, "table %s has no column %q", qualified(name), f.Name)
		}
		if err := s.checkTarget(ctx, f, types[found]); err != nil {
			return 0, err
		}
		names = append(names, found)
	}
	if err := s.checkMoney(ctx); err != nil {
		return 0, err
	}
	return s.copyIn(ctx, name, names, rows)
}

// checkTarget refuses a struct that is not of its column's type, since the server takes the fields by position.
// Only an ingest can have one: INSERT casts its rows.
func (s *Session) checkTarget(ctx context.Context, f column.Field, id typeID) error {
	target, err := s.codecOf(ctx, id)
	if err != nil {
		return err
	}
	if holdsStruct(f.Type) && !f.Type.Equal(target.typ) {
		return errs.New(errs.Invalid, "column %q is %.200s, and the table has %.200s", f.Name, f.Type, target.typ)
	}
	return nil
}

func holdsStruct(t *column.Type) bool {
	return t.Kind == column.Struct || t.IsNested() && holdsStruct(t.Elem())
}

// checkMoney refuses to load a money, at any depth of the session's types, where its point would not be read as one.
func (s *Session) checkMoney(ctx context.Context) error {
	if s.codecs[typeID{oid: moneyOID, modifier: -1}] == nil {
		return nil
	}
	same, err := s.fetchValue(ctx, "SELECT '1.0'::pg_catalog.money = 1::pg_catalog.money")
	if err == nil && same != "t" {
		return errs.New(errs.Unsupported, "money cannot be loaded under this lc_monetary: add lc_monetary=C to the URI")
	}
	return err
}

func (s *Session) copyIn(ctx context.Context, name attach.Name, columns []string, rows remote.Batches) (int64, error) {
	text := &copyEncoder{rows: rows}
	tag, err := s.conn.CopyFrom(ctx, text, "COPY "+qualified(name)+" ("+quoteNames(columns)+") FROM STDIN")
	rowsErr := text.stop()
	if ctx.Err() != nil {
		if s.conn.IsClosed() { // Here pgx only hangs up, which a COPY that waits for a lock does not notice.
			_ = s.cleanUp(func(ctx context.Context) error { return cmp.Or(s.conn.CancelRequest(ctx), ctx.Err()) })
		}
		return 0, context.Cause(ctx)
	}
	server, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case rowsErr != nil:
		return 0, rowsErr
	case refused && server.Where != "":
		return 0, fmt.Errorf("%w\n%s", queryError(ctx, err), server.Where)
	}
	return tag.RowsAffected(), queryError(ctx, err)
}
