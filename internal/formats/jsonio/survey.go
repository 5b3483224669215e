package jsonio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// File is a JSON file whose layout is known. Once its table is resolved, it is a source.Source.
type File struct {
	name        string
	open        fileio.Opener
	openRejects rejects.Opener // nil makes a bad record an error
	table       *Table
	index       int32 // among the table's files

	layout       Layout
	wantsObjects bool // any other record is a bad one

	findings
	coverage atomic.Pointer[guess.Coverage] // that of the last scan, if the file was sampled
}

// findings is what the first pass learns.
type findings struct {
	shape   *shape
	rows    int64 // -1 unless all were counted
	sampled bool  // the pass stopped after the first chunks
}

func (f *File) fault(line int, format string, args ...any) error {
	return errs.New(errs.Data, "%s, line %d: %s", f.name, line, fmt.Sprintf(format, args...))
}

func (f *File) recordTooLong(line int) error {
	return f.fault(line, "the record is longer than the limit of %d MB: is a bracket left open?",
		f.table.limits.recordBytes>>20)
}

// Open reads a file, to learn its layout and the shape of its records, and to set the bad ones aside. It reads only the
// start if nothing more is needed, or if the context invites a guess. It may be called for several files at once.
func (t *Table) Open(ctx context.Context, name string, open fileio.Opener, openRejects rejects.Opener) (*File, error) {
	f := &File{name: name, open: open, openRejects: openRejects, table: t, findings: findings{rows: -1}}
	err := f.readLayout(ctx)
	if err != nil || t.opts.Columns != nil && openRejects == nil {
		return f, err
	}
	f.findings, err = f.survey(ctx, guess.Invited(ctx) && openRejects == nil)
	if err != nil {
		return nil, err
	}
	// The shape is kept until the table is resolved, so this claim lasts until all the files are open.
	return f, mem.NewClaim(ctx, "describing the fields of "+name).Grow(int64(f.shape.fieldCount() * memberBytes))
}

// survey is the first pass.
func (f *File) survey(ctx context.Context, onlySample bool) (found findings, err error) {
	log := &rejects.Log{}
	if f.openRejects != nil {
		log, err = f.openRejects(ctx)
		if err != nil {
			return found, err
		}
	}
	s, err := f.split(ctx)
	if err != nil {
		return found, err
	}
	defer s.Close()
	next := func(share *pace.Share) (*chunk, error) {
		found.sampled = onlySample && s.chunks == guess.SampleChunks && !s.Ended
		if found.sampled {
			return nil, nil
		}
		return s.next(share)
	}
	found.shape = &shape{}
	limits := f.table.opts.keyLimits()
	var merging sync.Mutex
	err = fileio.EachChunk(ctx, f.purpose(), next, func(c *chunk) error {
		defer c.release()
		if err := f.parse(ctx, c); err != nil {
			return err
		}
		bad, err := c.rejected()
		own := &shape{}
		if err == nil && f.table.opts.Columns == nil {
			own, err = shapeOf(ctx, c, limits)
		}
		if err != nil {
			return err
		}
		merging.Lock()
		defer merging.Unlock()
		found.rows += int64(len(c.records))
		found.shape.merge(own, limits)
		if found.shape.fieldCount() > maxFields {
			return tooManyFields(f.name)
		}
		return log.Add(c.index, bad)
	})
	if found.sampled {
		found.rows = -1
	}
	return found, err
}

// rejected returns a parsed chunk's bad records.
func (c *chunk) rejected() (rows rejects.Rows, err error) {
	slices.SortStableFunc(c.bad, func(a, b badRecord) int { return cmp.Compare(a.start, b.start) })
	lines := fileio.LineCounter{Text: c.text, Line: c.line}
	for _, bad := range c.bad {
		text := c.text[bad.start:bad.end]
		if err := c.share.Grow(rejects.Size(text)); err != nil {
			return rows, err
		}
		rows.Add(lines.At(bad.start), text, bad.reason)
	}
	return rows, nil
}
