// Package csvio reads CSV as people save it. A first pass over the whole file settles each column's type,
// so that no later value is rounded or dropped. A second pass streams the rows.
package csvio

import (
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Options override what is otherwise detected. The zero value detects everything.
type Options struct {
	Delimiter       byte
	Quote, Escape   *byte // pointing at 0 means none
	Header          *bool
	Skip            *int // lines before the header or the first row
	Names           []string
	Types           []column.Field // by name
	Nulls           []string       // in place of the empty field
	Decimal         byte           // '.' or ','
	DateFormat      string
	TimestampFormat string
	Encoding        string
	AllText         bool
	NullPadding     bool // a short row ends in nulls
	KeepEmptyRows   bool
}

// decoder returns what turns the file's bytes into UTF-8, when it has no byte-order mark.
func (o *Options) decoder() (transform.Transformer, error) {
	if o.Encoding == "" {
		return transform.Nop, nil
	}
	enc, err := htmlindex.Get(strings.Replace(strings.ToLower(o.Encoding), "latin-1", "latin1", 1))
	if err != nil {
		return nil, errs.New(errs.Invalid, "encoding %q is not known: try 'windows-1252', 'utf-16' or 'shift_jis'", o.Encoding)
	}
	return enc.NewDecoder(), nil
}

var layoutPieces = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "1", 'd': "2", 'b': "Jan", 'B': "January", 'a': "Mon", 'A': "Monday",
	'H': "15", 'I': "3", 'M': "04", 'S': "05", 'f': "999999999", 'p': "PM", 'z': "Z0700", '%': "%",
}

// layout translates a strptime format for the time package.
func layout(option, format string) (string, error) {
	var out strings.Builder
	format = strings.ReplaceAll(format, "%-", "%")
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			out.WriteByte(format[i])
			continue
		}
		if i++; i == len(format) || layoutPieces[format[i]] == "" {
			return "", errs.New(errs.Invalid, "%s %q: the specifiers are %%Y %%y %%m %%d %%b %%B %%a %%A %%H %%I %%M %%S %%f %%p and %%z", option, format)
		}
		// Where two numbers touch, only fixed widths can tell them apart.
		touches := i >= 3 && format[i-3] == '%' || i+1 < len(format) && format[i+1] == '%'
		if piece := layoutPieces[format[i]]; touches && len(piece) == 1 && piece != "%" {
			out.WriteByte('0')
		}
		out.WriteString(layoutPieces[format[i]])
	}
	return out.String(), nil
}
