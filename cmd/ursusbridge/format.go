package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// writeTable shows the first rows and counts the rest. On a terminal, of this width, it cuts the table to fit.
func writeTable(w io.Writer, src array.RecordReader, maxRows uint, width int) error {
	fields, err := column.FromArrow(src.Schema())
	if err != nil {
		return err
	}
	g := grid{header: make([][]string, 2)}
	for _, f := range fields {
		g.header[0] = append(g.header[0], printable(f.Name, ""))
		g.header[1] = append(g.header[1], printable(f.Type.String(), ""))
		g.right = append(g.right, f.Type.IsNumeric())
	}
	keep := ""
	if len(fields) == 1 { // a plan, or a document
		keep, width = "\n", 0
	}
	var rows int64
	if err := fileio.EachBatch(src, fields, func(b *column.Batch) error {
		if rows += int64(b.Len); maxRows > 0 {
			b = b.Slice(0, int(min(uint(b.Len), maxRows-uint(len(g.rows)))))
		}
		b = b.Map(b.Len, function.Text)
		for row := range b.Len {
			cells := make([]string, len(b.Cols))
			for i, v := range b.Cols {
				if cells[i] = "NULL"; !v.IsNull(row) {
					cells[i] = printable(v.Text(row), keep)
				}
			}
			g.rows = append(g.rows, cells)
		}
		return nil
	}); err != nil {
		return err
	}
	notes := []string{count(rows, "row")}
	if int64(len(g.rows)) < rows {
		notes[0] += fmt.Sprintf(" (%d shown)", len(g.rows))
	}
	if width > 0 {
		if shown := g.fit(width); shown < len(fields) {
			notes = append(notes, fmt.Sprintf("%d columns (%d shown)", len(fields), shown))
		}
	}
	if err := g.print(w); err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, strings.Join(notes, ", "))
	return err
}

// fit shortens long text, then drops columns on the right, until the table fits. It returns the columns left.
// A number is never shortened.
func (g *grid) fit(width int) int {
	const shortest, frame = 26, 3
	all := [][][]string{g.header, g.rows}
	widths := make([]int, len(g.right))
	for _, rows := range all {
		for _, row := range rows {
			for i, cell := range row {
				widths[i] = max(widths[i], text.StringWidth(cell))
			}
		}
	}
	fitting := func(limit int) (columns int) {
		for used := 1; columns < len(widths); columns++ {
			w := widths[columns]
			if !g.right[columns] {
				w = min(w, limit)
			}
			if used += w + frame; used > width {
				break
			}
		}
		return columns
	}
	limit := width
	for limit > shortest && fitting(limit) < len(widths) {
		limit--
	}
	shown := max(fitting(limit), 1)
	for _, rows := range all {
		for r := range rows {
			rows[r] = rows[r][:shown]
			for i, cell := range rows[r] {
				if !g.right[i] {
					rows[r][i] = text.Snip(cell, limit, "…")
				}
			}
		}
	}
	return shown
}
