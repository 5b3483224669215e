package csvio

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// dialect says how fields are separated and quoted.
type dialect struct {
	delimiter, quote, escape byte // a quote of 0 means none
	padded                   bool // a space follows each delimiter, and is no part of the value
}

// cell is a field's place in its chunk, without its quotes. lo is inverted for a quoted field.
type cell struct{ lo, hi int32 }

func (c cell) quoted() bool { return c.lo < 0 }

func (c cell) start() int { return int(c.lo ^ c.lo>>31) }

func (c cell) in(text []byte) []byte { return text[c.start():c.hi] }

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// opens reports whether the quote at i starts a field. Anywhere else, as in 5" pipe, a quote is text.
func (d dialect) opens(text []byte, i int) bool {
	for i > 0 && text[i-1] == ' ' && d.delimiter != ' ' {
		i--
	}
	return i == 0 || text[i-1] == d.delimiter || isBreak(text[i-1])
}

// closing returns the place of the quote that ends the field whose text starts at i, or -1.
func (d dialect) closing(text []byte, i int) (end int, escapes bool) {
	for start := i; ; escapes = true {
		n := bytes.IndexByte(text[i:], d.quote)
		if n < 0 {
			return -1, false
		}
		i += n
		if d.escape != d.quote {
			if run := i - start - len(bytes.TrimRight(text[start:i], string(d.escape))); run%2 == 0 {
				return i, true
			}
			i++
		} else if i+1 < len(text) && text[i+1] == d.quote {
			i += 2
		} else {
			return i, escapes
		}
	}
}

// lastBoundary returns the end of the last whole record, or 0. It jumps from quote to quote.
func (d dialect) lastBoundary(text []byte) (boundary int) {
	text = text[:len(text)-1] // the last byte may be half of \r\n, or of a doubled quote
	for i := 0; i < len(text); {
		next := len(text)
		if n := bytes.IndexByte(text[i:], d.quote); n >= 0 && d.quote != 0 {
			next = i + n
		}
		for k := next - 1; k >= i; k-- {
			if text[k] == '\n' || text[k] == '\r' && !isBreak(text[:k+2][k+1]) {
				boundary = k + 1
				break
			}
		}
		if i = next + 1; next < len(text) && d.opens(text, next) {
			end, _ := d.closing(text, i)
			if end < 0 {
				break
			}
			i = end + 1
		}
	}
	return boundary
}

// fieldEnd returns the place of the next delimiter or line break, looking at eight bytes at a time.
func fieldEnd(text []byte, i int, delimiter byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[i:])
		other := word ^ ones*uint64(delimiter)
		hits := ((other-ones)&^other | (word-ones*('\r'+1))&^word) & highs
		if hits == 0 {
			i += 8
			continue
		}
		if i += bits.TrailingZeros64(hits) / 8; text[i] == delimiter || isBreak(text[i]) {
			return i
		}
		i++
	}
	for i < len(text) && text[i] != delimiter && !isBreak(text[i]) {
		i++
	}
	return i
}

// record appends the cells of the record at i, and returns where the next starts. It removes escapes in
// place. With a problem, next is where it lies.
func (d dialect) record(text []byte, i int, cells []cell) (_ []cell, next int, problem string) {
	for {
		at := i
		for at < len(text) && text[at] == ' ' && d.delimiter != ' ' {
			at++
		}
		if at < len(text) && text[at] == d.quote && d.quote != 0 {
			end, escapes := d.closing(text, at+1)
			if end < 0 {
				return cells, at, "a quote is opened and never closed"
			}
			if i = fieldEnd(text, end+1, d.delimiter); i > end+1 && len(bytes.TrimSpace(text[end+1:i])) > 0 {
				return cells, end, "text follows a closing quote: set the quote, escape or delim option"
			}
			if escapes {
				end = at + 1 + d.unescape(text[at+1:end])
			}
			cells = append(cells, cell{^int32(at + 1), int32(end)})
		} else {
			if d.padded {
				i = at
			}
			end := fieldEnd(text, at, d.delimiter)
			cells, i = append(cells, cell{int32(i), int32(end)}), end
		}
		switch {
		case i == len(text):
			return cells, i, ""
		case text[i] == d.delimiter:
			i++
		case text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n':
			return cells, i + 2, ""
		case bytes.HasPrefix(text[i:], []byte("\r\r\n")): // CRLF, written to a file in Windows's text mode
			return cells, i + 3, ""
		default:
			return cells, i + 1, ""
		}
	}
}

func (d dialect) unescape(field []byte) int {
	n := 0
	for i := 0; i < len(field); i++ {
		if field[i] == d.escape && i+1 < len(field) && (field[i+1] == d.quote || field[i+1] == d.escape) {
			i++
		}
		field[n] = field[i]
		n++
	}
	clear(field[n:]) // so that no line break counts twice
	return n
}

func blank(text []byte, cells []cell) bool {
	for _, c := range cells {
		if len(trim(c.in(text))) > 0 {
			return false
		}
	}
	return true
}

func trim(b []byte) []byte {
	if len(b) > 0 && b[0] > ' ' && b[len(b)-1] > ' ' && b[len(b)-1] < 0x80 {
		return b
	}
	return bytes.TrimSpace(b)
}

// tokenize fills the chunk's cells, the same number for each row, and returns the number of rows.
func (f *File) tokenize(c *chunk) (rows int, err error) {
	if err := f.checkText(c); err != nil {
		return 0, err
	}
	width, cells := len(f.names), c.cells[:0]
	for i := 0; i < len(c.text); {
		start, first, problem := i, len(cells), ""
		if cells, i, problem = f.dialect.record(c.text, i, cells); problem != "" {
			return 0, f.fault(c.lineAt(i), "%s", problem)
		}
		row := cells[first:]
		switch empty := blank(c.text, row); {
		case empty && !f.opts.KeepEmptyRows && width > 1: // with one column, a blank line is how a null is written
			cells = cells[:first]
			continue
		case len(row) > width && !blank(c.text, row[width:]):
			return 0, f.fault(c.lineAt(start), "%d fields where %d are expected: check the quoting, or set the delim or skip option", len(row), width)
		case len(row) < f.required && !empty && !f.opts.NullPadding:
			return 0, f.fault(c.lineAt(start), "%d fields where %d are expected, in %.40q: set null_padding = true to fill short rows with nulls",
				len(row), f.required, bytes.TrimRight(c.text[start:i], "\r\n"))
		}
		for len(cells) < first+width {
			cells = append(cells, cell{})
		}
		cells, rows = cells[:first+width], rows+1
	}
	c.cells = cells
	return rows, nil
}
