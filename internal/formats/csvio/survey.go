package csvio

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// File is a CSV file whose layout is known. Once Resolve has typed it, it is a source.Source.
type File struct {
	name    string
	open    func(context.Context) (io.ReadCloser, error)
	opts    Options
	formats formats

	dialect  dialect
	preamble int // bytes of text before the first row
	names    []string
	required int // the fields that a row must have; unnamed ones at the end may be left out
	rows     int64
	evidence []evidence

	fields   []column.Field
	readings []reading
}

func (f *File) fault(line int, format string, args ...any) error {
	return errs.New(errs.Data, "%s, line %d: %s", f.name, line, fmt.Sprintf(format, args...))
}

// Survey reads a whole file, to learn its layout and what its columns hold. open is called for each pass.
func Survey(ctx context.Context, name string, open func(context.Context) (io.ReadCloser, error), opts Options) (f *File, err error) {
	f = &File{name: name, open: open, opts: opts}
	if f.formats.date, err = layout("dateformat", opts.DateFormat); err != nil {
		return nil, err
	}
	if f.formats.timestamp, err = layout("timestampformat", opts.TimestampFormat); err != nil {
		return nil, err
	}
	if err := f.readStart(ctx); err != nil {
		return nil, err
	}
	f.evidence = f.noEvidence()
	return f, f.gather(ctx)
}

// readStart reads enough to hold the header and some rows, and sniffs it.
func (f *File) readStart(ctx context.Context) error {
	s, err := f.split(ctx)
	if err != nil {
		return err
	}
	defer s.source.Close()
	var text []byte
	for lines := titleRecords + 10 + *cmp.Or(f.opts.Skip, new(0)); !s.ended && len(text) <= maxRecord && lineBreaks(text) < lines; {
		if text, err = s.fill(text, max(len(text), 128<<10)); err != nil {
			return err
		}
	}
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) || bytes.HasPrefix(text, []byte("\xd0\xcf\x11\xe0")) {
		return errs.New(errs.Data, "%s is a workbook or a zip archive, not text: save the sheet as CSV, or unzip it", f.name)
	}
	f.sniff(text, s.ended)
	if err := f.checkText(&chunk{text: text[:f.preamble], line: 1}); err != nil {
		return err
	}
	switch {
	case len(f.names) == 0 && len(trim(text[f.preamble:])) > 0:
		f.names = []string{"column0"} // the first pass names what is wrong with the first row
	case len(f.opts.Names) > len(f.names):
		return errs.New(errs.Invalid, "%s has %d columns, but %d names are given", f.name, len(f.names), len(f.opts.Names))
	}
	return nil
}

func (f *File) noEvidence() []evidence {
	start := anyForm
	if i := slices.Index(decimalMarks[:], f.opts.Decimal); i >= 0 {
		start &^= asComma >> i
	}
	if f.opts.AllText {
		start = 0
	}
	return slices.Repeat([]evidence{{possible: start}}, len(f.names))
}

// gather is the first pass. Of several faults it reports the one in the earliest chunk.
func (f *File) gather(ctx context.Context) error {
	s, err := f.split(ctx)
	if err != nil {
		return err
	}
	defer s.source.Close()
	if err := s.skipPreamble(); err != nil {
		return err
	}
	var (
		workers  errgroup.Group
		mu       sync.Mutex
		first    error
		faultAt  int
		failures = func(line int, err error) bool {
			mu.Lock()
			defer mu.Unlock()
			if err != nil && (first == nil || line < faultAt) {
				first, faultAt = err, line
			}
			return first != nil
		}
	)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for {
		c, err := s.next()
		if failures(s.line, err) || c == nil {
			break
		}
		workers.Go(func() error {
			found, rows, err := f.examine(c)
			if !failures(c.line, err) {
				mu.Lock()
				defer mu.Unlock()
				for i := range found {
					f.evidence[i].merge(&found[i])
				}
				f.rows += int64(rows)
			}
			chunkPool.Put(c)
			return nil
		})
	}
	_ = workers.Wait() // the workers report through failures
	return first
}

func (f *File) isNull(c cell, value []byte) bool {
	if f.opts.Nulls == nil {
		return len(value) == 0 && !c.quoted()
	}
	return c == cell{} || slices.Contains(f.opts.Nulls, mem.String(value))
}

func (f *File) examine(c *chunk) (found []evidence, rows int, err error) {
	defer errs.Recover(&err)
	if rows, err = f.tokenize(c); err != nil {
		return nil, 0, err
	}
	found = f.noEvidence()
	for k := range found {
		e := &found[k]
		for at := k; at < len(c.cells) && (e.possible != 0 || !e.written); at += len(found) {
			field := c.cells[at].in(c.text)
			value := trim(field)
			if e.written = e.written || len(value) > 0; missing(value) || f.opts.Nulls != nil && f.isNull(c.cells[at], field) {
				continue
			}
			if e.add(value, &f.formats); e.doubt != "" && e.line == 0 {
				e.line = c.lineAt(c.cells[at].start())
			}
		}
	}
	return found, rows, nil
}

// Resolve types the columns of files that are read together, so that one name has one type in all.
func Resolve(files []*File) error {
	joint, doubtIn := map[string]*evidence{}, map[string]*File{}
	for _, f := range files {
		for k, name := range f.names {
			key := strings.ToLower(name)
			if joint[key] == nil {
				joint[key] = &evidence{possible: anyForm}
			}
			doubt := joint[key].doubt
			if joint[key].merge(&f.evidence[k]); joint[key].doubt != doubt {
				doubtIn[key] = f
			}
		}
	}
	for _, t := range files[0].opts.Types {
		if joint[strings.ToLower(t.Name)] == nil {
			return errs.New(errs.Invalid, "a type is given for column %q, which %s does not have", t.Name, files[0].name)
		}
	}
	var proved form
	for _, e := range joint {
		proved |= e.settled()
	}
	for _, f := range files {
		if err := f.resolve(joint, doubtIn, proved); err != nil {
			return err
		}
	}
	return nil
}

// usual returns the forms that settle a column whose own values do not.
func (f *File) usual(proved form) form {
	for _, format := range []string{f.opts.TimestampFormat, f.opts.DateFormat} {
		format = strings.ReplaceAll(format, "%-", "%")
		if day, month := strings.Index(format, "%d"), strings.Index(format, "%m"); day >= 0 && month >= 0 {
			proved = proved&^asDate | asDayFirst<<column.Bit(month < day)
		}
	}
	return proved
}

func (f *File) resolve(joint map[string]*evidence, doubtIn map[string]*File, proved form) error {
	// A delimiter at the end of each line makes columns with no name and no value.
	width := len(f.names)
	for width > max(f.required, 1) && !f.evidence[width-1].written {
		width--
	}
	for _, name := range f.names[:width] {
		key := strings.ToLower(name)
		e, usual := *joint[key], f.usual(proved)
		// Between commas or tabs 1.234 has its plain meaning; a semicolon hints at decimal commas.
		if f.dialect.delimiter != ';' && usual&asNumber != asComma && !strings.Contains(e.doubt, ",") {
			usual = usual&^asNumber | asPoint
		}
		if f.dialect.delimiter == ',' && proved&asPoint != 0 {
			e.possible &^= asComma // beside real decimal points, "3,4" is a list
		}
		r, ambiguous := e.choose(usual)
		field := column.Field{Name: name, Type: r.typ}
		if at := slices.IndexFunc(f.opts.Types, func(t column.Field) bool { return strings.EqualFold(t.Name, name) }); at >= 0 {
			if field.Type = f.opts.Types[at].Type; field.Type.IsBytes() {
				r, ambiguous = asText, 0
			}
		}
		switch ambiguous {
		case asDate:
			return doubtIn[key].fault(e.line, "in column %q, %q may have the day or the month first: set dateformat, as in read_csv(path, dateformat = '%%d/%%m/%%Y')", name, e.doubt)
		case asNumber:
			return doubtIn[key].fault(e.line, "in column %q, %q may have a decimal or a thousands separator: set decimal_separator, as in read_csv(path, decimal_separator = ',')", name, e.doubt)
		}
		f.fields, f.readings = append(f.fields, field), append(f.readings, r)
	}
	return nil
}
