package foreign

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// sqliteRelation is a table, a view or a query.
type sqliteRelation struct {
	sqlite
	from    string // as SQL
	origin  string // for messages
	stored  bool   // an ordinary table, whose values have been through their columns' affinity
	columns []sqliteColumn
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
