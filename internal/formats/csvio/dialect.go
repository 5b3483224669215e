package csvio

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	// noDelimiter makes each line one field, because this byte is in no UTF-8 text.
	noDelimiter = 0xff
	// maxFields bounds the memory that a line of nothing but delimiters takes.
	maxFields = 250_000
)

// What can be wrong with a record.
const (
	unclosedQuote  = "a quote is opened and never closed: close it, or set quote = ''"
	textAfterQuote = "text follows a closing quote: set the quote, escape or delim option"
	tooManyFields  = "the row has more than the limit of 250,000 fields"
)

// dialect says how fields are separated and quoted.
type dialect struct {
	delimiter byte
	quote     byte // 0 means none
	escape    byte // the quote itself, where quotes are doubled
	comment   byte // 0 means none

	escapesMarks    bool // the escape applies to any punctuation, not only to the quote and itself
	escapesUnquoted bool // the escape applies outside quotes too
	padded          bool // a space follows each delimiter, and is no part of the value
	lenient         bool // a record with a stray quote is a bad row, which ends with the line of that quote
	keepsEscapes    bool // the text must not change, because only the ends of records are wanted
}

// cell is a field's place in its chunk, without its quotes. lo is inverted for a quoted field.
type cell struct{ lo, hi int32 }

// padding stands for a field that a short row lacks. It is empty, and no field in quotes can start where it does.
var padding = cell{lo: ^0, hi: 0}

func (c cell) quoted() bool { return c.lo < 0 }

func (c cell) start() int { return int(c.lo ^ c.lo>>31) }

func (c cell) in(text []byte) []byte { return text[c.start():c.hi] }

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// afterBreak returns the end of the line break at i.
func afterBreak(text []byte, i int) int {
	switch {
	case text[i] == '\n':
		return i + 1
	case bytes.HasPrefix(text[i:], []byte("\r\n")):
		return i + 2
	case bytes.HasPrefix(text[i:], []byte("\r\r\n")): // This is CRLF, written to a file in Windows's text mode.
		return i + 3
	}
	return i + 1
}

// record appends the cells of the record at i, and returns where the next starts. It removes escapes in place.
// With a problem, next is where it lies. A line that is all comment has no cells.
func (d *dialect) record(text []byte, i int, cells []cell) (_ []cell, next int, problem string) {
	if d.isComment(text, d.skipSpaces(text, i)) {
		return cells, endOfLine(text, i), ""
	}
	for limit := len(cells) + maxFields; len(cells) < limit; i++ {
		at := d.skipSpaces(text, i)
		start := i
		if d.padded {
			start = at
		}
		switch {
		case d.isQuote(text, at):
			end, escaped := d.closingQuote(text, at+1)
			if end < 0 {
				return cells, at, unclosedQuote
			}
			i = d.beforeComment(text, end+1, fieldEnd(text, end+1, d.delimiter))
			if i > end+1 && !isSpaces(text[end+1:i]) {
				if d.lenient {
					return cells, at, textAfterQuote
				}
				return cells, end, textAfterQuote
			}
			if escaped {
				end = at + 1 + d.unescape(text[at+1:end])
			}
			cells = append(cells, cell{^int32(at + 1), int32(end)})
		case d.escapesUnquoted:
			i = d.beforeComment(text, at, d.escapedFieldEnd(text, at))
			cells = append(cells, cell{int32(start), int32(start + d.unescape(text[start:i]))})
		default:
			i = d.beforeComment(text, at, fieldEnd(text, at, d.delimiter))
			cells = append(cells, cell{int32(start), int32(i)})
		}
		if i == len(text) {
			return cells, i, ""
		}
		if text[i] != d.delimiter {
			return cells, endOfLine(text, i), ""
		}
	}
	return cells, i, tooManyFields
}

// endOfLine returns where the line after that of byte i starts.
func endOfLine(text []byte, i int) int {
	for ; i < len(text); i++ {
		if isBreak(text[i]) {
			return afterBreak(text, i)
		}
	}
	return len(text)
}

func (d *dialect) isComment(text []byte, i int) bool {
	return d.comment != 0 && i < len(text) && text[i] == d.comment
}

// beforeComment returns where a comment starts in text that is outside quotes, or else its end.
func (d *dialect) beforeComment(text []byte, start, end int) int {
	if d.comment == 0 {
		return end
	}
	return d.findComment(text, start, end)
}

func (d *dialect) findComment(text []byte, start, end int) int {
	for i := start; i < end; i++ {
		if text[i] == d.comment && (!d.escapesUnquoted || !d.isEscaped(text, i)) {
			return i
		}
	}
	return end
}

func (d *dialect) skipSpaces(text []byte, i int) int {
	for i < len(text) && text[i] == ' ' && d.delimiter != ' ' {
		i++
	}
	return i
}

func (d *dialect) isQuote(text []byte, i int) bool {
	return i < len(text) && text[i] == d.quote && d.quote != 0
}

// fieldEnd returns the place of the next delimiter or line break, looking at eight bytes at a time.
func fieldEnd(text []byte, i int, delimiter byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i+8 <= len(text) {
		word := binary.LittleEndian.Uint64(text[i:])
		others := word ^ ones*uint64(delimiter)
		// A subtraction sets the high bit of the first byte that is the delimiter, or that is not above '\r'.
		delimiters := (others - ones) &^ others
		controls := (word - ones*('\r'+1)) &^ word
		hits := (delimiters | controls) & highs
		if hits == 0 {
			i += 8
			continue
		}
		i += bits.TrailingZeros64(hits) / 8
		if text[i] == delimiter || isBreak(text[i]) {
			return i
		}
		i++
	}
	for i < len(text) && text[i] != delimiter && !isBreak(text[i]) {
		i++
	}
	return i
}

// escapedFieldEnd is fieldEnd for a field in which a delimiter or a line break may be escaped.
func (d *dialect) escapedFieldEnd(text []byte, i int) int {
	for i < len(text) && text[i] != d.delimiter && !isBreak(text[i]) {
		if text[i] == d.escape && i+1 < len(text) {
			i++
		}
		i++
	}
	return i
}

// closingQuote returns the place of the quote that ends the field whose text starts at i, or -1.
// escaped is false only if the field has no escapes to remove.
func (d *dialect) closingQuote(text []byte, i int) (end int, escaped bool) {
	start := i
	for {
		n := bytes.IndexByte(text[i:], d.quote)
		if n < 0 {
			return -1, false
		}
		i += n
		switch {
		case d.escape != d.quote && !d.isEscaped(text[start:], i-start):
			return i, true
		case d.escape != d.quote:
			i++
		case i+1 < len(text) && text[i+1] == d.quote:
			escaped = true
			i += 2
		default:
			return i, escaped
		}
	}
}

// isEscaped reports whether an odd number of escapes stands before i.
func (d *dialect) isEscaped(text []byte, i int) bool {
	run := 0
	for run < i && text[i-1-run] == d.escape {
		run++
	}
	return run%2 == 1
}

// unescape removes a field's escapes in place, and returns its new length.
func (d *dialect) unescape(field []byte) int {
	if d.keepsEscapes {
		return len(field)
	}
	n := 0
	for i := 0; i < len(field); i++ {
		if field[i] == d.escape && i+1 < len(field) && d.takesEscape(field[i+1]) {
			i++
		}
		field[n] = field[i]
		n++
	}
	clear(field[n:]) // Otherwise a line break that was moved would count twice.
	return n
}

// takesEscape is false for letters and digits. Writers disagree on what \n means, so both of its characters stay.
func (d *dialect) takesEscape(c byte) bool {
	if c == d.quote || c == d.escape {
		return true
	}
	return d.escapesMarks && (c == d.delimiter || c < 0x80 && !isDigit(c) && !isLetter(c))
}

// lastBoundary returns the end of the last whole record, or 0. It jumps from quote to quote.
func (d *dialect) lastBoundary(text []byte) (boundary int) {
	if len(text) == 0 {
		return 0
	}
	if d.comment != 0 || d.lenient {
		return d.walkToLastBoundary(text)
	}
	// Looking for a line break between every two quotes is slow, and there is nearly always one near the end.
	const likelyWithin = 8 << 10
	if len(text) > likelyWithin {
		boundary = d.lastBoundaryFrom(text, len(text)-likelyWithin)
	}
	if boundary == 0 {
		boundary = d.lastBoundaryFrom(text, 0)
	}
	return boundary
}

// lastBoundaryFrom is lastBoundary for the line breaks at or after from.
func (d *dialect) lastBoundaryFrom(text []byte, from int) (boundary int) {
	known := text[:len(text)-1] // The last byte may be half of \r\n, or of a doubled quote.
	for i := 0; i < len(known); {
		quote := len(known)
		if n := bytes.IndexByte(known[i:], d.quote); n >= 0 && d.quote != 0 {
			quote = i + n
		}
		for k := quote - 1; k >= max(i, from); k-- {
			if isBreak(text[k]) && d.endsRecord(text, k) {
				boundary = k + 1
				break
			}
		}
		i = quote + 1
		if quote < len(known) && d.opensField(known, quote) {
			end, _ := d.closingQuote(known, i)
			if end < 0 {
				break
			}
			i = end + 1
		}
	}
	return boundary
}

// walkToLastBoundary is lastBoundary for text in which not every quote counts. It reads each record.
func (d *dialect) walkToLastBoundary(text []byte) (boundary int) {
	var cells []cell
	for {
		var next int
		var problem string
		cells, next, problem = d.peek(text, boundary, cells[:0])
		if problem == unclosedQuote {
			return boundary
		}
		if problem != "" {
			next = endOfLine(text, next)
		}
		if next+len("\r\n") > len(text) { // The record, or its line break, may go on.
			return boundary
		}
		boundary = next
	}
}

// peek is record for text that is to be read again.
func (d *dialect) peek(text []byte, i int, cells []cell) (_ []cell, next int, problem string) {
	keeping := *d
	keeping.keepsEscapes = true
	return keeping.record(text, i, cells)
}

// endsRecord reports whether the line break at i, which is outside quotes, is the last byte of a record.
func (d *dialect) endsRecord(text []byte, i int) bool {
	if d.escapesUnquoted && d.isEscaped(text, i) {
		return false
	}
	if text[i] == '\n' {
		return true
	}
	mayGoOn := text[i+1] == '\r' && (i+2 == len(text) || text[i+2] == '\n')
	return text[i+1] != '\n' && !mayGoOn
}

// opensField reports whether the quote at i starts a field. Anywhere else, as in 5" pipe, a quote is text.
func (d *dialect) opensField(text []byte, i int) bool {
	for i > 0 && text[i-1] == ' ' && d.delimiter != ' ' {
		i--
	}
	if i == 0 {
		return true
	}
	if text[i-1] != d.delimiter && !isBreak(text[i-1]) {
		return false
	}
	return !d.escapesUnquoted || !d.isEscaped(text, i-1)
}
