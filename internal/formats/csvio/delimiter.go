package csvio

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// delimiters are those that are detected. The comma comes last, because it is the likeliest to be mere text.
const delimiters = "\t;|,"

// splits reports whether a delimiter stands between two fields of a line.
func splits(line []byte, delimiter byte) bool {
	return readSample(line, true, dialect{delimiter: delimiter, quote: '"', escape: '"'}).width > 0
}

// standardDelimiter returns the delimiter that the file's name promises, if it is a candidate.
func (s *sniffer) standardDelimiter() byte {
	if len(s.candidates) == 1 {
		return s.candidates[0]
	}
	name := strings.ToLower(s.file.name)
	name = strings.TrimSuffix(name, ".gz")
	name = strings.TrimSuffix(name, ".zst")
	standard := byte(',')
	switch path.Ext(name) {
	case ".tsv", ".tab":
		standard = '\t'
	case ".psv":
		standard = '|'
	}
	if standard == s.file.opts.Comment {
		return s.candidates[0]
	}
	return standard
}

// sample reads the text with one delimiter, and the escapes that suit it.
func (s *sniffer) sample(delimiter byte) *sample {
	opts := &s.file.opts
	d := opts.newDialect(delimiter)
	if opts.Escape == nil || *opts.Escape == 0 || *opts.Escape == d.quote {
		doubled := readSample(s.text, s.whole, d)
		if !doubled.broken || opts.Escape != nil {
			return doubled
		}
		d.escape = '\\'
		if escaped := readSample(s.text, s.whole, d); !escaped.broken {
			return escaped
		}
		return doubled
	}
	// Some writers escape only inside quotes, and leave C:\ as it is. Others escape a delimiter in place of quoting it.
	d.escape = *opts.Escape
	d.escapesMarks = true
	d.escapesUnquoted = d.quote == 0
	insideQuotes := readSample(s.text, s.whole, d)
	if insideQuotes.width == 0 || !insideQuotes.broken && insideQuotes.agree == len(insideQuotes.records) {
		return insideQuotes
	}
	d.escapesUnquoted = true
	everywhere := readSample(s.text, s.whole, d)
	if !everywhere.broken && (everywhere.width == 0 || everywhere.records.isRegular(false)) {
		return everywhere
	}
	return insideQuotes
}

// findTable returns the text in the dialect that reads it best, and the number of its records that are a title.
func (s *sniffer) findTable() (best *sample, title int, err error) {
	var samples, regular []*sample
	var standard *sample
	for _, delimiter := range s.candidates {
		next := s.sample(delimiter)
		samples = append(samples, next)
		if next.records.isRegular(s.file.opts.NullPadding) {
			regular = append(regular, next)
		}
		if delimiter == s.standardDelimiter() {
			standard = next
		}
	}

	// 1. A dialect in which every line is a row beats any that needs a title.
	if len(regular) > 0 {
		best, err = s.chooseRegular(regular, standard)
		if err != nil || best.records.quotesOnlyHeader() {
			return best, 0, err
		}
		title, err = s.titleOf(best, standard)
		return best, title, err
	}

	// 2. The table may start below a title.
	best = slices.MinFunc(samples, func(a, b *sample) int {
		if a.agree != b.agree {
			return b.agree - a.agree
		}
		return compareSamples(a, b)
	})
	title, err = s.titleOf(best, standard)
	if err != nil || title > 0 || len(samples) == 1 {
		return best, title, err
	}

	// 3. If the first record has several fields, the rows are ragged, and the first pass says where.
	best = nil
	for _, next := range slices.Insert(samples, 0, standard) {
		if len(next.records) == 0 || len(next.records[0].fields) == 1 {
			continue
		}
		if best == nil || next.records.fitting() > best.records.fitting() {
			best = next
		}
	}
	if best != nil {
		return best, 0, nil
	}

	// 4. Each line is one value, unless the first could not be split at all. The first pass then says why.
	for _, next := range samples {
		if len(next.records) == 0 && (next.tooWide || next.broken && next == standard) {
			return next, 0, nil
		}
	}
	return s.sample(noDelimiter), 0, nil
}

// compareSamples is negative if a is the likelier reading of the same text, and 0 if nothing tells them apart.
func compareSamples(a, b *sample) int {
	isProse := func(s *sample) bool { return len(s.records) > 0 && s.records[:1].isPadded() }
	return cmp.Or(
		falseFirst(a.broken, b.broken),
		cmp.Compare(a.strayQuotes(), b.strayQuotes()),
		cmp.Compare(b.typedShare(), a.typedShare()),
		falseFirst(isProse(a), isProse(b)),
		falseFirst(a.dialect.delimiter != '\t', b.dialect.delimiter != '\t'),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// chooseRegular picks among delimiters that each split every line alike.
func (s *sniffer) chooseRegular(regular []*sample, standard *sample) (*sample, error) {
	slices.SortStableFunc(regular, compareSamples)
	best := regular[0]
	if len(regular) == 1 {
		return best, nil
	}
	// The file's name is a promise, so another delimiter must do better than have a tab, or more numbers by chance.
	rival := regular[1]
	if slices.Contains(regular[1:], standard) {
		rival = standard
	}
	if compareSamples(best, rival) != 0 && (rival != standard || outdoes(best, standard)) {
		return best, nil
	}
	first := best.records[0]
	return nil, s.file.fault(s.lineOf(first),
		"%s may be separated by %q or by %q: set delim, as in read_csv(path, delim = ',')",
		excerpt(s.text[first.start:first.end]), best.dialect.delimiter, rival.dialect.delimiter)
}

// outdoes reports whether a sample explains the standard delimiters as part of its text or its numbers.
func outdoes(other, standard *sample) bool {
	if standard.broken || standard.strayQuotes() > other.strayQuotes() {
		return true
	}
	if standard.records[0].isPadded() && !other.records[0].isPadded() { // price, EUR
		return true
	}
	return slices.ContainsFunc(other.records, func(r record) bool {
		return r.has(func(f field) bool {
			return strings.IndexByte(f.text, standard.dialect.delimiter) >= 0 && f.isTyped()
		})
	})
}
