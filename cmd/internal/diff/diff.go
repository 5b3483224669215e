// Package diff compares two relations as multisets of rows.
//
// One query groups the rows of both, so the engine's rules of equality hold and its aggregation spills.
// columns.go pairs the columns and finds a form in which to compare each pair, query.go writes the query, and
// tally.go reads its result.
package diff

import (
	"context"
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Side is one of the two things to compare.
type Side struct {
	Name string // for messages
	From string // the SQL that stands for it after FROM
	// Untyped says that its types are inferred from text, so that only its values count.
	Untyped bool
}

// Options say how to compare.
type Options struct {
	Key         []string // the columns by which a row of A is paired with one of B
	Samples     int      // the most rows to keep of each kind of difference
	IgnoreTypes bool
}

// Runner starts a query. The caller closes the stream.
type Runner func(ctx context.Context, sql string) (column.Stream, error)

// Report is the outcome. Only the columns that both sides have take part in the comparison of rows.
type Report struct {
	Equal bool `json:"equal"`

	ColumnsOnlyInA []Column     `json:"columns_only_in_a"`
	ColumnsOnlyInB []Column     `json:"columns_only_in_b"`
	TypeChanges    []TypeChange `json:"type_changes"`
	TypesIgnored   bool         `json:"types_ignored"`

	RowsInA int64 `json:"rows_in_a"`
	RowsInB int64 `json:"rows_in_b"`
	Same    int64 `json:"same"`
	OnlyInA int64 `json:"only_in_a"`
	OnlyInB int64 `json:"only_in_b"`

	// These need a key.
	Changed        int64          `json:"changed"`
	ChangedColumns []ColumnChange `json:"changed_columns"`
	RepeatedKeys   int64          `json:"repeated_keys"` // those that one side has more than once

	Samples Samples `json:"samples"`
}

// Column is a column that one side lacks.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// TypeChange is a column whose two types differ.
type TypeChange struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

// ColumnChange counts the changed rows in which a column differs.
type ColumnChange struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

// Samples are some of the rows that differ. Their values are text, or nil for a null.
type Samples struct {
	Columns []string    `json:"columns"` // the names of a row's values, with the key first
	OnlyInA [][]*string `json:"only_in_a"`
	OnlyInB [][]*string `json:"only_in_b"`
	Changed []RowChange `json:"changed"`
}

// RowChange is a row whose key both sides have.
type RowChange struct {
	Key    []*string     `json:"key"`
	Values []ValueChange `json:"values"`
}

// ValueChange is one value of a RowChange that differs.
type ValueChange struct {
	Column string  `json:"column"`
	A      *string `json:"a"`
	B      *string `json:"b"`
}

// newReport returns a report whose lists are empty rather than nil, as a reader of its JSON expects.
func newReport() *Report {
	return &Report{
		ColumnsOnlyInA: []Column{},
		ColumnsOnlyInB: []Column{},
		TypeChanges:    []TypeChange{},
		ChangedColumns: []ColumnChange{},
		Samples:        Samples{Columns: []string{}, OnlyInA: [][]*string{}, OnlyInB: [][]*string{}, Changed: []RowChange{}},
	}
}

// Compare compares a with b.
func Compare(ctx context.Context, run Runner, a, b Side, opts Options) (*Report, error) {
	c := &comparison{sides: [2]Side{a, b}, keys: len(opts.Key)}
	for i, side := range c.sides {
		var err error
		c.fields[i], err = fieldsOf(ctx, run, side)
		if err != nil {
			return nil, err
		}
	}
	report := newReport()
	report.TypesIgnored = opts.IgnoreTypes || a.Untyped || b.Untyped
	c.pairColumns(report)
	if err := c.putKeyFirst(opts.Key); err != nil {
		return nil, err
	}
	groups, err := run(ctx, c.query())
	if err != nil {
		return nil, fmt.Errorf("comparing %s with %s: %w", a.Name, b.Name, err)
	}
	defer groups.Close()
	if err := c.tally(groups, report, opts.Samples); err != nil {
		return nil, err
	}
	sameColumns := len(report.ColumnsOnlyInA) == 0 && len(report.ColumnsOnlyInB) == 0
	sameTypes := len(report.TypeChanges) == 0 || report.TypesIgnored
	sameRows := report.Same == report.RowsInA && report.Same == report.RowsInB
	report.Equal = sameColumns && sameTypes && sameRows
	return report, nil
}

func fieldsOf(ctx context.Context, run Runner, side Side) ([]column.Field, error) {
	rows, err := run(ctx, "FROM "+side.From+" LIMIT 0")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return rows.Fields()
}
