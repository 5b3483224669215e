package csvio

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/export/encode"
)

// The most that is looked at to find a file's layout.
const (
	sampleRecords = 1000
	sampleFields  = 200_000
)

// field is one field of a sample.
type field struct {
	text   string
	quoted bool
}

func (f field) isBlank() bool { return strings.TrimSpace(f.text) == "" }

// forms returns the ways to read the field as something other than text.
func (f field) forms() form {
	const longestValue = 1 << 10 // Looking into a longer field would only take time.
	if len(f.text) > longestValue {
		return 0
	}
	value := trim([]byte(f.text))
	if isMissing(value) {
		return 0
	}
	e := evidence{possible: anyForm}
	e.add(value, nil)
	if allDigits(value) { // A code such as 007 stays text, but it is no column's name.
		return e.possible | asNumber
	}
	return e.possible
}

// isTyped reports whether the field is a number, a date, a time, a boolean or a UUID.
func (f field) isTyped() bool { return f.forms() != 0 }

// hasNeedlessQuotes reports whether the field is quoted although a value like it needs no quotes.
func (f field) hasNeedlessQuotes() bool {
	return f.quoted && !encode.MayNeedQuotes(f.text)
}

// record is one record of a sample.
type record struct {
	fields     []field
	start, end int  // in the sample's text
	afterGap   bool // an empty row comes just before it
}

// filled counts the fields that are not blank.
func (r record) filled() (count int) {
	for _, f := range r.fields {
		if !f.isBlank() {
			count++
		}
	}
	return count
}

// extent is the number of fields, without the blank ones at the end.
func (r record) extent() int {
	n := len(r.fields)
	for n > 0 && r.fields[n-1].isBlank() {
		n--
	}
	return n
}

func (r record) has(test func(field) bool) bool { return slices.ContainsFunc(r.fields, test) }

// isPadded reports whether a space follows each of the record's delimiters, as far as its fields show.
func (r record) isPadded() bool {
	return !slices.ContainsFunc(r.fields[1:], func(f field) bool {
		return !f.quoted && f.text != "" && f.text[0] != ' '
	})
}

// table is the records from the header, or the first row, on.
type table []record

// isPadded reports whether a space follows every delimiter.
func (t table) isPadded() bool {
	spaced := slices.ContainsFunc(t[0].fields[1:], func(f field) bool {
		return !f.quoted && strings.HasPrefix(f.text, " ")
	})
	return spaced && !slices.ContainsFunc(t, func(r record) bool { return !r.isPadded() })
}

// fitting counts the rows below the first record that have its fields, give or take blank ones at the end.
func (t table) fitting() (count int) {
	fewest := max(t[0].extent(), 2)
	for _, r := range t[1:] {
		if len(r.fields) >= fewest && r.extent() <= len(t[0].fields) {
			count++
		}
	}
	return count
}

// isRegular reports whether the records have several columns, and the same ones.
func (t table) isRegular(nullPadding bool) bool {
	if len(t) == 0 || len(t[0].fields) < 2 {
		return false
	}
	rows := t[1:]
	if !nullPadding {
		return t.fitting() == len(rows)
	}
	split := 0
	for _, r := range rows {
		if r.extent() > len(t[0].fields) {
			return false
		}
		if len(r.fields) > 1 {
			split++
		}
	}
	return 2*split >= len(rows)
}

// sample is the start of a file, read in one dialect. Empty rows are left out.
type sample struct {
	dialect dialect
	text    []byte
	records table
	broken  bool // the records end at one that cannot be read in this dialect
	tooWide bool // that record has too many fields
	width   int  // the most common number of fields above one, or 0
	agree   int  // the records that have it
}

// readSample reads text, which is the whole rest of the file or only its start.
func readSample(text []byte, whole bool, d dialect) *sample {
	s := &sample{dialect: d, text: text}
	if !whole {
		text = text[:d.lastBoundary(text)]
	}
	var (
		cells    []cell
		fields   int
		afterGap bool
	)
	for next := 0; next < len(text) && !s.isFull(fields); {
		if isBreak(text[next]) { // Millions of blank lines are quick to pass over.
			next = afterBreak(text, next)
			afterGap = true
			continue
		}
		start := next
		var problem string
		cells, next, problem = d.peek(text, start, cells[:0])
		if problem != "" {
			s.broken = true
			s.tooWide = problem == tooManyFields
			break
		}
		if len(cells) == 0 {
			continue
		}
		if isEmptyRow(text, cells, 0) {
			afterGap = true
			continue
		}
		r := record{fields: make([]field, len(cells)), start: start, end: next, afterGap: afterGap}
		for k, c := range cells {
			r.fields[k] = d.fieldOf(c, text)
		}
		s.records = append(s.records, r)
		fields += len(cells)
		afterGap = false
	}
	s.findWidth()
	return s
}

// fieldOf returns a cell that peek has found. It copies the text only to remove escapes.
func (d *dialect) fieldOf(c cell, text []byte) field {
	value := c.in(text)
	if (c.quoted() || d.escapesUnquoted) && bytes.IndexByte(value, d.escape) >= 0 {
		value = bytes.Clone(value)
		value = value[:d.unescape(value)]
	}
	return field{mem.String(value), c.quoted()}
}

func (s *sample) isFull(fields int) bool {
	const fewestRecords = 3
	return len(s.records) == sampleRecords || fields > sampleFields && len(s.records) >= fewestRecords
}

func (s *sample) findWidth() {
	counts := map[int]int{}
	for _, r := range s.records {
		width := len(r.fields)
		if width == 1 {
			continue
		}
		counts[width]++
		if counts[width] > s.agree || counts[width] == s.agree && width > s.width {
			s.width, s.agree = width, counts[width]
		}
	}
}

// line returns a record as the file has it, without its line break.
func (s *sample) line(r record) string {
	return strings.TrimRight(string(s.text[r.start:r.end]), "\r\n")
}

// strayQuotes counts the fields with a quote that encloses nothing, as the wrong delimiter makes them.
func (s *sample) strayQuotes() (count int) {
	for _, r := range s.records {
		for _, f := range r.fields {
			if !f.quoted && s.dialect.quote != 0 && strings.IndexByte(f.text, s.dialect.quote) >= 0 {
				count++
			}
		}
	}
	return count
}

// typedShare is the share of the fields that are not text, in the last few records.
func (s *sample) typedShare() float64 {
	const enough = 20
	typed, all := 0, 0
	for _, r := range s.records[max(len(s.records)-enough, 0):] {
		for _, f := range r.fields {
			all++
			if f.isTyped() {
				typed++
			}
		}
	}
	return float64(typed) / float64(max(all, 1))
}
