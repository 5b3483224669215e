package csvio

import "bytes"

// tokenize fills the chunk's cells, the same number for each row, and returns the number of rows.
func (f *File) tokenize(c *chunk) (rows int, err error) {
	if err := f.checkText(c); err != nil {
		return 0, err
	}
	width := len(f.names)
	cells := c.cells[:0]
	for next := 0; next < len(c.text); {
		start, first := next, len(cells)
		var problem string
		cells, next, problem = f.dialect.record(c.text, start, cells)
		if problem != "" {
			return 0, f.fault(c.lineAt(next), "%s", problem)
		}
		row := cells[first:]
		empty := isEmptyRow(c.text, row, width)
		switch {
		case empty && !f.keepsEmptyRow(len(row)):
			c.passOver(start, len(row))
			cells = cells[:first]
			continue
		case empty && len(row) != width:
			cells = cells[:first]
		case len(row) > width && !allSpaces(c.text, row[width:]):
			return 0, f.fault(c.lineAt(start),
				"%d fields where %d are expected, in %s: check the quoting, or set the delim or skip option",
				len(row), width, excerpt(c.text[start:next]))
		case len(row) < f.required && !f.opts.NullPadding:
			return 0, f.fault(c.lineAt(start),
				"%d fields where %d are expected, in %s: set null_padding = true to fill short rows with nulls, "+
					"or set the delim or skip option",
				len(row), f.required, excerpt(c.text[start:next]))
		}
		for len(cells) < first+width {
			cells = append(cells, padding)
		}
		cells = cells[:first+width]
		rows++
	}
	c.cells = cells
	return rows, nil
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
	return width > 0 && f.opts.KeepEmptyRows || f.onlyHeaderQuoted && fields == width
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
