package jsonio

import (
	"context"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
)

// Table is what the files that are read together share: their options, and in the end their columns.
type Table struct {
	opts   Options
	limits limits
	given  *columns // those whose types an option gives, or nil

	columns *columns

	mu    sync.Mutex
	shape *shape // of all the records that have been examined, while the columns are a guess
}

// columns says how records become rows.
type columns struct {
	target *target
	whole  bool // the target is the only column's. Otherwise it is a struct, whose fields are the columns.
	fields []column.Field
}

func spread(t *target) *columns { return &columns{target: t, fields: t.typ.Fields} }

func whole(name string, t *target) *columns {
	return &columns{target: t, whole: true, fields: []column.Field{{Name: name, Type: t.typ}}}
}

// NewTable returns a table that has no files yet.
func NewTable(opts Options) (*Table, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	t := &Table{opts: opts, limits: defaultLimits}
	switch {
	case opts.Columns != nil && opts.readsWhole():
		t.given = whole(opts.Columns[0].Name, givenTarget(opts.Columns[0].Type))
	case opts.Columns != nil:
		t.given = spread(givenTarget(column.StructOf(opts.Columns...)))
	case opts.Types != nil:
		t.given = spread(givenTarget(column.StructOf(opts.Types...)))
		t.given.target.folded = nil // A key in another letter case is a column of its own.
	}
	return t, nil
}

// Resolve finds the columns that hold every record of every file. The files are then sources.
func (t *Table) Resolve(ctx context.Context, files []*File) (err error) {
	if t.opts.Columns != nil {
		t.columns = t.given
		return nil
	}
	if slices.ContainsFunc(files, func(f *File) bool { return f.sampled }) {
		guess.Record(ctx, func(ctx context.Context) error { return t.confirm(ctx, files) })
	}
	t.shape = &shape{}
	for i, f := range files {
		f.index = int32(i)
		t.merge(f, f.shape)
		f.shape = nil
	}
	if t.shape.fieldCount() > maxFields {
		return tooManyFields(files[0].name)
	}
	t.columns, err = t.columnsOfShape(files[0].name)
	return err
}

func (t *Table) merge(f *File, s *shape) {
	s.setFile(f.index)
	t.shape.merge(s, t.opts.keyLimits())
}

func (t *Table) columnsOfShape(fileName string) (*columns, error) {
	for _, f := range t.opts.Types {
		if t.shape.members[f.Name] == nil {
			return nil, errs.New(errs.Invalid, "a type is given for the key %q, which is not a column of %s",
				f.Name, fileName)
		}
	}
	switch {
	case len(t.shape.members) == 0 || t.opts.readsWhole():
		return whole(wholeColumn, t.shape.target(0)), nil
	case t.given != nil:
		return spread(t.shape.structOfMembers(t.given.target, 0)), nil
	}
	return spread(t.shape.target(0)), nil
}

func tooManyFields(name string) error {
	return errs.New(errs.Invalid, "%s has more than the limit of 250,000 fields at all depths together: "+
		"name those to read with columns, or lower map_inference_threshold", name)
}

// check takes in the shape of more records of a sampled file, and fails unless the guessed columns still hold.
func (t *Table) check(f *File, s *shape) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.merge(f, s)
	now, err := t.columnsOfShape(f.name)
	if err != nil || now.whole != t.columns.whole || !now.target.equal(t.columns.target) {
		return guess.ErrWrong
	}
	return nil
}

// confirm checks the files that no scan has read to their ends.
func (t *Table) confirm(ctx context.Context, files []*File) error {
	for _, f := range files {
		if !f.sampled || f.coverage.Load().IsWhole() {
			continue
		}
		found, err := f.survey(ctx, false)
		if err != nil {
			return err
		}
		if err := t.check(f, found.shape); err != nil {
			return err
		}
	}
	return nil
}
