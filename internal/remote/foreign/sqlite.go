package foreign

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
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

func sqliteName(name string) string { return quoted(name, `"`) }

func (sqlite) qualified(name attach.Name) string {
	return sqliteName(name.Schema) + "." + sqliteName(name.Table)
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

// sqliteType is how the values of a column are read as one of our types. In the SQL, %[1]s is the column.
type sqliteType struct {
	kind   column.Kind
	sample string // any value of the type
	fits   string // whether a value can be converted exactly
	value  string // the converted value
}

var (
	sqliteInteger = &sqliteType{
		kind:   column.Int64,
		sample: "0",
		fits:   "typeof(%[1]s) IN ('integer', 'null')",
		value:  "CAST(%[1]s AS INTEGER)",
	}
	sqliteReal = &sqliteType{
		kind:   column.Float64,
		sample: "0.5",
		fits:   "typeof(%[1]s) IN ('real', 'null') OR typeof(%[1]s) = 'integer' AND +%[1]s = +CAST(%[1]s AS REAL)",
		value:  "CAST(%[1]s AS REAL)",
	}
	sqliteText = &sqliteType{
		kind:   column.String,
		sample: "'a'",
		fits:   "typeof(%[1]s) <> 'blob'",
		// A cast may keep only 15 digits of a real.
		value: "CASE typeof(%[1]s) WHEN 'real' THEN quote(%[1]s) ELSE CAST(%[1]s AS TEXT) END",
	}
	sqliteBlob = &sqliteType{
		kind:   column.Blob,
		sample: "x'00'",
		fits:   "typeof(%[1]s) NOT IN ('integer', 'real')",
		value:  "CAST(%[1]s AS BLOB)",
	}
)

// declaredTypes gives a column's type by the first of these words that its declaration holds. The rows up to DOUB are
// SQLite's own rules for affinity.
var declaredTypes = []struct {
	words        []string
	typ          *sqliteType
	textAffinity bool
}{
	{words: []string{"INT"}, typ: sqliteInteger},
	{words: []string{"CHAR", "CLOB", "TEXT"}, typ: sqliteText, textAffinity: true},
	{words: []string{"BLOB"}, typ: sqliteBlob},
	{words: []string{"REAL", "FLOA", "DOUB"}, typ: sqliteReal},
	{words: []string{"BOOL"}, typ: sqliteInteger},
	{words: []string{"DEC", "NUMERIC"}, typ: sqliteReal},
	{words: []string{"DATE", "TIME"}, typ: sqliteText},
}

type sqliteColumn struct {
	name         string
	typ          *sqliteType
	textAffinity bool
}

func declaredColumn(name, declaration string) sqliteColumn {
	isDeclared := func(word string) bool { return strings.Contains(strings.ToUpper(declaration), word) }
	for _, declared := range declaredTypes {
		if slices.ContainsFunc(declared.words, isDeclared) {
			return sqliteColumn{name: name, typ: declared.typ, textAffinity: declared.textAffinity}
		}
	}
	return sqliteColumn{name: name}
}

// sql has a qualifier, since SQLite takes a bare quoted name that it does not know for text.
func (c sqliteColumn) sql() string { return "t." + sqliteName(c.name) }

// sqliteRelation is a table, a view or a query.
type sqliteRelation struct {
	sqlite
	from    string // as SQL
	origin  string // for messages
	stored  bool   // an ordinary table, whose values have been through their columns' affinity
	columns []sqliteColumn
}

func (d sqlite) table(ctx context.Context, conn connection, name attach.Name) (relation, error) {
	rows, err := conn.fetch(ctx, fmt.Sprintf(`
		SELECT c.name, c.type, m.rootpage > 0 FROM pragma_table_xinfo(%[1]s) c, sqlite_master m
		WHERE m.name = %[1]s AND m.type <> 'trigger' AND c.hidden <> 1 ORDER BY c.cid`, quoted(name.Table, "'")))
	if err != nil {
		// A view may name a table that is gone, and a virtual table a module that the driver lacks.
		return nil, errs.New(errs.Unsupported, "table %q cannot be read: %v", name.Table, driverMessage(err))
	}
	r := &sqliteRelation{sqlite: d, from: d.qualified(name), origin: "table " + sqliteName(name.Table)}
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

// survey gives each column that has no type yet the one that holds all of its values.
func (r *sqliteRelation) survey(ctx context.Context, conn connection) error {
	var untyped []*sqliteColumn
	var list []string
	for i, c := range r.columns {
		if c.typ == nil {
			untyped = append(untyped, &r.columns[i])
			list = append(list, "coalesce(group_concat(DISTINCT typeof("+c.sql()+")), 'null')")
		}
	}
	if len(untyped) == 0 {
		return nil
	}
	rows, err := conn.fetch(ctx, "SELECT "+strings.Join(list, ", ")+" FROM "+r.from+" AS t")
	if err != nil {
		return err
	}
	for i, c := range untyped {
		c.typ = typeThatHolds(rows[0][i])
	}
	return nil
}

// typeThatHolds takes the names of SQLite's storage classes.
func typeThatHolds(classes string) *sqliteType {
	switch {
	case strings.Contains(classes, "blob"):
		return sqliteBlob
	case strings.Contains(classes, "text"):
		return sqliteText
	case strings.Contains(classes, "real"):
		return sqliteReal
	case strings.Contains(classes, "integer"):
		return sqliteInteger
	}
	return sqliteText
}

func (r *sqliteRelation) fields() []column.Field {
	fields := make([]column.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = column.Field{Name: c.name, Type: column.Of(c.typ.kind)}
	}
	return fields
}

func (r *sqliteRelation) read(ctx context.Context, conn connection, wanted remote.Selection, emit emitter) error {
	query, types, err := r.statement(wanted)
	if err != nil {
		return err
	}
	sampleRows := 1
	return conn.read(ctx, query, types, func(batch *column.Batch) error {
		batch = batch.Slice(min(sampleRows, batch.Len), batch.Len)
		sampleRows = 0
		for _, misfit := range column.Values[int64](batch.Cols[len(wanted.Columns)]) {
			if misfit >= 0 {
				c := r.columns[misfit]
				return errs.New(errs.Data, "column %q of %s has a value that %s cannot hold: cast it in a remote_query",
					c.name, r.origin, column.Of(c.typ.kind))
			}
		}
		return emit(batch)
	})
}

// statement returns the query for a selection, and the types of its result. The first row is a sample, by which the
// driver types the columns. The last column has the position of a value that does not fit its type, or -1.
func (r *sqliteRelation) statement(wanted remote.Selection) (query Statement, types []*column.Type, err error) {
	var samples, values, checks strings.Builder
	for _, position := range wanted.Columns {
		c := r.columns[position]
		types = append(types, column.Of(c.typ.kind))
		samples.WriteString(c.typ.sample + ", ")
		fmt.Fprintf(&values, c.typ.value+", ", c.sql())
		fmt.Fprintf(&checks, " WHEN NOT (%s) THEN %d", fmt.Sprintf(c.typ.fits, c.sql()), position)
	}
	types = append(types, column.Of(column.Int64))
	misfit := "-1"
	if checks.Len() > 0 {
		misfit = "CASE" + checks.String() + " ELSE -1 END"
	}
	where, params := r.where(wanted.Conditions)
	query.SQL = fmt.Sprintf("SELECT %s-1 UNION ALL SELECT %s%s FROM %s AS t%s", &samples, &values, misfit, r.from, where)
	if wanted.Limit >= 0 && wanted.Limit < math.MaxInt64 {
		query.SQL += fmt.Sprint(" LIMIT ", wanted.Limit+1)
	}
	query.Options = map[string]string{"adbc.sqlite.query.batch_rows": strconv.Itoa(column.BatchRows)}
	if len(params) == 0 {
		return query, types, nil
	}
	fields := make([]column.Field, len(params))
	for i, param := range params {
		fields[i] = column.Field{Name: strconv.Itoa(i), Type: param.Type}
	}
	row := column.Conform(&column.Batch{Cols: params, Len: 1}, fields)
	records, err := column.NewExporter(fields, column.UTF8).Records(row)
	if err != nil {
		return query, nil, err
	}
	query.Params = records[0]
	return query, types, nil
}

// where returns a WHERE clause, if any, and the values to bind. SQLite may not read a real's digits exactly.
func (r *sqliteRelation) where(bounds []source.Bound) (clause string, params []*column.Vector) {
	var conditions []string
	for _, bound := range bounds {
		c := r.columns[bound.Column]
		switch {
		case bound.Op == source.IsNull:
			conditions = append(conditions, c.sql()+" IS NULL")
		case bound.Op == source.NotNull:
			conditions = append(conditions, c.sql()+" IS NOT NULL")
		case r.compares(bound.Values):
			test := remote.Operators[bound.Op] + " ?"
			if bound.Op == source.Eq {
				test = "IN (?" + strings.Repeat(", ?", bound.Values.Len-1) + ")"
			}
			conditions = append(conditions, r.operand(c)+" "+test)
			for i := range bound.Values.Len {
				params = append(params, bound.Values.Slice(i, i+1))
			}
		}
	}
	if len(conditions) == 0 {
		return "", nil
	}
	return " WHERE " + strings.Join(conditions, " AND "), params
}

// compares reports whether SQLite compares with these values as we do. It binds NaN as a null.
func (r *sqliteRelation) compares(values *column.Vector) bool {
	if values.Type.IsBytes() {
		return r.isUTF8
	}
	return !hasNaN(values)
}

// operand returns a column as a comparison must see it: as the value that we read, and with text in the order of its
// bytes. Where that is the stored value, it is the column itself, so that an index can serve.
func (r *sqliteRelation) operand(c sqliteColumn) string {
	isNumber := c.typ == sqliteInteger || c.typ == sqliteReal
	switch {
	case isNumber && r.stored:
		return c.sql()
	case isNumber:
		return "+" + c.sql() // This drops any affinity, which could turn the other side into text.
	case c.textAffinity && r.stored:
		return c.sql() + " COLLATE BINARY"
	}
	return fmt.Sprintf(c.typ.value, c.sql()) + " COLLATE BINARY"
}
