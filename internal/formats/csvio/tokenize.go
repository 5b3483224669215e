package csvio

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// tokenize fills the chunk's cells, the same number for each row, and returns the number of rows.
// A bad row is an error, or in a lenient dialect is added to the chunk's bad rows.
func (f *File) tokenize(ctx context.Context, c *chunk) (rows int, err error) {
	if err := c.share.Grow(f.tokenizingBytes(c)); err != nil {
		return 0, err
	}
	lenient := f.dialect.lenient
	if lenient {
		c.original = append(c.original, c.text...)
	}
	if err := f.checkText(c); err != nil {
		return 0, err
	}
	hasBadBytes := f.rejectsBadBytes(c) && !utf8.Valid(c.text)
	lines := fileio.LineCounter{Text: c.original, Line: c.line}
	width := len(f.names)
	cells := c.cells[:0]
	plain := f.dialect.isPlain() && width > 0 && !f.limits.noFastPath
	if plain {
		c.markSeparators(f.dialect.delimiter)
	}
	for next := 0; next < len(c.text); {
		start, first := next, len(cells)
		if plain && first+width <= cap(cells) {
			if end, ok := f.dialect.plainRow(c, start, cells[first:first+width]); ok {
				cells = cells[:first+width]
				next = end
				rows++
				continue
			}
		}
		var problem string
		cells, next, problem = f.dialect.record(c.text, start, cells)
		row := cells[first:]
		empty := isEmptyRow(c.text, row, width)
		switch {
		case problem == tooManyFields || problem != "" && !lenient:
			return 0, f.fault(c.lineAt(next), "%s", problem)
		case problem != "":
			next = endOfLine(c.text, next)
		case len(row) == 0: // a comment
			continue
		case empty && !f.keepsEmptyRow(len(row)):
			c.passOver(start, len(row))
			cells = cells[:first]
			continue
		case empty && len(row) != width:
			cells = cells[:first]
		case len(row) > width && !allSpaces(c.text, row[width:]), len(row) < f.required && !f.opts.NullPadding:
			if !lenient {
				return 0, f.raggedRow(c.lineAt(start), len(row), c.text[start:next])
			}
			problem = f.countProblem(len(row))
		case hasBadBytes && !utf8.Valid(c.original[start:next]):
			problem = "the bytes are not UTF-8 text"
		case f.typed != nil:
			problem = f.strangeValue(c.text, row)
		}
		if problem != "" {
			if err := cmp.Or(ctx.Err(), c.setAside(&lines, span{start, next}, problem)); err != nil {
				return 0, err
			}
			cells = cells[:first]
			continue
		}
		for len(cells) < first+width {
			cells = append(cells, padding)
		}
		cells = cells[:first+width]
		if lenient {
			c.spans = append(c.spans, span{start, next})
		}
		rows++
	}
	c.cells = cells
	return rows, nil
}

func (f *File) countProblem(fields int) string {
	expected := len(f.names)
	if fields < expected {
		expected = f.required
	}
	return fmt.Sprintf("%d fields where %d are expected", fields, expected)
}

func (f *File) raggedRow(line, fields int, text []byte) error {
	remedy := "check the quoting"
	if fields < len(f.names) {
		remedy = "set null_padding = true to fill short rows with nulls"
	}
	return f.fault(line, "%s, in %s: %s, or set the delim or skip option, or set bad rows aside with rejects",
		f.countProblem(fields), excerpt(text), remedy)
}

// isEmptyRow reports whether a record holds no value. Quotes make a value, and so do spaces in a row of the full width.
func isEmptyRow(text []byte, row []cell, width int) bool {
	for _, c := range row {
		if c.quoted() {
			return false
		}
		if c.lo != c.hi && (len(row) == width || !isSpaces(c.in(text))) {
			return false
		}
	}
	return true
}

// keepsEmptyRow reports whether an empty row with this many fields is a row of nulls.
func (f *File) keepsEmptyRow(fields int) bool {
	width := len(f.names)
	if width == 1 { // A blank line is how one null is written.
		return true
	}
	return width > 0 && f.opts.KeepEmptyRows || f.hasNullRows && fields == width
}

// passOver counts an empty row, unless it is a blank line, which no program writes for a row of several nulls.
func (c *chunk) passOver(start, fields int) {
	if fields == 1 {
		return
	}
	if c.separatorRows == 0 {
		c.firstSeparatorLine = c.lineAt(start)
	}
	c.separatorRows++
}

// isSpaces reports whether text has nothing but ASCII spaces and tabs.
func isSpaces(text []byte) bool {
	for _, c := range text {
		if c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

func allSpaces(text []byte, cells []cell) bool {
	for _, c := range cells {
		if !isSpaces(c.in(text)) {
			return false
		}
	}
	return true
}

// trim is bytes.TrimSpace, with a fast path that the compiler inlines.
func trim(b []byte) []byte {
	if len(b) > 0 && b[0] > ' ' && b[len(b)-1] > ' ' && b[len(b)-1] < 0x80 {
		return b
	}
	return bytes.TrimSpace(b)
}
