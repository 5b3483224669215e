package foreign

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

// waitForLocks makes a connection wait five seconds for another's lock, as Python's sqlite3 does.
const waitForLocks = "PRAGMA busy_timeout = 5000"

// sqlite is the dialect of SQLite, in which any column may hold any type. The driver would type a result by its first
// rows, so that a filter could change the types. We choose them, and have SQLite convert and check each value.
type sqlite struct {
	isUTF8 bool // otherwise text has another order
}

func isSQLiteDriver(driver string) bool { return strings.Contains(filepath.Base(driver), "sqlite") }

// sqliteFile returns the URI by which every later connection finds the same database. The driver would create a
// missing file even for reading.
func sqliteFile(uri string, readOnly bool) (string, error) {
	switch {
	case uri == "" || uri == ":memory:":
		return "", errs.New(errs.Invalid, "an attached SQLite database must be a file")
	case strings.HasPrefix(uri, "file:") || strings.Contains(uri, ":/"):
		return uri, nil
	}
	if _, err := os.Stat(uri); err != nil && readOnly {
		return "", errs.Default(errs.IO, err)
	}
	return filepath.Abs(uri)
}

func openSQLite(ctx context.Context, conn connection) (dialect, error) {
	if err := conn.exec(ctx, waitForLocks); err != nil {
		return nil, err
	}
	rows, err := conn.fetch(ctx, "SELECT encoding FROM pragma_encoding")
	if err != nil {
		return nil, err
	}
	return sqlite{isUTF8: rows[0][0] == "UTF-8"}, nil
}

func (sqlite) qualified(name attach.Name) string {
	return sqltext.Name(name.Schema) + "." + sqltext.Name(name.Table)
}

func (sqlite) protect(ctx context.Context, conn connection) (Transaction, error) {
	if err := conn.exec(ctx, waitForLocks); err != nil {
		return Transaction{}, err
	}
	return Transaction{}, conn.exec(ctx, "PRAGMA query_only = true")
}

func (sqlite) schemas(context.Context, connection) ([]string, error) {
	return []string{mainSchema}, nil
}

func (sqlite) tables(ctx context.Context, conn connection, _ string) (entries []attach.Entry, err error) {
	rows, err := conn.fetch(ctx,
		"SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'")
	for _, row := range rows {
		entries = append(entries, attach.Entry{Name: row[0], View: row[1] == "view"})
	}
	return entries, err
}

func (d sqlite) table(ctx context.Context, conn connection, name attach.Name) (relation, error) {
	rows, err := conn.fetch(ctx, fmt.Sprintf(`
		SELECT c.name, c.type, m.rootpage > 0 FROM pragma_table_xinfo(%[1]s) c, sqlite_master m
		WHERE m.name = %[1]s AND m.type <> 'trigger' AND c.hidden <> 1 ORDER BY c.cid`, sqltext.Literal(name.Table)))
	if err != nil {
		// A view may name a table that is gone, and a virtual table a module that the driver lacks.
		return nil, errs.New(errs.Unsupported, "table %q cannot be read: %v", name.Table, driverMessage(err))
	}
	r := &sqliteRelation{sqlite: d, from: d.qualified(name), origin: "table " + sqltext.Name(name.Table)}
	for _, row := range rows {
		r.stored = row[2] == "1"
		c := declaredColumn(row[0], row[1])
		if c.typ == sqliteBlob && !r.stored {
			c.typ = nil // A view declares BLOB for a column that has no type.
		}
		r.columns = append(r.columns, c)
	}
	return r, r.survey(ctx, conn)
}

// quotesAndPunctuation matches SQLite's four kinds of quotes, its two kinds of comments, and a semicolon.
var quotesAndPunctuation = regexp.MustCompile(
	`(?s)'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?(?:\*/|$)|;`)

// asSubquery puts one statement in parentheses, without its comments and semicolons.
func asSubquery(sql string) string {
	bare := quotesAndPunctuation.ReplaceAllStringFunc(sql, func(match string) string {
		if isQuoted := strings.ContainsAny(match[:1], "'\"`["); isQuoted {
			return match
		}
		return " "
	})
	return "(" + bare + ")"
}

func (d sqlite) query(ctx context.Context, conn connection, sql string) (relation, error) {
	r := &sqliteRelation{sqlite: d, from: asSubquery(sql), origin: "the query"}
	fields, err := conn.columns(ctx, "SELECT * FROM "+r.from+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		r.columns = append(r.columns, sqliteColumn{name: f.Name})
	}
	return r, r.survey(ctx, conn)
}
