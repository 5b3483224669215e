package engine

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/seams"
)

// streamSource is a registered table whose rows come from a new stream for each scan.
type streamSource struct {
	name   string
	fields []column.Field
	open   Opener
	loans  *loans // of the statement that reads it
}

func (s *streamSource) Fields() []column.Field { return s.fields }
func (s *streamSource) Stats() source.Stats    { return source.Stats{Rows: -1} }

func (s *streamSource) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	scan := &streamScan{source: s, req: &req, limit: -1}
	for _, path := range req.Columns {
		scan.wanted = append(scan.wanted, path[0])
	}
	slices.Sort(scan.wanted)
	scan.wanted = slices.Compact(scan.wanted)
	names := make([]string, len(scan.wanted))
	for i, f := range scan.wanted {
		names[i] = s.fields[f].Name
	}
	if req.Filter == nil {
		scan.limit = req.Limit
	}
	stream, err := s.open(ctx, names, scan.limit)
	if err != nil {
		return nil, s.failed(err)
	}
	if stream == nil {
		return nil, errs.New(errs.Invalid, "table %q: its function gave no reader", s.name)
	}
	scan.stream = stream
	return scan, nil
}

func (s *streamSource) failed(err error) error {
	err = errs.Default(errs.IO, err)
	return errs.New(errs.KindOf(err), "table %q: %w", s.name, err)
}

// streamScan makes a part of each record.
type streamScan struct {
	source *streamSource
	req    *source.Request
	wanted []int // fields, ascending
	stream array.RecordReader
	rows   int64 // read so far
	limit  int64 // of rows, or -1
}

func (s *streamScan) Close() error {
	s.stream.Release()
	return nil
}

func (s *streamScan) Next() (source.Part, error) {
	if s.limit >= 0 && s.rows >= s.limit {
		return nil, nil
	}
	if !s.stream.Next() {
		if err := s.stream.Err(); err != nil {
			return nil, s.source.failed(err)
		}
		return nil, nil
	}
	rec := s.stream.RecordBatch()
	if rec == nil {
		return nil, s.source.failed(errs.New(errs.Data, "the stream gave a nil record"))
	}
	firstRow := s.rows
	s.rows += rec.NumRows()
	convert := s.borrow(rec, firstRow)
	var batch *column.Batch
	return s.req.Whole(int(rec.NumRows()), func(field int) (v *column.Vector, err error) {
		if batch == nil {
			batch, err = convert()
			if err != nil {
				return nil, s.source.failed(err)
			}
		}
		at, _ := slices.BinarySearch(s.wanted, field)
		return batch.Cols[at], nil
	}), nil
}

// borrow keeps a record for a worker, and returns the function by which that gets its rows.
func (s *streamScan) borrow(rec arrow.RecordBatch, firstRow int64) func() (*column.Batch, error) {
	// Rows that go out untouched keep the producer's buffers, even as slices of much larger ones.
	importer := column.Importer{Held: s.req.BatchRows == 0, KeepArrow: s.req.KeepArrow}
	convert := func() (*column.Batch, error) { return s.convert(rec, firstRow, &importer) }
	neverRead := len(s.wanted) == 0 || rec.NumRows() == 0
	if neverRead || arrowbuf.Sealed(rec) {
		return convert
	}
	held, shared := s.source.loans.hold(rec, firstRow+rec.NumRows())
	if shared {
		return convert
	}
	importer.Copy = true
	return func() (*column.Batch, error) {
		defer s.source.loans.drop(held)
		return convert()
	}
}

// convert checks and imports the wanted columns of a record, which may have others too.
func (s *streamScan) convert(rec arrow.RecordBatch, firstRow int64, importer *column.Importer) (*column.Batch, error) {
	var (
		fields []column.Field
		picked []arrow.Field
		arrays []arrow.Array
	)
	for _, i := range s.wanted {
		f := s.source.fields[i]
		at := rec.Schema().FieldIndices(f.Name)
		if len(at) != 1 {
			return nil, errs.New(errs.Data, "a batch has %d columns named %q", len(at), f.Name)
		}
		fields = append(fields, f)
		picked = append(picked, rec.Schema().Field(at[0]))
		arrays = append(arrays, rec.Column(at[0]))
	}
	projected := array.NewRecordBatch(arrow.NewSchema(picked, nil), arrays, rec.NumRows())
	defer projected.Release()
	if !arrowbuf.Sealed(rec) {
		if err := seams.Validate(projected, firstRow); err != nil {
			return nil, err
		}
	}
	if err := seams.CheckAnnotated(projected, firstRow); err != nil {
		return nil, err
	}
	return importer.Batch(projected, fields)
}
