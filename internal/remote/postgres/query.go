package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// query is SQL that the server has described and planned. Its tables are locked until the transaction ends.
type query struct {
	statement statement
	plan      *plan
	columns   []resultColumn
}

// resultColumn is a column of a query's result.
type resultColumn struct {
	*codec
	id     typeID
	name   string
	origin string // where the values come from, for messages
}

// Describe returns the columns that Query would give.
func (s *Session) Describe(ctx context.Context, sql string) ([]column.Field, error) {
	q, err := s.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	return q.fields(), nil
}

// Query starts one query in the transaction of Begin. The session is busy until the rows end or are closed.
// A large table is read by several connections, if that cannot change the result.
func (s *Session) Query(ctx context.Context, sql string) (*Rows, error) {
	q, err := s.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	return s.start(ctx, q, &watchdog{})
}

func (s *Session) start(ctx context.Context, q *query, w *watchdog) (*Rows, error) {
	ranges, err := s.split(ctx, q)
	if err != nil {
		return nil, err
	}
	if ranges != nil {
		helpers, err := s.shareSnapshot(ctx, ranges)
		if err != nil {
			return nil, err
		}
		if len(helpers) > 0 {
			return startRows(ctx, q, ranges, s, helpers, w), nil
		}
	}
	return startRows(ctx, q, wholeQuery(q.statement.text), s, nil, w), nil
}

func (s *Session) prepare(ctx context.Context, sql string) (*query, error) {
	if !s.inTransaction() {
		return nil, errs.New(errs.State, "the PostgreSQL session has no transaction")
	}
	if strings.Contains(sql, "\x00") {
		return nil, errs.New(errs.Syntax, "SQL for PostgreSQL cannot hold a zero byte")
	}
	// This also proves that the text is one whole statement, which is therefore safe to put in parentheses.
	described, err := s.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, queryError(ctx, err)
	}
	q := &query{statement: parseStatement(sql)}
	if !q.statement.isQuery() {
		return nil, errs.New(errs.Denied, "%w, and runs only SELECT, WITH, VALUES and TABLE", ErrReadOnly)
	}
	if len(described.ParamOIDs) > 0 {
		return nil, errs.New(errs.Invalid, "the query has parameters, such as $1, and nothing gives their values")
	}
	q.plan, err = s.explain(ctx, q.statement.text)
	if err != nil {
		return nil, err
	}
	if q.plan.writes {
		return nil, errs.New(errs.Denied, "%w, and the SQL changes a table", ErrReadOnly)
	}
	if len(described.Fields) == 0 {
		return nil, errs.New(errs.Invalid, "the query returns no columns")
	}
	if err := s.checkSnapshot(ctx, q.plan); err != nil {
		return nil, err
	}
	tables := map[uint32]string{0: q.plan.tableNames()}
	for _, field := range described.Fields {
		c := resultColumn{name: field.Name, id: typeID{field.DataTypeOID, field.TypeModifier}}
		c.codec, err = s.codecOf(ctx, c.id)
		if err != nil {
			return nil, err
		}
		c.origin, err = s.originOf(ctx, field.TableOID, tables)
		if err != nil {
			return nil, err
		}
		q.columns = append(q.columns, c)
	}
	return q, s.findReferenceSystems(ctx, q)
}

// originOf names the table of a column. known has the names so far, and under 0 those for a computed column.
func (s *Session) originOf(ctx context.Context, table uint32, known map[uint32]string) (_ string, err error) {
	if _, ok := known[table]; !ok {
		known[table], err = s.fetchValue(ctx, `
			SELECT relnamespace::pg_catalog.regnamespace || '.' || pg_catalog.quote_ident(relname)
			FROM pg_catalog.pg_class WHERE oid = $1`, fmt.Sprint(table))
	}
	switch {
	case table != 0:
		return "table " + known[table], err
	case known[0] != "":
		return "the query on " + known[0], nil
	}
	return "the query", nil
}

func (q *query) fields() []column.Field {
	fields := make([]column.Field, len(q.columns))
	for i, c := range q.columns {
		fields[i] = column.Field{Name: c.name, Type: c.typ}
	}
	return fields
}

// alias is the name of a column in subquery. The columns' own names may repeat.
func alias(position int) string { return fmt.Sprintf("c%d", position) }

// subquery returns SQL with the query's columns as an item for FROM.
func (q *query) subquery(sql string) string {
	aliases := make([]string, len(q.columns))
	for i := range aliases {
		aliases[i] = alias(i)
	}
	return "(" + sql + ") AS q(" + strings.Join(aliases, ", ") + ")"
}

// copyStatement returns the COPY of SQL with the query's columns, which sends each in the form that its codec reads.
func (q *query) copyStatement(sql string) string {
	list := make([]string, len(q.columns))
	converts := false
	for i, c := range q.columns {
		list[i] = c.sent(alias(i))
		converts = converts || c.convert != nil
	}
	if converts {
		sql = "SELECT " + strings.Join(list, ", ") + " FROM " + q.subquery(sql)
	}
	return "COPY (" + sql + ") TO STDOUT (FORMAT binary)"
}

// explain adds the table, the column and the way out to a decoder's refusal.
func (c resultColumn) explain(err error) error {
	refused, ok := errors.AsType[refusal](err)
	if !ok {
		return err
	}
	name := sqltext.Name(c.name)
	wayOut := "select " + name + "::text"
	if refused.notAsText {
		wayOut = refused.wayOut
	} else if refused.wayOut != "" {
		wayOut = refused.wayOut + ", or " + wayOut
	}
	return errs.New(errs.Data, "column %s of %s has %s, which %.200s cannot hold: %s",
		name, c.origin, refused.value, c.typ, wayOut)
}
