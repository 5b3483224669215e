package csvio

import (
	"slices"
	"strings"
)

// maxTitleRecords is the most that may stand above the header.
const maxTitleRecords = 30

// verdict says what the short records at the top of a file are.
type verdict int

const (
	notTitle   verdict = iota // They are the header and the first rows.
	maybeTitle                // Only an option can say.
	isTitle
)

// titleSigns is what speaks for a title, and against a header and rows that happen to be narrower than the rest.
type titleSigns struct {
	commented bool // each line starts with #
	setOff    bool // an empty row follows the lines
	phrases   bool // each line has several words
	padded    bool // separators fill the first line to the table's width, as a spreadsheet writes it
	tabular   bool // no program would write the table's lines as the values of one column
}

// findTitle returns the number of short records above the table, and what they are.
// standard is the same text in the dialect that the file's name promises.
func (s *sample) findTitle(standard *sample, nullPadding bool) (records int, _ verdict) {
	records = s.shortRecords()
	title, body := s.records[:records], s.records[records:]
	if records == 0 || len(body) < 2 {
		return 0, notTitle
	}
	regular := body.isRegular(nullPadding)
	if !regular && 2*body.fitting() < len(body)-1 {
		return 0, notTitle
	}
	signs := s.signsOf(title, body, standard)
	evident := body.hasEvidentHeader()
	labelled := strings.Contains(s.line(title[0]), ": ")
	switch {
	case signs.commented && (evident || labelled || signs.tabular && !slices.ContainsFunc(title, record.isList)):
		return records, isTitle
	case !regular && !signs.tabular && !evident:
		return 0, notTitle
	case !evident && !body.hasPossibleHeader():
		return records, s.judgeAboveRows(title, body, signs)
	case slices.ContainsFunc(title, func(r record) bool { return s.looksLikeRow(r, body) }):
		return records, judgeRows(title, body, signs, evident)
	case evident:
		return records, judgeAboveEvidentHeader(title, body, signs)
	}
	return records, judgeAboveText(title, body, signs)
}

// shortRecords counts the records above the first that fills most of the table's width. It is 0 if none does.
func (s *sample) shortRecords() int {
	extent := 0
	for _, r := range s.records {
		if len(r.fields) == s.width {
			extent = max(extent, r.extent())
		}
	}
	for i, r := range s.records[:min(len(s.records), maxTitleRecords+1)] {
		if len(r.fields) < max(extent, 2) {
			continue
		}
		mostlyFilled := 2*r.filled() > extent && (r.extent() >= extent || !r.has(field.isTyped))
		unnamedIndex := r.fields[0].text == "" && r.filled() == extent-1 // as pandas writes it
		if mostlyFilled || unnamedIndex {
			return i
		}
	}
	return 0
}

func (s *sample) signsOf(title, body table, standard *sample) titleSigns {
	signs := titleSigns{
		commented: len(s.line(title[0])) > 1 && !strings.HasPrefix(body[0].fields[0].text, "#"),
		phrases:   true,
		setOff:    body[0].afterGap || title[len(title)-1].filled() == 0,
		padded:    len(title[0].fields) >= s.width,
	}
	for _, r := range title {
		words := strings.Trim(s.line(r), ` "`+delimiters)
		signs.commented = signs.commented && strings.HasPrefix(words, "#")
		signs.phrases = signs.phrases && (words == "" || strings.Contains(words, " "))
	}
	if s.dialect.delimiter == standard.dialect.delimiter {
		signs.tabular = signs.padded || !body.isPadded() // Smith, John is prose.
	} else {
		signs.tabular = signs.padded || standard.broken || standard.width > 1
	}
	return signs
}

// isList reports whether a record is several fields, as #id,name is, and not a sentence with commas.
func (r record) isList() bool { return r.filled() > 1 && !r.isPadded() }

// looksLikeRow reports whether a line holds a value or several fields, where a title has words.
func (s *sample) looksLikeRow(r record, body table) bool {
	first := r.fields[0]
	switch {
	case first.isTyped():
		return true
	case strings.HasSuffix(first.text, ":"): // Exported:,2024-01-31
		return false
	case r.filled() > 1:
		return r.isList() || body.isPadded()
	}
	// The line may be a row in another dialect.
	for i := 0; i+1 < len(first.text) && !first.quoted; i++ {
		if strings.IndexByte(delimiters, first.text[i]) >= 0 && first.text[i+1] != ' ' {
			return true
		}
	}
	return false
}

// judgeAboveRows judges lines above a table that has no header, so that the first of them may well be one.
func (s *sample) judgeAboveRows(title, body table, signs titleSigns) verdict {
	if len(title[0].fields) > 1 {
		return notTitle
	}
	// One column of numbers such as 1,5 is not two columns.
	if !slices.ContainsFunc(body, func(r record) bool { return !(field{text: s.line(r)}).isTyped() }) {
		return notTitle
	}
	if signs.tabular || signs.setOff && signs.phrases {
		return maybeTitle
	}
	return notTitle
}

// judgeRows judges lines that look like rows, as the details of an account above a bank's table do.
func judgeRows(title, body table, signs titleSigns, evident bool) verdict {
	startsWithValue := title[0].fields[0].isTyped()
	switch {
	case evident && signs.setOff && !sharesNames(title[0], body[0]):
		return isTitle
	case evident && signs.padded && len(title) == 1 && !startsWithValue: // It names groups of columns.
		return isTitle
	case len(title[0].fields) == 1 && (evident || signs.tabular && !startsWithValue):
		return maybeTitle
	case signs.padded && signs.setOff:
		return maybeTitle
	}
	return notTitle
}

// sharesNames reports whether a has several names, and b all of them. They are then the headers of two tables.
func sharesNames(a, b record) bool {
	names := map[string]bool{"": true}
	for _, f := range b.fields {
		names[f.text] = true
	}
	return a.filled() > 1 && !a.has(func(f field) bool { return !names[f.text] })
}

func judgeAboveEvidentHeader(title, body table, signs titleSigns) verdict {
	if signs.setOff || signs.phrases && !body.isPadded() || signs.tabular && len(title) == 1 {
		return isTitle
	}
	return maybeTitle
}

// judgeAboveText judges lines above a table of nothing but text, whose first record could be a header or a row.
func judgeAboveText(title, body table, signs titleSigns) verdict {
	wide := len(body[0].fields) > 2 && !body.isPadded()
	oneLine := title[0].filled() <= 1 && !slices.ContainsFunc(title[1:], func(r record) bool { return r.filled() > 0 })
	switch {
	case signs.setOff && signs.tabular && (oneLine || signs.phrases):
		return isTitle
	case signs.phrases && wide && (signs.setOff || signs.tabular && oneLine):
		return isTitle
	case signs.setOff || signs.phrases || signs.tabular:
		return maybeTitle
	}
	return notTitle
}
