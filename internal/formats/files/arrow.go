package files

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/ipcio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// arrowFile is an Arrow IPC file or stream as a source. Each record is a part.
type arrowFile struct {
	access storage.Access
	entry  storage.Entry
	fields []column.Field
}

func openArrow(ctx context.Context, access storage.Access, e storage.Entry) (*arrowFile, error) {
	a := &arrowFile{access: access, entry: e}
	s, err := a.open(ctx, source.Request{})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	if a.fields, err = column.FromArrow(s.reader.Schema()); err == nil && column.AnyCategories(a.fields) {
		err = a.categorize(ctx, s.reader)
	}
	return a, named(e.Path, err)
}

// categorize takes the categories of the first record. Ordered ones stay so only if every record has the same.
func (a *arrowFile) categorize(ctx context.Context, r *ipcio.Reader) error {
	rec, err := r.Read()
	bare := a.fields
	a.fields = column.CategorizeBy(bare, r.Schema(), rec)
	sameType := func(f, g column.Field) bool { return f.Type.Equal(g.Type) }
	for rec != nil && !slices.EqualFunc(a.fields, bare, sameType) {
		if rec, err = r.Read(); rec == nil || ctx.Err() != nil {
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

// named puts a file's path before an error, if there is one.
func named(path string, err error) error {
	if err == nil {
		return nil
	}
	return errs.New(errs.KindOf(err), "%s: %w", path, err)
}

func (a *arrowFile) open(ctx context.Context, req source.Request) (*arrowScan, error) {
	in, err := openStream(ctx, a.access, a.entry)
	if err != nil {
		return nil, err
	}
	var reader *ipcio.Reader
	head := make([]byte, len(ipcio.Magic))
	if _, _ = in.file.ReadAt(head, 0); string(head) == ipcio.Magic {
		reader, err = ipcio.NewFileReader(in.file, in.file.Size())
	} else {
		reader, err = ipcio.NewReader(in, in.file.Size())
	}
	if err != nil {
		in.Close()
		return nil, named(a.entry.Path, err)
	}
	return &arrowScan{in, a, req, reader}, nil
}

func (a *arrowFile) Fields() []column.Field { return a.fields }

func (a *arrowFile) Stats() source.Stats { return source.Stats{Rows: -1} }

func (a *arrowFile) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	return a.open(ctx, req)
}

type arrowScan struct {
	io.Closer
	file   *arrowFile
	req    source.Request
	reader *ipcio.Reader
}

func (s *arrowScan) Next() (source.Part, error) {
	rec, err := s.reader.Read()
	if rec == nil {
		return nil, named(s.file.entry.Path, err)
	}
	return s.req.Whole(int(rec.NumRows()), func(i int) (*column.Vector, error) {
		v, err := new(column.Importer).Vector(rec.Column(i).Data(), s.file.fields[i].Type)
		if err != nil {
			return nil, named(s.file.entry.Path, err)
		}
		return v.Slice(0, int(rec.NumRows())), nil
	}), nil
}
