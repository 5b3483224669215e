package jsonio

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// result is what was read from a text.
type result struct {
	typ     string
	rows    []string // each as a JSON array
	counted int64    // the rows that the first pass found, or -1
}

func read(text string, opts Options, chunkBytes int, openRejects rejects.Opener) (r result, err error) {
	ctx := context.Background()
	table, err := NewTable(opts)
	if err != nil {
		return r, err
	}
	table.limits.chunkBytes = chunkBytes
	open := func(context.Context) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	f, err := table.Open(ctx, "f.json", open, openRejects)
	if err != nil {
		return r, err
	}
	if err := table.Resolve(ctx, []*File{f}); err != nil {
		return r, err
	}
	r = result{typ: column.StructOf(f.Fields()...).String(), counted: f.rows}
	req := source.Request{Output: len(f.Fields())}
	for k := range f.Fields() {
		req.Columns = append(req.Columns, source.Path{k})
	}
	scan, err := f.Scan(ctx, req)
	if err != nil {
		return r, err
	}
	defer scan.Close()
	for {
		part, err := scan.Next()
		if part == nil {
			return r, err
		}
		if err := r.addRows(part); err != nil {
			return r, err
		}
	}
}

func (r *result) addRows(part source.Part) error {
	defer part.Close()
	for {
		b, err := part.Next()
		if b == nil {
			return err
		}
		for row := range b.Len {
			var values []string
			for _, v := range b.Cols {
				values = append(values, string(spell.AppendJSON(nil, v, row)))
			}
			r.rows = append(r.rows, "["+strings.Join(values, ",")+"]")
		}
	}
}

func (r result) String() string { return r.typ + "\n" + strings.Join(r.rows, "\n") }

func discardRejects(context.Context) (*rejects.Log, error) { return &rejects.Log{}, nil }

var fuzzedOptions = []Options{
	{},
	{StructKeys: new(1)},
	{Layout: Sequence, Records: new(false)},
	{Columns: []column.Field{
		{Name: "a", Type: column.Of(column.Int8)},
		{Name: "b", Type: column.ListOf(column.MapOf(textType, column.JSONType()))},
	}},
}

// FuzzJSON checks that no text crashes the reader, that its two passes agree, that the size of a chunk changes nothing,
// and that it takes for one record just what encoding/json does.
func FuzzJSON(f *testing.F) {
	for i, text := range []string{
		`{"a":1,"b":[{"c":null},{}]}` + "\n" + `{"A":-1.5e3,"a":"2024-01-31"}` + "\r\n",
		`[{"a":"\ud83d\ude00\n"} , {"a":12345678901234567890,"":{"x":1,"y":true}}][]`,
		"{\n  \"a\": [\n    NaN,\n    0.1\n  ]\n}\n{\"a\":[\"x\"]}{\"b\":\"2024-01-31T10:00:00.5+01:00\"}",
		"[1,2]\n[3]\n \"x\" 4 null",
		"\xef\xbb\xbf{\"a\":1,\"a\":2}\n{\"a\":\"\xff\"}\n{\"a\":\n{\"a\":300}",
	} {
		for options := range fuzzedOptions {
			f.Add(text, uint8(options), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, text string, options, chunkBytes uint8) {
		opts := fuzzedOptions[int(options)%len(fuzzedOptions)]
		whole, err := read(text, opts, defaultLimits.chunkBytes, nil)
		pieces, errPieces := read(text, opts, 1+int(chunkBytes), nil)
		if (err == nil) != (errPieces == nil) || err == nil && whole.String() != pieces.String() {
			t.Fatalf("in one chunk: %s (%v)\nin many: %s (%v)", whole, err, pieces, errPieces)
		}
		lenient, errLenient := read(text, opts, 1+int(chunkBytes), discardRejects)
		if err == nil && (errLenient != nil || lenient.String() != whole.String()) {
			t.Fatalf("with no bad record, rejects changes\n%s\nto\n%s (%v)", whole, lenient, errLenient)
		}
		checkPasses(t, whole, err)
		checkPasses(t, lenient, errLenient)
		if opts.readsWhole() {
			compareWithEncodingJSON(t, text, whole, err)
		}
	})
}

func checkPasses(t *testing.T, r result, err error) {
	if err != nil {
		if errs.KindOf(err) != errs.Data || r.counted > 0 {
			t.Fatalf("the first pass did not find this: %v", err)
		}
		return
	}
	if r.counted >= 0 && r.counted != int64(len(r.rows)) {
		t.Fatalf("the passes found %d and %d rows", r.counted, len(r.rows))
	}
	for _, row := range r.rows {
		if !json.Valid([]byte(row)) || !utf8.ValidString(row) {
			t.Fatalf("the row %q is not valid", row)
		}
	}
}

func compareWithEncodingJSON(t *testing.T, text string, r result, err error) {
	isExtended := !utf8.ValidString(text) || strings.ContainsAny(text, "\ufeffNI")
	if isExtended || err != nil && strings.Contains(err.Error(), "twice") {
		return
	}
	valid := json.Valid([]byte(text)) && jsondoc.Check(text) == nil
	if accepted := err == nil && len(r.rows) == 1; accepted != valid {
		t.Fatalf("valid: %v, but read as %s (%v)", valid, r, err)
	}
}
