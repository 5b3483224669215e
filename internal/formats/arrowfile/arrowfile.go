// Package arrowfile is the row of Arrow IPC files and streams in the table of formats. Package ipcio parses them.
package arrowfile

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// file is an Arrow IPC file or stream as a source.
type file struct {
	in     fileio.File
	fields []column.Field
	meta   arrow.Metadata
	index  *notes.Range // the last field, if the file has one
}

type reader struct{}

// NewReader returns the reader, which has no options.
func NewReader() fileio.Reader { return reader{} }

func (reader) Options() fileio.Options { return nil }

func (reader) Reconcile(context.Context, []source.Source) error { return nil }

func (reader) Open(ctx context.Context, in fileio.File) (source.Source, error) {
	a := &file{in: in}
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	a.meta = r.Schema().Metadata()
	a.fields, err = column.FromArrow(r.Schema())
	if err == nil && column.AnyCategories(a.fields) {
		err = a.categorize(r.Reader)
	}
	if err != nil {
		return nil, fileio.Named(in.Path, err)
	}
	return a, a.addRangeIndex(ctx, notes.RangeOf(r.Schema()))
}

// addRangeIndex makes a column of pandas's index, if it has the file's length. Only its batches tell that.
func (a *file) addRangeIndex(ctx context.Context, index *notes.Range) error {
	if index == nil {
		return nil
	}
	r, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	r.Select(nil)
	var total int64
	for {
		rec, rows, err := r.Outline()
		if err != nil {
			return fileio.Named(a.in.Path, err)
		}
		if rec == nil {
			break
		}
		total += int64(rows)
	}
	if total == index.Len {
		a.index = index
		a.fields = append(a.fields, column.RangeField(index))
	}
	return nil
}

// Metadata returns the keys of the file's schema.
func (a *file) Metadata() arrow.Metadata { return a.meta }

// categorize takes the categories of the first batch. Ordered ones stay so only if every batch has the same.
func (a *file) categorize(r *ipcio.Reader) error {
	var (
		positions []int
		bare      []column.Field
		stored    []arrow.Field
	)
	for k, f := range a.fields {
		if f.Type.HasCategories() {
			positions = append(positions, k)
			bare = append(bare, f)
			stored = append(stored, r.Schema().Field(k))
		}
	}
	r.Select(positions)
	schema := arrow.NewSchema(stored, nil)
	rec, _, err := r.Outline()
	fields := column.CategorizeBy(bare, schema, rec)
	sameType := func(f, g column.Field) bool { return f.Type.Equal(g.Type) }
	for rec != nil && !slices.EqualFunc(fields, bare, sameType) {
		rec, _, err = r.Outline()
		if rec == nil {
			break
		}
		for i, f := range column.CategorizeBy(bare, schema, rec) {
			if !sameType(f, fields[i]) {
				fields[i] = bare[i]
			}
		}
	}
	for i, k := range positions {
		a.fields[k] = fields[i]
	}
	return err
}

// openFile is a reader with the stream that it reads.
type openFile struct {
	*ipcio.Reader
	stream *fileio.Stream
}

func (f openFile) Close() error {
	f.Reader.Close()
	return f.stream.Close()
}

func (a *file) open(ctx context.Context) (openFile, error) {
	stream, err := a.in.Stream(ctx)
	if err != nil {
		return openFile{}, err
	}
	var r *ipcio.Reader
	if stream.IsCompressed {
		r, err = ipcio.OpenStream(ctx, stream, stream.Stored.Size())
	} else {
		r, err = ipcio.Open(ctx, stream.Stored, stream.Stored.Size())
	}
	if err != nil {
		stream.Close()
		return openFile{}, fileio.Named(a.in.Path, err)
	}
	return openFile{r, stream}, nil
}

func (a *file) Fields() []column.Field { return a.fields }

func (a *file) Stats() source.Stats { return source.Stats{Rows: -1} }
