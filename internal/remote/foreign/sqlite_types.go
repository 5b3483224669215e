package foreign

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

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
func (c sqliteColumn) sql() string { return "t." + sqltext.Name(c.name) }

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
