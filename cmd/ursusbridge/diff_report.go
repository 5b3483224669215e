package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ursusbridge/ursusbridge/cmd/internal/diff"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

func (a *app) printDiff(r *diff.Report, nameA, nameB string, keys int) error {
	fmt.Fprintf(a.stdout, "A: %s, %s\n", printable(nameA, ""), count(r.RowsInA, "row"))
	fmt.Fprintf(a.stdout, "B: %s, %s\n", printable(nameB, ""), count(r.RowsInB, "row"))
	samples := []section{
		{"Sample of changed rows", changedRowGrid(r.Samples, keys)},
		{"Sample of rows only in A", sampleGrid(r.Samples.Columns, r.Samples.OnlyInA)},
		{"Sample of rows only in B", sampleGrid(r.Samples.Columns, r.Samples.OnlyInB)},
	}
	if width := terminalWidth(a.stdout); width > 0 {
		// The changed rows stay whole, since a cut could hide what changed.
		for i := 1; i < len(samples) && len(r.Samples.Columns) > 0; i++ {
			if shown := samples[i].fit(width); shown < len(r.Samples.Columns) {
				samples[i].title += fmt.Sprintf(" (%d of %d columns)", shown, len(r.Samples.Columns))
			}
		}
	}
	sections := []section{{"Columns that differ", columnDiffGrid(r)}, {"Changed values", changedColumnGrid(r)}}
	if err := a.printSections(append(sections, samples...)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(a.stdout, "\n%s\n", verdict(r, keys > 0))
	return err
}

func verdict(r *diff.Report, keyed bool) string {
	counts := humanize.Comma(r.Same) + " same"
	if keyed {
		counts += ", " + humanize.Comma(r.Changed) + " changed"
	}
	counts += fmt.Sprintf(", %s only in A, %s only in B", humanize.Comma(r.OnlyInA), humanize.Comma(r.OnlyInB))
	if r.RepeatedKeys > 0 {
		counts += "; " + count(r.RepeatedKeys, "repeated key")
	}
	sameValues := r.Same == r.RowsInA && r.Same == r.RowsInB
	sameNames := len(r.ColumnsOnlyInA) == 0 && len(r.ColumnsOnlyInB) == 0
	switch {
	case r.Equal && len(r.TypeChanges) > 0:
		return "Equal, though in other types. Rows: " + counts
	case r.Equal:
		return "Equal. Rows: " + counts
	case sameValues && sameNames:
		return "Different, but only in types, which --ignore-types allows. Rows: " + counts
	case !sameNames:
		return "Different. Rows, by the columns that both have: " + counts
	}
	return "Different. Rows: " + counts
}

func columnDiffGrid(r *diff.Report) grid {
	const missing = "(missing)"
	g := grid{header: [][]string{{"column", "A", "B"}}}
	for _, c := range r.ColumnsOnlyInA {
		g.add(c.Name, c.Type, missing)
	}
	for _, c := range r.ColumnsOnlyInB {
		g.add(c.Name, missing, c.Type)
	}
	for _, c := range r.TypeChanges {
		g.add(c.Name, c.A, c.B)
	}
	return g
}

func changedColumnGrid(r *diff.Report) grid {
	g := grid{header: [][]string{{"column", "rows"}}, right: []bool{false, true}}
	for _, c := range r.ChangedColumns {
		g.add(c.Name, humanize.Comma(c.Rows))
	}
	return g
}

func changedRowGrid(samples diff.Samples, keys int) grid {
	g := headedGrid(slices.Concat(samples.Columns[:keys], []string{"column", "A", "B"}))
	for _, row := range samples.Changed {
		for _, v := range row.Values {
			g.add(slices.Concat(sampleCells(row.Key...), []string{v.Column}, sampleCells(v.A, v.B))...)
		}
	}
	return g
}

func sampleGrid(columns []string, rows [][]*string) grid {
	g := headedGrid(columns)
	if len(columns) == 0 {
		return g
	}
	for _, row := range rows {
		g.add(sampleCells(row...)...)
	}
	return g
}

func headedGrid(names []string) grid {
	header := make([]string, len(names))
	for i, name := range names {
		header[i] = printable(name, "")
	}
	return grid{header: [][]string{header}, right: make([]bool, len(names))}
}

// sampleCells puts in quotes the text that would look like a null, or like the same text without its spaces.
func sampleCells(values ...*string) []string {
	cells := make([]string, len(values))
	for i, value := range values {
		switch {
		case value == nil:
			cells[i] = "NULL"
		case *value == "NULL" || *value == "" || strings.TrimSpace(*value) != *value:
			cells[i] = sqltext.Literal(*value)
		default:
			cells[i] = *value
		}
	}
	return cells
}
