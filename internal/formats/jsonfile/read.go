// Package jsonfile is JSON's row in the table of formats: the options of read_json, and the calls into jsonio.
package jsonfile

import (
	"context"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/jsonio"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

type reader struct {
	opts    jsonio.Options
	rejects rejects.Options
	table   func() (*jsonio.Table, error) // made once the options are set
}

// NewReader returns a reader that detects everything.
func NewReader() fileio.Reader {
	r := &reader{}
	r.table = sync.OnceValues(func() (*jsonio.Table, error) { return jsonio.NewTable(r.opts) })
	return r
}

// layouts holds the values of the option format, under DuckDB's names.
var layouts = map[string]jsonio.Layout{
	"auto":              jsonio.Detect,
	"newline_delimited": jsonio.Sequence,
	"nd":                jsonio.Sequence,
	"unstructured":      jsonio.Sequence,
	"array":             jsonio.Array,
}

func (r *reader) Options() fileio.Options {
	opts := &r.opts
	return r.rejects.AddTo(fileio.Options{
		"columns":     func(o *fileio.Option) { opts.Columns = o.Fields() },
		"types":       func(o *fileio.Option) { opts.Types = o.Fields() },
		"auto_detect": func(o *fileio.Option) { o.Expect(o.Flag(), "true: what no option states is detected") },
		"sample_size": func(o *fileio.Option) { o.Expect(o.Text() == "-1", "-1: types always fit every record") },
		"format": func(o *fileio.Option) {
			layout, known := layouts[strings.ToLower(o.Text())]
			o.Expect(known, "'auto', 'newline_delimited', 'unstructured' or 'array'")
			opts.Layout = layout
		},
		"records": func(o *fileio.Option) {
			if !strings.EqualFold(o.Text(), "auto") {
				opts.Records = new(o.Flag())
			}
		},
		"map_inference_threshold": func(o *fileio.Option) {
			keys, err := strconv.Atoi(o.Text())
			o.Expect(err == nil && keys >= -1, "a number of keys, or -1 for no maps")
			if keys == -1 {
				keys = math.MaxInt
			}
			opts.StructKeys = &keys
		},
	})
}

func (r *reader) Open(ctx context.Context, file fileio.File) (source.Source, error) {
	table, err := r.table()
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context) (io.ReadCloser, error) { return file.Stream(ctx) }
	return table.Open(ctx, file.Path, open, r.rejects.For(file))
}

// Reconcile gives all the files the columns that hold every record.
func (r *reader) Reconcile(ctx context.Context, sources []source.Source) error {
	table, err := r.table()
	if err != nil {
		return err
	}
	files := make([]*jsonio.File, len(sources))
	for i, src := range sources {
		files[i] = src.(*jsonio.File)
	}
	return table.Resolve(ctx, files)
}
