package csvio

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// input is one or more files to read together.
type input struct {
	texts  []string
	name   string // f.csv if empty
	opts   Options
	limits limits // the default ones if zero
}

func file(text string, opts Options) input { return input{texts: []string{text}, opts: opts} }

// result is what was read. The files of an input must have the same columns.
type result struct {
	fields  []column.Field
	batches []*column.Batch
	counted int64 // the rows that the first pass found
	notices []string
}

func (in input) read() (r result, err error) {
	ctx := notice.To(context.Background(), func(message string) { r.notices = append(r.notices, message) })
	if in.name == "" {
		in.name = "f.csv"
	}
	if in.limits == (limits{}) {
		in.limits = defaultLimits
		in.limits.chunkBytes = 16 << 10
	}
	var files []*File
	for _, text := range in.texts {
		open := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		f, err := surveyWithin(ctx, in.name, open, in.opts, in.limits)
		if err != nil {
			return r, err
		}
		files = append(files, f)
	}
	if err := Resolve(ctx, files); err != nil {
		return r, err
	}
	r.fields = files[0].fields
	for _, f := range files {
		r.counted += f.rows
		if err := r.scan(ctx, f); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (r *result) scan(ctx context.Context, f *File) error {
	req := source.Request{Output: len(f.fields)}
	for i := range f.fields {
		req.Columns = append(req.Columns, source.Path{i})
	}
	scan, err := f.Scan(ctx, req)
	if err != nil {
		return err
	}
	defer scan.Close()
	for {
		part, err := scan.Next()
		if part == nil {
			return err
		}
		b, err := part.Next()
		part.Close()
		if err != nil {
			return err
		}
		if b != nil {
			r.batches = append(r.batches, b)
		}
	}
}

func (r result) rows() (n int) {
	for _, b := range r.batches {
		n += b.Len
	}
	return n
}

// String gives the fields as "name TYPE, ...", and then each row after a slash.
func (r result) String() string {
	var header []string
	for _, f := range r.fields {
		header = append(header, f.Name+" "+f.Type.String())
	}
	lines := []string{strings.Join(header, ", ")}
	for _, b := range r.batches {
		for row := range b.Len {
			var cells []string
			for _, v := range b.Cols {
				cells = append(cells, v.Format(row))
			}
			lines = append(lines, strings.Join(cells, " "))
		}
	}
	return strings.Join(lines, " / ")
}

// gives checks the result, and returns the notices as one text.
func (in input) gives(t *testing.T, want string) string {
	t.Helper()
	r, err := in.read()
	if got := r.String(); err != nil || got != want {
		t.Errorf("%.200q:\n got %.500s (%v)\nwant %.500s", in.texts, got, err, want)
	}
	return strings.Join(r.notices, "\n")
}

// fails checks that the error holds each of the parts.
func (in input) fails(t *testing.T, parts ...string) {
	t.Helper()
	r, err := in.read()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%.100q: got %.200s (%v), want an error with %q in it", in.texts, r, err, part)
			return
		}
	}
}

func check(t *testing.T, text string, opts Options, want string) string {
	t.Helper()
	return file(text, opts).gives(t, want)
}
