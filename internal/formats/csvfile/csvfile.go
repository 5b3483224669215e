// Package csvfile is CSV's row in the table of formats: the options of read_csv, and the calls into csvio.
package csvfile

import (
	"context"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/ursusbridge/ursusbridge/internal/formats/csvio"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

type reader struct {
	opts    csvio.Options
	rejects rejects.Options
}

// NewReader returns a reader that detects everything.
func NewReader() fileio.Reader { return &reader{} }

func (r *reader) Options() fileio.Options {
	opts := &r.opts
	setDelimiter := func(o *fileio.Option) { opts.Delimiter = new(o.Char()) }
	setTypes := func(o *fileio.Option) { opts.Types = o.Fields() }
	return r.rejects.AddTo(fileio.Options{
		"delim":           setDelimiter,
		"sep":             setDelimiter,
		"delimiter":       setDelimiter,
		"types":           setTypes,
		"dtypes":          setTypes,
		"quote":           func(o *fileio.Option) { opts.Quote = new(o.Char()) },
		"escape":          func(o *fileio.Option) { opts.Escape = new(o.Char()) },
		"header":          func(o *fileio.Option) { opts.Header = new(o.Flag()) },
		"names":           func(o *fileio.Option) { opts.Names = o.Texts() },
		"nullstr":         func(o *fileio.Option) { opts.Nulls = o.Texts() },
		"dateformat":      func(o *fileio.Option) { opts.DateFormat = o.Text() },
		"timestampformat": func(o *fileio.Option) { opts.TimestampFormat = o.Text() },
		"encoding":        func(o *fileio.Option) { opts.Encoding = o.Text() },
		"all_varchar":     func(o *fileio.Option) { opts.AllText = o.Flag() },
		"null_padding":    func(o *fileio.Option) { opts.NullPadding = o.Flag() },
		"keep_empty_rows": func(o *fileio.Option) { opts.KeepEmptyRows = o.Flag() },
		"auto_detect":     func(o *fileio.Option) { o.Expect(o.Flag(), "true: what no option states is detected") },
		"decimal_separator": func(o *fileio.Option) {
			opts.Decimal = o.Char()
			o.Expect(opts.Decimal == '.' || opts.Decimal == ',', "'.' or ','")
		},
		"comment": func(o *fileio.Option) {
			opts.Comment = o.Char()
			o.Expect(opts.Comment == 0 || isMark(opts.Comment), "a punctuation mark, such as '#'")
		},
		"thousands": func(o *fileio.Option) {
			opts.Thousands = o.Char()
			o.Expect(opts.Thousands == 0 || strings.IndexByte(",.' _", opts.Thousands) >= 0,
				"a comma, a dot, an apostrophe, a space or an underscore")
		},
		"skip": func(o *fileio.Option) {
			const bits = 31 // fits an int on every platform
			lines, err := strconv.ParseUint(o.Text(), 10, bits)
			o.Expect(err == nil, "a number of lines")
			opts.Skip = new(int(lines))
		},
		"columns": func(o *fileio.Option) {
			opts.Types = o.Fields()
			opts.Names = nil
			for _, f := range opts.Types {
				opts.Names = append(opts.Names, f.Name)
			}
		},
	})
}

func isMark(c byte) bool { return unicode.IsPunct(rune(c)) || unicode.IsSymbol(rune(c)) }

func (r *reader) Open(ctx context.Context, file fileio.File) (source.Source, error) {
	open := func(ctx context.Context) (io.ReadCloser, error) { return file.Stream(ctx) }
	opts := r.opts
	opts.OpenRejects = r.rejects.For(file)
	return csvio.Survey(ctx, file.Path, open, opts)
}

// Reconcile gives each column the type that fits its values in all the files.
func (r *reader) Reconcile(ctx context.Context, sources []source.Source) error {
	files := make([]*csvio.File, len(sources))
	for i, src := range sources {
		files[i] = src.(*csvio.File)
	}
	return csvio.Resolve(ctx, files)
}
