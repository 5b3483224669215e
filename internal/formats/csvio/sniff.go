package csvio

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	sniffRecords = 1000
	titleRecords = 30 // the most that may stand above the header
)

// sample is the start of a file, read in one dialect. Empty rows are left out.
type sample struct {
	dialect dialect
	records [][]string
	starts  []int // of each record, and then where the last ends
	broken  bool  // its quoting fails in this dialect
	title   int   // the records above the table
	width   int   // the usual number of fields
	agree   int   // the records that have it
}

func readSample(text []byte, from int, whole bool, d dialect) *sample {
	s := &sample{dialect: d}
	if text = bytes.Clone(text); !whole {
		text = text[:max(d.lastBoundary(text), from)]
	}
	counts, i := map[int]int{}, from
	for i < len(text) && len(s.records) < sniffRecords {
		cells, next, problem := d.record(text, i, nil)
		if s.broken = problem != ""; s.broken {
			break
		}
		if !blank(text, cells) {
			fields := make([]string, len(cells))
			for k, c := range cells {
				fields[k] = string(c.in(text))
			}
			s.records, s.starts = append(s.records, fields), append(s.starts, i)
			if counts[len(cells)]++; counts[len(cells)] > s.agree || counts[len(cells)] == s.agree && len(cells) > s.width {
				s.width, s.agree = len(cells), counts[len(cells)]
			}
		}
		i = next
	}
	s.starts = append(s.starts, i)
	return s
}

func filled(fields []string) (count, extent int) {
	for i, f := range fields {
		if strings.TrimSpace(f) != "" {
			count, extent = count+1, i+1
		}
	}
	return count, extent
}

// findTitle counts the short records above the first one that fills the table's width and starts with a name.
func (s *sample) findTitle() {
	extent := 0
	for _, r := range s.records {
		if _, e := filled(r); len(r) == s.width {
			extent = max(extent, e)
		}
	}
	for i, r := range s.records[:min(len(s.records), titleRecords)] {
		count, e := filled(r)
		switch {
		case typed(r[0]):
			return
		case len(r) >= extent && 2*count > extent && (e >= extent || !slices.ContainsFunc(r, typed)),
			e >= extent && count == e-1 && r[0] == "": // pandas leaves its index unnamed
			s.title = i
			return
		}
	}
}

// fits reports whether the records are a table of several columns in this dialect.
func (s *sample) fits() bool { return s.width > 1 && len(s.records[s.title]) > 1 }

// sniff settles the dialect, the names, and where the rows start.
func (f *File) sniff(text []byte, whole bool) {
	from, delimiters := 0, []byte("\t;|,") // in a tie, the comma is the likeliest to be mere text
	if line := firstLine(text); len(bytes.Trim(line, "\"\r\n")) == 5 && bytes.HasPrefix(bytes.TrimLeft(line, `"`), []byte("sep=")) {
		from, delimiters = len(line), bytes.TrimLeft(line, `"`)[4:5]
	}
	if bytes.HasPrefix(text, []byte("#TYPE ")) { // PowerShell's
		from = len(firstLine(text))
	}
	if f.opts.Skip != nil {
		from = 0
		for i := 0; i < *f.opts.Skip && from < len(text); i++ {
			from += len(firstLine(text[from:]))
		}
	}
	if f.opts.Delimiter != 0 {
		delimiters = []byte{f.opts.Delimiter}
	}
	best := f.bestSample(text, from, whole, delimiters)
	f.dialect, f.preamble = best.dialect, from
	if len(best.records) == 0 {
		f.names = f.opts.Names
		f.required = len(f.names)
		return
	}
	header := best.hasHeader()
	if f.opts.Header != nil {
		header = *f.opts.Header
	} else if !header && best.title > 0 && len(best.records[best.title-1]) == best.width {
		best.title, header = best.title-1, true // a header with few names, above rows that must not be taken for it
	}
	first := best.records[best.title]
	f.dialect.padded = len(first) > 1 && !slices.ContainsFunc(first[1:], func(s string) bool { return !strings.HasPrefix(s, " ") })
	if best.title > 0 {
		f.preamble = best.starts[best.title]
	}
	names := make([]string, len(first))
	if f.required = len(first); header {
		_, f.preamble, _ = f.dialect.record(bytes.Clone(text), best.starts[best.title], nil)
		_, f.required = filled(first)
		copy(names, first)
	}
	if copy(names, f.opts.Names); len(f.opts.Names) > f.required {
		f.required = min(len(f.opts.Names), len(names))
	}
	f.names = uniqueNames(names)
}

func (f *File) bestSample(text []byte, from int, whole bool, delimiters []byte) (best *sample) {
	d := dialect{quote: '"'}
	if f.opts.Quote != nil {
		d.quote = *f.opts.Quote
	}
	escapes := []byte{d.quote, '\\'}
	if f.opts.Escape != nil && *f.opts.Escape != 0 {
		escapes = []byte{*f.opts.Escape}
	}
	for _, d.delimiter = range delimiters {
		var s *sample
		for _, d.escape = range escapes {
			if next := readSample(text, from, whole, d); s == nil || s.broken && !next.broken {
				s = next
			}
			if !s.broken {
				break
			}
		}
		if f.opts.Skip == nil && (f.opts.Header == nil || *f.opts.Header) {
			s.findTitle()
		}
		if len(delimiters) == 1 || s.fits() && (best == nil || s.agree > best.agree) {
			best = s
		}
	}
	if best != nil {
		return best
	}
	// One column, unless its first record has several fields: then the rows are ragged, and the error says so.
	for _, d.delimiter = range []byte(",;\t|") {
		d.escape = escapes[0]
		if s := readSample(text, from, whole, d); len(s.records) > 0 && len(s.records[0]) > 1 {
			return s
		}
	}
	d.delimiter = 0
	return readSample(text, from, whole, d)
}

func firstLine(text []byte) []byte {
	end := bytes.IndexAny(text, "\r\n") + 1
	if end == 0 {
		return text
	}
	if bytes.HasPrefix(text[end-1:], []byte("\r\n")) {
		end++
	}
	return text[:end]
}

// hasHeader reports whether the table's first record is all names, has a name or a date above a column of other
// values, or names its columns by year.
func (s *sample) hasHeader() bool {
	first, rows := s.records[s.title], s.records[s.title+1:]
	if !slices.ContainsFunc(first, typed) || byYear(first) && len(rows) > 0 && !slices.ContainsFunc(rows, allYears) {
		return true
	}
	for k, name := range first {
		own, unlike, like := formsOf(name), 0, 0
		if own&^asDate != 0 || missing(trim([]byte(name))) {
			continue
		}
		for _, r := range rows {
			if k >= len(r) || missing(trim([]byte(r[k]))) {
				continue
			}
			if below := formsOf(r[k]); below != 0 && (own == 0 || below&asDate == 0) {
				unlike++
			} else {
				like++
				break
			}
		}
		if unlike > 0 && like == 0 {
			return true
		}
	}
	return false
}

func yearOf(field string) (int, bool) {
	year, _ := strconv.Atoi(strings.TrimSpace(field))
	return year, 1800 <= year && year <= 2100
}

func allYears(record []string) bool {
	return slices.ContainsFunc(record, typed) && !slices.ContainsFunc(record, func(field string) bool {
		_, ok := yearOf(field)
		return !ok && typed(field)
	})
}

// byYear reports whether all of a record's values, of which it has several, are years that rise or fall by one step.
func byYear(record []string) bool {
	var years []int
	for _, field := range record {
		if year, ok := yearOf(field); ok {
			years = append(years, year)
		}
	}
	for i := 2; i < len(years); i++ {
		if years[i]-years[i-1] != years[1]-years[0] {
			return false
		}
	}
	return allYears(record) && len(years) > 1 && years[0] != years[1] && (len(years) > 2 || max(years[0]-years[1], years[1]-years[0]) == 1)
}

// formsOf returns the ways to read a field as something other than text.
func formsOf(field string) form {
	value := trim([]byte(field))
	if missing(value) {
		return 0
	}
	e := evidence{possible: anyForm}
	if e.add(value, &formats{}); allDigits(value) {
		return e.possible | asNumber
	}
	return e.possible
}

// typed reports whether a field is a number, a date, a time or a boolean.
func typed(field string) bool { return formsOf(field) != 0 }

// uniqueNames names the unnamed columns, and numbers those whose name is taken in any letter case.
func uniqueNames(names []string) []string {
	taken := map[string]int{}
	for i, name := range names {
		if name = strings.TrimSpace(name); name == "" {
			name = fmt.Sprintf("column%0*d", len(fmt.Sprint(len(names)-1)), i)
		}
		for base := name; taken[strings.ToLower(name)] > 0; taken[strings.ToLower(base)]++ {
			name = fmt.Sprint(base, "_", taken[strings.ToLower(base)])
		}
		names[i], taken[strings.ToLower(name)] = name, 1
	}
	return names
}
