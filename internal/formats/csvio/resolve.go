package csvio

import (
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// reading is how a column's fields become values.
type reading struct {
	typ  *column.Type
	form form
}

var textType = column.Of(column.String)

// sharedColumn is what the files that are read together hold under one name.
type sharedColumn struct {
	forms   form // those that the files chose
	text    bool // some file has values that can only be text
	numbers numbers
	moments moments
}

func (s *sharedColumn) add(e *evidence, c choice) {
	s.forms |= c.form
	switch {
	case c.form&asNumber != 0:
		s.numbers.merge(*e.numbers(c.form))
	case c.form != 0:
		s.moments |= e.moments
	case e.hasValues && (c.doubt == nil || !c.doubt.fatal):
		s.text = true
	}
}

// typ returns the type that holds the values of every file. Only text holds values of two kinds.
func (s *sharedColumn) typ() *column.Type {
	var t *column.Type
	switch {
	case s.text || s.forms == 0:
	case s.forms == asBool:
		t = column.Of(column.Bool)
	case s.forms == asUUID:
		t = column.UUIDType()
	case s.forms == asClock:
		t = column.TimeOf(s.moments.unit())
	case s.forms&^asNumber == 0:
		t = s.numbers.typ()
	case s.forms&^asDate == 0:
		t = s.moments.typ()
	}
	if t == nil {
		return textType
	}
	return t
}

// Resolve types the columns of files that are read together. Each file's values are read by that file's evidence
// alone. The files share only the type, which is widened to hold them all.
func Resolve(ctx context.Context, files []*File) error {
	if slices.ContainsFunc(files, func(f *File) bool { return f.sampled }) {
		return resolveByGuess(ctx, files)
	}
	notices, err := resolve(files)
	files[0].report(notices)
	for _, f := range files {
		f.evidence = nil // It is large for a wide file, and only a guess needs it again.
		if err == nil && f.mayHaveMisfits() {
			err = f.setAsideMisfits(ctx)
		}
	}
	return err
}

func (f *File) report(notices []string) {
	for _, message := range notices {
		f.notify(message)
	}
}

// resolve sets the files' fields and readings, and returns what the user should be told.
func resolve(files []*File) (notices []string, err error) {
	types := files[0].opts.typesByName()
	shared := map[string]*sharedColumn{}
	choices := make([][]choice, len(files))
	for i, f := range files {
		choices[i] = f.chooseForms(f.width(), types)
		for k, c := range choices[i] {
			key := strings.ToLower(f.names[k])
			if shared[key] == nil {
				shared[key] = &sharedColumn{}
			}
			shared[key].add(&f.evidence[k], c)
		}
	}
	for _, given := range files[0].opts.Types {
		if shared[strings.ToLower(given.Name)] == nil {
			return nil, errs.New(errs.Invalid, "a type is given for column %q, which %s does not have",
				given.Name, files[0].name)
		}
	}
	for i, f := range files {
		notices = append(notices, f.passedOver()...)
		for k, c := range choices[i] {
			key := strings.ToLower(f.names[k])
			if err := f.addColumn(k, c, shared[key], types[key]); err != nil {
				return notices, err
			}
			if d := c.doubt; d != nil && !d.fatal {
				notices = append(notices, f.at(d.line, "column %q is read as text, because %q %s; to convert it, %s",
					f.names[k], d.text, d.readings, d.remedy))
			}
		}
	}
	return notices, nil
}

// width leaves out the columns with no name and no value that a delimiter at the end of each line makes.
func (f *File) width() int {
	width := len(f.names)
	for width > max(f.required, 1) && !f.evidence[width-1].written {
		width--
	}
	return width
}

// addColumn fixes the reading and the type of column k. given is the type that an option gave it, or nil.
func (f *File) addColumn(k int, c choice, shared *sharedColumn, given *column.Type) error {
	name := f.names[k]
	if d := c.doubt; d != nil {
		switch {
		case d.fatal && given != nil:
			return f.fault(d.line, "in column %q, %q %s: %s", name, d.text, d.readings, d.remedy)
		case d.fatal && !shared.text:
			return f.fault(d.line, "in column %q, %q %s: %s, or give the column the type VARCHAR with types",
				name, d.text, d.readings, d.remedy)
		}
	}
	r := reading{typ: shared.typ(), form: c.form}
	field := column.Field{Name: name, Type: r.typ}
	if given != nil {
		// The cast to the given type starts from this file's own reading, whatever the other files hold.
		var own sharedColumn
		own.add(&f.evidence[k], c)
		r.typ = own.typ()
		field.Type = given
	}
	f.fields = append(f.fields, field)
	f.readings = append(f.readings, r)
	return nil
}

func (f *File) passedOver() (notices []string) {
	if f.titleNotice != "" {
		notices = append(notices, f.titleNotice)
	}
	if f.separatorRows > 0 && len(f.names) > 0 {
		notices = append(notices, f.at(f.firstSeparatorLine,
			"passed over a row of nothing but separators (%d in all); set keep_empty_rows = true to read them as nulls",
			f.separatorRows))
	}
	return notices
}
