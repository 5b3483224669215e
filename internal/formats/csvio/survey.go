package csvio

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Opener opens a file at its first byte. It is called for each pass.
type Opener = func(context.Context) (io.ReadCloser, error)

// File is a CSV file whose layout is known. Once Resolve has typed it, it is a source.Source.
type File struct {
	name    string
	open    Opener
	opts    Options
	formats dateFormats
	limits  limits
	notify  func(message string)

	layout
	findings

	fields   []column.Field
	readings []reading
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

// Survey reads a whole file, to learn its layout and what its columns hold.
// Resolve later tells the context's notice receiver what was passed over.
func Survey(ctx context.Context, name string, open Opener, opts Options) (*File, error) {
	return surveyWithin(ctx, name, open, opts, defaultLimits)
}

func surveyWithin(ctx context.Context, name string, open Opener, opts Options, limits limits) (*File, error) {
	if err := opts.checkDialect(); err != nil {
		return nil, err
	}
	formats, err := newDateFormats(&opts)
	if err != nil {
		return nil, err
	}
	f := &File{name: name, open: open, opts: opts, formats: formats, limits: limits, notify: notice.Receiver(ctx)}
	if err := f.readLayout(ctx); err != nil {
		return nil, err
	}
	f.evidence = f.noEvidence()
	return f, f.gather(ctx)
}

func (f *File) noEvidence() []evidence {
	possible := anyForm
	switch {
	case f.opts.AllText:
		possible = 0
	case f.opts.Decimal == '.':
		possible &^= asComma
	case f.opts.Decimal == ',':
		possible &^= asPoint
	}
	return slices.Repeat([]evidence{{possible: possible}}, len(f.names))
}

// earliestFault keeps the fault of the earliest chunk, so that the error does not depend on which worker is first.
type earliestFault struct {
	mu   sync.Mutex
	err  error
	line int
}

// add takes a chunk's error or nil, and reports whether any chunk has failed.
func (e *earliestFault) add(line int, err error) (failed bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil && (e.err == nil || line < e.line) {
		e.err, e.line = err, line
	}
	return e.err != nil
}

// gather is the first pass.
func (f *File) gather(ctx context.Context) error {
	s, err := f.splitRows(ctx)
	if err != nil {
		return err
	}
	defer s.source.Close()
	var (
		workers errgroup.Group
		merging sync.Mutex
		fault   earliestFault
	)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for {
		c, err := s.next()
		if fault.add(s.line, err) || c == nil {
			break
		}
		workers.Go(func() error {
			defer c.release()
			found, err := f.examine(c)
			if !fault.add(c.line, err) {
				merging.Lock()
				defer merging.Unlock()
				f.merge(found)
			}
			return nil
		})
	}
	_ = workers.Wait() // The workers report through fault.
	return fault.err
}

func (f *File) examine(c *chunk) (found findings, err error) {
	defer errs.Recover(&err)
	rows, err := f.tokenize(c)
	if err != nil {
		return found, err
	}
	found = findings{
		rows:               int64(rows),
		evidence:           f.noEvidence(),
		separatorRows:      c.separatorRows,
		firstSeparatorLine: c.firstSeparatorLine,
	}
	for k := range found.evidence {
		f.examineColumn(c, k, &found.evidence[k])
	}
	return found, nil
}

func (f *File) examineColumn(c *chunk, k int, e *evidence) {
	for at := k; at < len(c.cells); at += len(f.names) {
		if e.possible == 0 && e.written && e.hasValues { // It is text, whatever follows.
			return
		}
		cell := c.cells[at]
		text := cell.in(c.text)
		e.written = e.written || !isSpaces(text)
		value := trim(text)
		if isMissing(value) || f.opts.Nulls != nil && f.isNull(cell, text) {
			continue
		}
		if len(value) != len(text) { // As text, a padded UUID keeps its spaces.
			e.possible &^= asUUID
		}
		e.add(value, f.formats)
		if e.hasNewExample {
			e.placeExamples(c.lineAt(cell.start()), cell.quoted())
		}
	}
}

// isNull reports whether a field is null even in a column of text.
func (f *File) isNull(c cell, text []byte) bool {
	if f.opts.Nulls == nil {
		return len(text) == 0 && (!c.quoted() || c == padding)
	}
	return c == padding || slices.Contains(f.opts.Nulls, mem.String(text))
}
