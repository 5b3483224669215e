package csvio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
)

// layout is where a file's rows are, and how they are split.
type layout struct {
	dialect  dialect
	preamble int // bytes of text before the first row
	names    []string
	required int // the fields that a row must have; unnamed ones at the end may be left out

	commaSeparated   bool // a comma in a value needs quotes, in a file of one column too
	onlyHeaderQuoted bool // which marks it as the header
	hasNullRows      bool // a row of nothing but separators is a row of nulls, since no spreadsheet wrote the file
	needlessQuotes   bool // the writer quotes freely, so quotes do not mark a value as text
	titleNotice      string
}

// readLayout reads enough to hold the header and some rows, and finds the layout there.
func (f *File) readLayout(ctx context.Context) error {
	const firstRead = 128 << 10
	s, err := f.split(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	share := pace.NewShare(ctx, mem.QueueOf(ctx), "finding the layout of "+f.name)
	defer share.Close()
	var text []byte
	enough := f.limits.recordBytes + 1
	for len(f.names) == 0 && !s.Ended && len(text) < enough {
		text, err = s.fill(share, text, min(max(len(text), firstRead), enough-len(text)))
		if err != nil {
			return err
		}
		if err := share.Grow(sniffingBytes(text)); err != nil {
			return err
		}
		start, isWhole := text, s.Ended
		if err := fileio.Interruptible(ctx, len(start), func() error { return f.trySniff(start, isWhole) }); err != nil {
			return err
		}
	}
	switch {
	case len(f.names) == 0 && !s.Ended:
		return f.rowTooLong(1 + fileio.LineBreaks(text[:f.preamble]))
	case len(f.opts.Names) > len(f.names):
		return errs.New(errs.Invalid, "%s has %d columns, but %d names are given",
			f.name, len(f.names), len(f.opts.Names))
	}
	return f.checkText(&chunk{text: text[:f.preamble], line: 1})
}

// trySniff finds the layout in the start of a file, if that is enough.
func (f *File) trySniff(text []byte, whole bool) error {
	if err := f.checkWidth(text); err != nil {
		return err
	}
	if !whole && !f.isEnoughToSniff(text) {
		return nil
	}
	return f.sniff(text, whole)
}

// checkWidth refuses a row with too many fields as soon as that many are read, before the whole row is.
// It passes over a delimiter that the first line shows not to be the file's.
func (f *File) checkWidth(text []byte) error {
	if len(text) < maxFields {
		return nil
	}
	s := sniffer{file: f, candidates: []byte(delimiters)}
	from := s.skipDirectives(text)
	first := firstLine(text[from:min(len(text), from+maxFields)])
	inFirst := func(delimiter byte) bool { return bytes.IndexByte(first, delimiter) >= 0 }
	candidates := s.candidates
	if len(first) < maxFields && slices.ContainsFunc(candidates, inFirst) {
		candidates = slices.DeleteFunc(candidates, func(delimiter byte) bool { return !inFirst(delimiter) })
	}
	var cells []cell
	for _, delimiter := range candidates {
		if bytes.Count(text, []byte{delimiter}) < maxFields {
			continue
		}
		d := f.opts.newDialect(delimiter)
		var problem string
		for next := from; next < len(text) && problem == ""; {
			cells, next, problem = d.peek(text, next, cells[:0])
			if problem == tooManyFields {
				return f.fault(1+fileio.LineBreaks(text[:next]), "%s", problem)
			}
		}
	}
	return nil
}

// isEnoughToSniff asks for more lines than a title can have, unless the lines are very long.
func (f *File) isEnoughToSniff(text []byte) bool {
	const plentyOfLines, fewestLines, plentyOfBytes = maxTitleRecords + 10, 3, 4 << 20
	lines := fileio.LineBreaks(text)
	if f.opts.Skip != nil {
		lines -= *f.opts.Skip
	}
	return lines >= plentyOfLines || lines >= fewestLines && len(text) >= plentyOfBytes ||
		len(text) > f.limits.recordBytes
}

var (
	excelSeparator = regexp.MustCompile(`^(?:sep=([^"\w\r\n])|"sep=([\t;|,])")[\r\n]*$`)
	powerShellType = regexp.MustCompile(`^#TYPE \w+\.[^,;\t|]+$`)
	jsonStart      = regexp.MustCompile(`^(\[\s*)*\{\s*"|^\[\s*[\r\n]`)
	markupStart    = regexp.MustCompile(`(?i)^<(\?xml|!doctype|html)[\s>]`)
)

// otherFormat says what text is if it is plainly not CSV, and what to do about it.
func (f *File) otherFormat(text []byte) string {
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) || bytes.HasPrefix(text, []byte("\xd0\xcf\x11\xe0")) {
		return "a workbook or a zip archive, not text: save the sheet as CSV, or unzip it"
	}
	text = bytes.TrimLeft(text, " \t\r\n")
	if f.opts.Delimiter != nil || f.opts.Skip != nil || len(text) == 0 {
		return ""
	}
	const advice = " read each line as one value with read_csv(path, delim = '', quote = '', header = false)"
	switch {
	case jsonStart.Match(text), (text[0] == '{' || text[0] == '[') && json.Valid(firstLine(text)):
		return "JSON, not CSV: read it with read_json, or" + advice
	case markupStart.Match(text):
		return "XML or HTML, not CSV: convert it, or" + advice
	}
	return ""
}

// sniffer finds the table in the start of a file.
type sniffer struct {
	file       *File
	text       []byte // from the first line that may be a title, a header or a row
	line       int    // of that text
	whole      bool   // the text reaches the end of the file
	candidates []byte // the delimiters to try
}

// sniff sets the file's layout. It leaves the names empty if text holds no record.
func (f *File) sniff(text []byte, whole bool) error {
	if other := f.otherFormat(text); other != "" {
		return errs.New(errs.Data, "%s is %s", f.name, other)
	}
	s := sniffer{file: f, whole: whole, candidates: []byte(delimiters)}
	from := s.skipDirectives(text)
	s.text = text[from:]
	s.line = 1 + fileio.LineBreaks(text[:from])
	best, title, err := s.findTable()
	if err != nil {
		// Bytes that are not text explain any doubt about the layout.
		return cmp.Or(f.checkText(&chunk{text: text[:bytes.LastIndexAny(text, "\r\n")+1], line: 1}), err)
	}
	f.layout = layout{dialect: best.dialect, preamble: from}
	switch {
	case len(best.records) > 0:
		s.describe(best, title)
		f.dialect.lenient = f.opts.OpenRejects != nil
	case best.broken:
		f.names = []string{"column0"} // The first pass says what is wrong with the first row.
	case whole:
		f.names = uniqueNames(slices.Clone(f.opts.Names))
		f.required = len(f.names)
	}
	return nil
}

// skipDirectives returns the length of the lines that the skip option names, or that Excel or PowerShell put first.
// It also narrows the candidates to the delimiter that such a line or an option gives.
func (s *sniffer) skipDirectives(text []byte) (from int) {
	opts := &s.file.opts
	line := firstLine(text)
	if match := excelSeparator.FindSubmatch(line); match != nil {
		separator := slices.Concat(match[1], match[2])
		// In quotes, it may be the name of the only column.
		if len(separator) == 1 && (line[0] != '"' || splits(firstLine(text[len(line):]), separator[0])) {
			s.candidates = separator
			from = len(line)
		}
	} else if powerShellType.Match(line) {
		from = len(line)
	}
	if opts.Skip != nil {
		from = 0
		for i := 0; i < *opts.Skip && from < len(text); i++ {
			from += len(firstLine(text[from:]))
		}
	}
	if len(s.candidates) > 1 {
		s.candidates = slices.DeleteFunc(s.candidates, func(c byte) bool { return c == opts.Comment })
	}
	if opts.Delimiter != nil {
		s.candidates = []byte{cmp.Or(*opts.Delimiter, noDelimiter)}
	}
	return from
}

// titleOf returns the number of a sample's records that are a title.
func (s *sniffer) titleOf(best, standard *sample) (int, error) {
	opts := &s.file.opts
	if opts.Skip != nil || opts.Header != nil && !*opts.Header {
		return 0, nil
	}
	records, verdict := best.findTitle(standard, opts.NullPadding)
	switch verdict {
	case notTitle:
		return 0, nil
	case isTitle:
		return records, nil
	}
	first := best.records[0]
	keep := "delim = '' to read each line as one value"
	if len(first.fields) > 1 {
		keep = fmt.Sprintf("skip = %d to keep it", s.lineOf(first)-1)
	}
	return 0, s.file.fault(s.lineOf(first), "%s may be a title or the header: set skip = %d to pass over it, or %s",
		excerpt(s.text[first.start:first.end]), s.lineOf(best.records[records])-1, keep)
}

func (s *sniffer) lineOf(r record) int { return s.line + fileio.LineBreaks(s.text[:r.start]) }

// describe completes the file's layout from the table below a sample's title.
func (s *sniffer) describe(best *sample, title int) {
	f := s.file
	body := best.records[title:]
	first := body[0]
	f.dialect.padded = body.isPadded()
	f.commaSeparated = f.dialect.delimiter == ',' || f.dialect.delimiter == noDelimiter && s.sample(',').width == 0
	f.onlyHeaderQuoted = f.commaSeparated && title == 0 && first.end < len(s.text) && body.quotesOnlyHeader()
	f.needlessQuotes = !f.onlyHeaderQuoted && body.hasNeedlessQuotes()

	var header bool
	if f.opts.Header != nil {
		header = *f.opts.Header
	} else {
		header = f.onlyHeaderQuoted || body.hasHeader()
	}
	isBareRows := f.opts.Header != nil && !header && f.opts.Skip == nil
	f.hasNullRows = title == 0 && (isBareRows || body.quotesWholeHeader(f.dialect.delimiter))
	names := make([]string, len(first.fields))
	f.required = len(names)
	if header {
		for k, name := range first.fields {
			names[k] = strings.Clone(name.text)
		}
		f.preamble += first.end
		if !f.onlyHeaderQuoted {
			f.required = first.extent()
		}
	} else if title > 0 {
		f.preamble += first.start
	}
	given := copy(names, f.opts.Names)
	f.required = max(f.required, given)
	f.names = uniqueNames(names)
	if title > 0 {
		f.titleNotice = s.titleNotice(best.records[:title], first)
	}
}

func (s *sniffer) titleNotice(title table, below record) string {
	const shown = 3
	var excerpts []string
	for _, r := range title[:min(len(title), shown)] {
		excerpts = append(excerpts, excerpt(s.text[r.start:r.end]))
	}
	if len(title) > shown {
		excerpts = append(excerpts, fmt.Sprintf("and %d more", len(title)-shown))
	}
	return s.file.at(s.lineOf(title[0]),
		"passed over a title above line %d: %s; set skip to say where the table starts",
		s.lineOf(below), strings.Join(excerpts, ", "))
}
