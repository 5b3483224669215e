package postgres

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// comparedAs names the types that PostgreSQL can compare as we do, and the type of a literal for each. A float's NaN
// is the greatest value and equals itself on both sides.
//
// These are left out: char(n), which ignores its padding; interval and jsonb, whose equality is their own; money,
// whose literals depend on the locale; and whatever arrives as text, such as citext, inet and unbounded numeric.
var comparedAs = map[uint32]string{
	pgtype.BoolOID:        "bool",
	pgtype.Int2OID:        "int2",
	pgtype.Int4OID:        "int4",
	pgtype.Int8OID:        "int8",
	pgtype.Float4OID:      "float4",
	pgtype.Float8OID:      "float8",
	pgtype.NumericOID:     "numeric",
	pgtype.TextOID:        "text",
	pgtype.VarcharOID:     "text",
	pgtype.ByteaOID:       "bytea",
	pgtype.UUIDOID:        "uuid",
	pgtype.DateOID:        "date",
	pgtype.TimeOID:        "time",
	pgtype.TimestampOID:   "timestamp",
	pgtype.TimestamptzOID: "timestamptz",
}

// selector writes the queries for one table.
type selector struct {
	table   string
	columns []resultColumn
	isUTF8  bool // the database's encoding
	clamps  bool // infinite dates arrive as finite ones
}

// sql returns the query for a selection, and its columns.
func (s selector) sql(wanted remote.Selection) (sql string, columns []resultColumn) {
	var names, conditions []string
	for _, position := range wanted.Columns {
		columns = append(columns, s.columns[position])
		names = append(names, s.columns[position].name)
	}
	list := quoteNames(names)
	if list == "" {
		list = "true"
	}
	sql = "SELECT " + list + " FROM " + s.table
	for _, bound := range wanted.Conditions {
		if condition := s.condition(bound); condition != "" {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) > 0 {
		sql += " WHERE " + strings.Join(conditions, " AND ")
	}
	if wanted.Limit >= 0 {
		sql += fmt.Sprint(" LIMIT ", wanted.Limit)
	}
	return sql, columns
}

// condition returns SQL that holds for every row within a bound, or "" if it knows none.
func (s selector) condition(bound source.Bound) string {
	c := s.columns[bound.Column]
	name := sqltext.Name(c.name)
	switch {
	// IS NULL would also hold for a composite of nulls.
	case bound.Op == source.IsNull:
		return name + " IS NOT DISTINCT FROM NULL"
	case bound.Op == source.NotNull:
		return name + " IS DISTINCT FROM NULL"
	case c.typ.Kind == column.Enum && bound.Op == source.Eq:
		// A domain over an enum has no = of its own, so the labels are compared.
		return s.comparison("pg_catalog.concat("+name+")", "text", bound)
	case comparedAs[c.id.oid] == "" || c.convert != nil:
		return ""
	}
	operand := name
	if c.typ.Kind == column.String && bound.Op != source.Eq {
		// This orders by bytes, as we do. Equal bytes are equal in every collation, so = keeps the column's, and its index.
		operand += ` COLLATE pg_catalog."C"`
	}
	condition := s.comparison(operand, comparedAs[c.id.oid], bound)
	mayBeInfinite := c.typ.Kind == column.Date || c.typ.Kind == column.Timestamp
	if condition != "" && mayBeInfinite && s.clamps {
		return "(" + condition + " OR " + name + " IN ('-infinity', 'infinity'))"
	}
	return condition
}

// comparison names the schemas of its operator and its type, so that no user's own can stand in for them.
func (s selector) comparison(operand, typeName string, bound source.Bound) string {
	literals := make([]string, bound.Values.Len)
	for i := range literals {
		text, err := appendValue(nil, bound.Values, i)
		if err != nil || !s.takes(bound.Values, i, string(text)) {
			return ""
		}
		literals[i] = sqltext.Literal(string(text))
	}
	if bound.Op == source.Eq {
		return fmt.Sprintf("%s OPERATOR(pg_catalog.=) ANY (ARRAY[%s]::pg_catalog.%s[])",
			operand, strings.Join(literals, ", "), typeName)
	}
	return fmt.Sprintf("%s OPERATOR(pg_catalog.%s) %s::pg_catalog.%s",
		operand, remote.Operators[bound.Op], literals[0], typeName)
}

// takes reports whether the server would accept a row of a vector, which has that text, as a literal.
func (s selector) takes(v *column.Vector, row int, text string) bool {
	if v.Type.Kind == column.Date || v.Type.Kind == column.Timestamp {
		year := timeAt(v, row).Year()
		return year >= 1 && year <= 9999
	}
	// Another encoding may lack a character, and has another order beyond ASCII.
	return !strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r > unicode.MaxASCII && !s.isUTF8 })
}
