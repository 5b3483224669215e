package csvio

import (
	"bytes"
	"fmt"
	"slices"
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
	first, header := best.records[best.title], best.title > 0 || best.hasHeader()
	if f.opts.Header != nil {
		header = *f.opts.Header
	}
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

// hasHeader reports whether the first record is all names, or has a name above a column of numbers or dates.
func (s *sample) hasHeader() bool {
	first := s.records[0]
	if !slices.ContainsFunc(first, typed) {
		return true
	}
	for k, name := range first {
		if typed(name) || missing(trim([]byte(name))) {
			continue
		}
		values, texts := 0, 0
		for _, r := range s.records[1:] {
			if k < len(r) && typed(r[k]) {
				values++
			} else if k < len(r) && !missing(trim([]byte(r[k]))) {
				texts++
			}
		}
		if values > 0 && texts == 0 {
			return true
		}
	}
	return false
}

// typed reports whether a field is a number, a date, a time or a boolean.
func typed(field string) bool {
	value := trim([]byte(field))
	if missing(value) {
		return false
	}
	e := evidence{possible: anyForm}
	e.add(value, &formats{})
	return e.possible != 0 || allDigits(value)
}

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
