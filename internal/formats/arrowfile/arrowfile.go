// Package arrowfile is the row of Arrow IPC files and streams in the table of formats. Package ipcio parses them.
package arrowfile

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// file is an Arrow IPC file or stream as a source. Each record is a part.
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
	s, err := a.open(ctx, source.Request{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	a.fields, err = column.FromArrow(s.reader.Schema())
	if err == nil && column.AnyCategories(a.fields) {
		err = a.categorize(ctx, s.reader)
	}
	if err == nil {
		a.meta = s.reader.Schema().Metadata()
		err = a.addRangeIndex(ctx, notes.RangeOf(s.reader.Schema()))
	}
	return a, fileio.Named(in.Path, err)
}

// addRangeIndex makes a column of pandas's index, if it has the file's length. Only reading the file tells that.
func (a *file) addRangeIndex(ctx context.Context, index *notes.Range) error {
	if index == nil {
		return nil
	}
	s, err := a.open(ctx, source.Request{})
	if err != nil {
		return err
	}
	defer s.Close()
	var rows int64
	for {
		rec, err := s.reader.Read()
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if rec == nil {
			break
		}
		rows += rec.NumRows()
	}
	if rows == index.Len {
		a.index = index
		a.fields = append(a.fields, column.RangeField(index))
	}
	return nil
}

// Metadata returns the keys of the file's schema.
func (a *file) Metadata() arrow.Metadata { return a.meta }

// categorize takes the categories of the first record. Ordered ones stay so only if every record has the same.
func (a *file) categorize(ctx context.Context, r *ipcio.Reader) error {
	rec, err := r.Read()
	bare := a.fields
	a.fields = column.CategorizeBy(bare, r.Schema(), rec)
	sameType := func(f, g column.Field) bool { return f.Type.Equal(g.Type) }
	for rec != nil && !slices.EqualFunc(a.fields, bare, sameType) {
		rec, err = r.Read()
		if rec == nil || ctx.Err() != nil {
			break
		}
		for i, f := range column.CategorizeBy(bare, r.Schema(), rec) {
			if !sameType(f, a.fields[i]) {
				a.fields[i] = bare[i]
			}
		}
	}
	return cmp.Or(ctx.Err(), err)
}

func (a *file) open(ctx context.Context, req source.Request) (*scan, error) {
	stream, err := a.in.Stream(ctx)
	if err != nil {
		return nil, err
	}
	var reader *ipcio.Reader
	head := make([]byte, len(ipcio.Magic))
	_, _ = stream.Stored.ReadAt(head, 0) // a fault shows again when the stream is read
	if string(head) == ipcio.Magic {
		reader, err = ipcio.NewFileReader(stream.Stored, stream.Stored.Size())
	} else {
		reader, err = ipcio.NewReader(stream, stream.Stored.Size())
	}
	if err != nil {
		stream.Close()
		return nil, fileio.Named(a.in.Path, err)
	}
	return &scan{Closer: stream, file: a, req: req, reader: reader}, nil
}

func (a *file) Fields() []column.Field { return a.fields }

func (a *file) Stats() source.Stats { return source.Stats{Rows: -1} }

func (a *file) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	return a.open(ctx, req)
}

type scan struct {
	io.Closer
	file   *file
	req    source.Request
	reader *ipcio.Reader
	rows   int64 // read so far
}

func (s *scan) Next() (source.Part, error) {
	rec, err := s.reader.Read()
	if rec == nil {
		return nil, fileio.Named(s.file.in.Path, err)
	}
	firstRow := s.rows
	s.rows += rec.NumRows()
	return s.req.Whole(int(rec.NumRows()), func(i int) (*column.Vector, error) {
		if s.file.index != nil && i == len(s.file.fields)-1 {
			return column.RangeValues(s.file.index, firstRow, int(rec.NumRows()))
		}
		v, err := new(column.Importer).Vector(rec.Column(i).Data(), s.file.fields[i].Type)
		if err != nil {
			return nil, fileio.Named(s.file.in.Path, err)
		}
		return v.Slice(0, int(rec.NumRows())), nil
	}), nil
}
