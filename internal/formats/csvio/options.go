// Package csvio reads CSV as people save it, and writes CSV that it reads back.
//
// A file is read in four steps:
//
//  1. Its start gives the dialect, the title and the header (sniff.go and delimiter.go).
//  2. A first pass gathers what every value of each column could be (survey.go).
//  3. That evidence gives each column its reading and its type (reading.go and resolve.go).
//  4. A second pass streams the rows (scan.go).
//
// An export may do the work of both passes in one (onepass.go). Bad rows may be set aside (tokenize.go and rejects.go).
//
// A guess may not cost data. Where text has two readings, the reader takes the one that keeps every row and character,
// or fails with the line, the value and the option that settles it.
package csvio

import (
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// Options override what is otherwise detected. The zero value detects everything.
type Options struct {
	Delimiter       *byte // pointing at 0 means none, so that each line is one value
	Quote, Escape   *byte // pointing at 0 means none
	Comment         byte  // starts a comment, which ends with its line; 0 means none
	Header          *bool
	Skip            *int // lines before the header or the first row
	Names           []string
	Types           []column.Field // by name
	Nulls           []string       // in place of the empty field
	Decimal         byte           // '.' or ','
	Thousands       byte           // 0 leaves it to be detected
	DateFormat      string
	TimestampFormat string
	Encoding        string
	AllText         bool
	NullPadding     bool // a short row ends in nulls
	KeepEmptyRows   bool
	OpenRejects     rejects.Opener // nil makes a bad row an error
}

// decoder returns what turns the file's bytes into UTF-8, when it has no byte-order mark.
func (o *Options) decoder() (transform.Transformer, error) {
	if o.Encoding == "" {
		return transform.Nop, nil
	}
	name := strings.Replace(strings.ToLower(o.Encoding), "latin-1", "latin1", 1)
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, errs.New(errs.Invalid,
			"encoding %q is not known: try 'windows-1252', 'utf-16' or 'shift_jis'", o.Encoding)
	}
	return encoding.NewDecoder(), nil
}

// checkDialect refuses characters that would have two jobs.
func (o *Options) checkDialect() error {
	if o.Thousands != 0 && o.Thousands == o.Decimal {
		return errs.New(errs.Invalid, "thousands %q must differ from decimal_separator", o.Thousands)
	}
	isComment := func(c *byte) bool { return c != nil && *c == o.Comment }
	if o.Comment != 0 && (o.Comment == o.quote() || isComment(o.Delimiter) || isComment(o.Escape)) {
		return errs.New(errs.Invalid, "comment %q must differ from the delimiter, the quote and the escape", o.Comment)
	}
	if o.Delimiter == nil || *o.Delimiter == 0 {
		return nil
	}
	if *o.Delimiter == o.quote() || o.Escape != nil && *o.Delimiter == *o.Escape {
		return errs.New(errs.Invalid, "delim %q must differ from the quote and the escape", *o.Delimiter)
	}
	return nil
}

// possibleForms returns the ways to read a column that the options leave.
func (o *Options) possibleForms() form {
	switch {
	case o.Decimal == '.' || o.Thousands == ',':
		return anyForm &^ asComma
	case o.Decimal == ',' || o.Thousands == '.':
		return anyForm &^ asPoint
	}
	return anyForm
}

// newDialect returns the dialect of a delimiter, in which quotes are doubled.
func (o *Options) newDialect(delimiter byte) dialect {
	return dialect{delimiter: delimiter, quote: o.quote(), escape: o.quote(), comment: o.Comment}
}

func (o *Options) quote() byte {
	if o.Quote == nil {
		return '"'
	}
	return *o.Quote
}

// typesByName returns the given types, under their columns' names in lower case.
func (o *Options) typesByName() map[string]*column.Type {
	types := make(map[string]*column.Type, len(o.Types))
	for _, field := range o.Types {
		types[strings.ToLower(field.Name)] = field.Type
	}
	return types
}
