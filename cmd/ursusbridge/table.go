package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// writeTable shows the first rows and counts the rest. On a terminal, of this width, it cuts the table to fit.
func writeTable(ctx context.Context, w io.Writer, src array.RecordReader, maxRows uint, width int) error {
	fields, err := column.FromArrow(src.Schema())
	if err != nil {
		return err
	}
	keep := ""
	if len(fields) == 1 { // A lone column may be a plan or a document, so it is shown whole, with its line breaks.
		keep = "\n"
		width = 0
	}
	g := gridWithHeader(fields)
	var rows int64
	err = fileio.EachBatch(src, fields, func(b *column.Batch) error {
		rows += int64(b.Len)
		if maxRows > 0 {
			stillWanted := maxRows - uint(len(g.rows))
			b = b.Slice(0, int(min(uint(b.Len), stillWanted)))
		}
		const stepRows = 4096
		for lo := 0; lo < b.Len && ctx.Err() == nil; lo += stepRows {
			g.addRows(b.Slice(lo, min(lo+stepRows, b.Len)), keep)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	footer := count(rows, "row")
	if int64(len(g.rows)) < rows {
		footer += fmt.Sprintf(" (%d shown)", len(g.rows))
	}
	// Laying out many rows takes seconds, and the library cannot be stopped.
	laidOut, err := detach.Call(ctx, func() (string, error) { return g.layOut(width, footer), nil })
	if err != nil {
		return err
	}
	return writeLines(ctx, w, laidOut)
}

// writeLines writes some whole lines at a time, so that a cancellation stops a terminal that is still scrolling.
func writeLines(ctx context.Context, w io.Writer, lines string) error {
	const stepBytes = 16 << 10
	for lines != "" {
		end := min(stepBytes, len(lines)-1)
		end += strings.IndexByte(lines[end:], '\n') + 1
		if _, err := io.WriteString(w, lines[:end]); err != nil {
			return err
		}
		lines = lines[end:]
		if lines != "" && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// layOut returns the table with its footer. It cuts the table to a width, unless that is 0.
func (g *grid) layOut(width int, footer string) string {
	if width > 0 {
		columns := len(g.right)
		if shown := g.fit(width); shown < columns {
			footer += fmt.Sprintf(", %d columns (%d shown)", columns, shown)
		}
	}
	var out strings.Builder
	_ = g.print(&out) // A Builder takes everything.
	return out.String() + footer + "\n"
}

// gridWithHeader returns a grid without rows, headed by the names and types of the columns.
func gridWithHeader(fields []column.Field) grid {
	var g grid
	var names, types []string
	for _, f := range fields {
		names = append(names, printable(f.Name, ""))
		types = append(types, printable(f.Type.String(), ""))
		g.right = append(g.right, f.Type.IsNumeric())
	}
	g.header = [][]string{names, types}
	return g
}

// addRows adds a batch as text, in which the control characters of keep stay as they are.
func (g *grid) addRows(b *column.Batch, keep string) {
	b = b.Map(b.Len, function.Text)
	for row := range b.Len {
		cells := make([]string, len(b.Cols))
		for i, v := range b.Cols {
			if v.IsNull(row) {
				cells[i] = "NULL"
			} else {
				cells[i] = printable(v.Text(row), keep)
			}
		}
		g.rows = append(g.rows, cells)
	}
}

const (
	minTextWidth    = 26 // text is not shortened below this; columns are dropped instead
	leftBorderWidth = 1
	cellFrameWidth  = 3 // a space on each side of a cell, and the border on its right
)

// fit shortens long text, then drops columns on the right, until the table fits. It returns the columns left.
// A number is never shortened.
func (g *grid) fit(width int) int {
	widths := g.columnWidths()
	textWidth := width
	for textWidth > minTextWidth && g.columnsWithin(width, widths, textWidth) < len(widths) {
		textWidth--
	}
	shown := max(g.columnsWithin(width, widths, textWidth), 1)
	for _, rows := range [][][]string{g.header, g.rows} {
		for r := range rows {
			rows[r] = rows[r][:shown]
			for i, cell := range rows[r] {
				if !g.right[i] {
					rows[r][i] = text.Snip(cell, textWidth, "…")
				}
			}
		}
	}
	return shown
}

func (g *grid) columnWidths() []int {
	widths := make([]int, len(g.right))
	for _, row := range slices.Concat(g.header, g.rows) {
		for i, cell := range row {
			widths[i] = max(widths[i], text.StringWidth(cell))
		}
	}
	return widths
}

// columnsWithin counts the leading columns that fit a terminal, once text is cut to textWidth.
func (g *grid) columnsWithin(terminal int, widths []int, textWidth int) int {
	used := leftBorderWidth
	for i, width := range widths {
		if !g.right[i] {
			width = min(width, textWidth)
		}
		used += width + cellFrameWidth
		if used > terminal {
			return i
		}
	}
	return len(widths)
}
