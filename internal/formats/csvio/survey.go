package csvio

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// File is a CSV file whose layout is known. Once Resolve has typed it, it is a source.Source.
type File struct {
	description
	findings
	sampled bool                    // the findings are those of its first chunks only
	witness atomic.Pointer[witness] // that of the last scan, if it was sampled

	fields   []column.Field
	readings []reading
}

// description is what is known of a file before its rows are read.
type description struct {
	name    string
	open    fileio.Opener
	opts    Options
	formats dateFormats
	limits  limits
	notify  func(message string)
	typed   []typedColumn // nil unless bad rows are set aside

	layout
}

// findings is what the first pass learns from a chunk, or from the whole file.
type findings struct {
	rows     int64
	evidence []evidence // by column

	separatorRows      int // the rows of nothing but separators that were passed over
	firstSeparatorLine int
}

func (a *findings) merge(b findings) {
	a.rows += b.rows
	for k := range b.evidence {
		a.evidence[k].merge(&b.evidence[k])
	}
	if b.separatorRows > 0 && (a.separatorRows == 0 || b.firstSeparatorLine < a.firstSeparatorLine) {
		a.firstSeparatorLine = b.firstSeparatorLine
	}
	a.separatorRows += b.separatorRows
}

// at formats a message about a line of the file.
func (f *File) at(line int, format string, args ...any) string {
	return fmt.Sprintf("%s, line %d: %s", f.name, line, fmt.Sprintf(format, args...))
}

func (f *File) fault(line int, format string, args ...any) error {
	return errs.New(errs.Data, "%s", f.at(line, format, args...))
}

// excerpt quotes the start of a line for a message.
func excerpt(line []byte) string { return fmt.Sprintf("%.60q", bytes.TrimRight(line, "\r\n")) }

// Survey reads a file, to learn its layout and what its columns hold. It reads all of it, unless the context invites a
// guess. Resolve later tells the context's notice receiver what was passed over.
func Survey(ctx context.Context, name string, open fileio.Opener, opts Options) (*File, error) {
	return surveyWithin(ctx, name, open, opts, defaultLimits)
}

func surveyWithin(ctx context.Context, name string, open fileio.Opener, opts Options, limits limits) (*File, error) {
	if err := opts.checkDialect(); err != nil {
		return nil, err
	}
	formats, err := newDateFormats(&opts)
	if err != nil {
		return nil, err
	}
	f := &File{description: description{name: name, open: open, opts: opts, formats: formats, limits: limits}}
	f.notify = notice.Receiver(ctx)
	if err := f.readLayout(ctx); err != nil {
		return nil, err
	}
	// The findings are kept for as long as the file is, so this claim lasts until all the files are open.
	if err := mem.NewClaim(ctx, "describing the columns of "+name).Grow(int64(len(f.names) * evidenceBytes)); err != nil {
		return nil, err
	}
	if f.dialect.lenient {
		f.typed = f.typedColumns()
	}
	return f, f.gather(ctx, guess.Invited(ctx) && opts.OpenRejects == nil)
}

func (f *File) noEvidence() []evidence {
	possible := f.opts.possibleForms()
	if f.opts.AllText {
		possible = 0
	}
	return slices.Repeat([]evidence{{possible: possible}}, len(f.names))
}

// gather is the first pass.
func (f *File) gather(ctx context.Context, onlySample bool) (err error) {
	log := &rejects.Log{}
	if f.opts.OpenRejects != nil {
		log, err = f.opts.OpenRejects(ctx)
		if err != nil {
			return err
		}
	}
	s, err := f.splitRows(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	f.findings = findings{evidence: f.noEvidence()}
	chunks := 0
	next := func(share *pace.Share) (*chunk, error) {
		f.sampled = onlySample && chunks == guess.SampleChunks && !s.Ended
		if f.sampled {
			return nil, nil
		}
		chunks++
		return s.next(share)
	}
	var merging sync.Mutex
	return fileio.EachChunk(ctx, f.purpose(), next, func(c *chunk) error {
		defer c.release()
		c.bad = &rejects.Rows{}
		found, err := f.examine(ctx, c)
		if err != nil {
			return err
		}
		merging.Lock()
		defer merging.Unlock()
		f.merge(found)
		return log.Add(c.line, *c.bad)
	})
}

func (f *File) examine(ctx context.Context, c *chunk) (findings, error) {
	rows, err := f.tokenize(ctx, c)
	if err != nil {
		return findings{}, err
	}
	if err := c.share.Grow(len(f.names) * evidenceBytes); err != nil {
		return findings{}, err
	}
	found := c.findings(rows, f.noEvidence())
	for k := range found.evidence {
		f.examineColumn(c, k, &found.evidence[k])
	}
	return found, nil
}

func (c *chunk) findings(rows int, seen []evidence) findings {
	return findings{
		rows:               int64(rows),
		evidence:           seen,
		separatorRows:      c.separatorRows,
		firstSeparatorLine: c.firstSeparatorLine,
	}
}

func (f *File) examineColumn(c *chunk, k int, e *evidence) {
	buf := make([]byte, 0, numberBuffer)
	for at := k; at < len(c.cells); at += len(f.names) {
		if e.possible == 0 && e.written && e.hasValues { // It is text, whatever follows.
			return
		}
		f.examineCell(c, c.cells[at], e, buf)
	}
}

// examineCell adds a field to the evidence, and returns what valueOf does.
func (f *File) examineCell(c *chunk, cell cell, e *evidence, buf []byte) (value []byte, present bool) {
	text := cell.in(c.text)
	e.written = e.written || !isSpaces(text)
	value, present = f.valueOf(cell, c.text, buf)
	if !present {
		return nil, false
	}
	if len(value) != len(text) { // As text, a padded UUID keeps its spaces.
		e.possible &^= asUUID
	}
	e.add(value, f.formats)
	if e.hasNewExample {
		e.placeExamples(c.lineAt(cell.start()), cell.quoted())
	}
	return value, true
}

// valueOf returns a field as a column that is not text reads it, unless it is null there. The value may be put in buf.
func (f *File) valueOf(c cell, chunkText, buf []byte) (value []byte, present bool) {
	text := c.in(chunkText)
	value = trim(text)
	if isMissing(value) || f.opts.Nulls != nil && f.isNull(c, text) {
		return nil, false
	}
	if f.opts.Thousands != 0 {
		value = ungrouped(buf, value, f.opts.Thousands)
	}
	return value, true
}

// isNull reports whether a field is null even in a column of text.
func (f *File) isNull(c cell, text []byte) bool {
	if f.opts.Nulls == nil {
		return len(text) == 0 && (!c.quoted() || c == padding)
	}
	return c == padding || slices.Contains(f.opts.Nulls, mem.String(text))
}
