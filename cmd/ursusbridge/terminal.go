package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// clearLine returns the cursor to the start of its line, and erases the line.
const clearLine = "\r\x1b[K"

// defaultTerminalWidth is for a terminal that does not tell its size.
const defaultTerminalWidth = 80

// terminalWidth returns the columns of the terminal that w is, or 0.
func terminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, _ := term.GetSize(int(f.Fd())); width > 0 {
		return width
	}
	return defaultTerminalWidth
}

// printable spells out what could steer a terminal: control characters other than those in keep,
// changes of writing direction, and bytes that are not UTF-8.
func printable(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		steers := unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case steers && !strings.ContainsRune(keep, r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

// printableWriter is for output that is exact in a pipe, and must be harmless on a terminal. It takes whole lines.
type printableWriter struct{ w io.Writer }

func (p printableWriter) Write(lines []byte) (int, error) {
	_, err := io.WriteString(p.w, printable(string(lines), "\n\t"))
	return len(lines), err
}

// grid is text for a table, all of it printable.
type grid struct {
	header [][]string
	rows   [][]string
	right  []bool // whether each column is aligned to the right; those past its end are not
}

// add appends a row, whose cells it makes printable.
func (g *grid) add(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		row[i] = printable(cell, "")
	}
	g.rows = append(g.rows, row)
}

func (g grid) print(w io.Writer) error {
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	row := func(cells []string) (r table.Row) {
		for _, cell := range cells {
			r = append(r, cell)
		}
		return r
	}
	for _, cells := range g.header {
		t.AppendHeader(row(cells))
	}
	for _, cells := range g.rows {
		t.AppendRow(row(cells))
	}
	var configs []table.ColumnConfig
	for i, right := range g.right {
		if right {
			configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
		}
	}
	t.SetColumnConfigs(configs)
	_, err := fmt.Fprintln(w, t.Render())
	return err
}
