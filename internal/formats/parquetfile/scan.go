package parquetfile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

const (
	// passThroughRows is the size of a batch when nothing is computed on it: enough for its views to fill their pages.
	passThroughRows = 1 << 17
	// minLimitedRows is the smallest batch that a LIMIT asks for.
	minLimitedRows = 1024
)

// Scan implements source.Source.
func (p *File) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	groups, where := p.Matching(req)
	if slices.ContainsFunc(req.Columns, p.isIndex) {
		return p.scanIndexed(ctx, req, groups)
	}
	if len(req.Columns) == 0 || len(groups) == 0 { // the footer has the answer
		part := func(i int) source.Part { return req.Whole(int(p.groupRows[groups[i]]), nil) }
		return source.Parts(len(groups), part), nil
	}
	s := &scan{ctx: ctx, File: p, req: req, left: groups, queue: mem.QueueOf(ctx)}
	s.opts = parquetio.ReadOptions{
		Where: where, Strings: parquetio.Native, BatchRows: cmp.Or(req.BatchRows, passThroughRows),
		Threads: max(req.Threads/len(groups), 1),
	}
	if req.BatchRows == 0 && req.Threads > 1 { // decoding is all the work, and row groups seldom divide it evenly
		parquetprivate.ShareThreads(&s.opts, req.Threads)
	}
	if req.BatchRows == 0 && req.Offsets {
		s.opts.Strings = parquetio.Offsets
	}
	if req.Limit >= 0 && req.Filter == nil {
		s.opts.BatchRows = int(min(int64(s.opts.BatchRows), max(req.Limit, minLimitedRows)))
	}
	s.project()
	var err error
	s.release, err = p.handle.acquire(ctx)
	return s, err
}

// project lists the columns for the reader, which knows them by name. It takes a repeated name as the next
// column of that name, so namesakes are read together, and whole.
func (s *scan) project() {
	at := make(map[int]int, len(s.req.Columns)) // the column of the reader's records, by the file's field
	s.opts.Columns = make([][]string, 0, len(s.req.Columns))
	s.paths = make([][]string, 0, len(s.req.Columns))
	s.outputs = make([]int, 0, len(s.req.Columns))
	for _, path := range s.req.Columns {
		spelled := path.Names(s.fields)
		namesakes := s.schema.FieldIndices(spelled[0])
		if len(namesakes) == 1 {
			s.opts.Columns = append(s.opts.Columns, spelled)
		}
		for _, i := range namesakes {
			if _, seen := at[i]; seen {
				continue
			}
			next := len(at)
			at[i] = next
			if len(namesakes) > 1 {
				s.opts.Columns = append(s.opts.Columns, spelled[:1])
			}
		}
		s.paths = append(s.paths, spelled)
		s.outputs = append(s.outputs, at[path[0]])
	}
}

type scan struct {
	*File
	ctx     context.Context
	req     source.Request
	opts    parquetio.ReadOptions
	paths   [][]string // the request's columns, by name
	outputs []int      // for each column of the request, the column of the reader's records that holds it
	left    []int      // the row groups that are not yet handed out
	queue   *mem.Queue
	reread  rereadFooter
	release func()
}

func (s *scan) Close() error {
	s.reread.release()
	s.release()
	return nil
}

func (s *scan) Next() (source.Part, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	part := &rowGroupPart{scan: s, group: s.left[0], place: s.queue.Join()}
	part.importer.KeepArrow = s.opts.Strings == parquetio.Offsets && s.req.KeepArrow && s.req.Filter == nil
	s.left = s.left[1:]
	return part, nil
}

// batch converts some of the request's columns. at gives where each stands in rec.
func (s *scan) batch(im *column.Importer, rec arrow.RecordBatch, columns, at []int) (*column.Batch, error) {
	im.NextBatch()
	b := &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: int(rec.NumRows())}
	for i, c := range columns {
		data := rec.Column(at[i]).Data()
		var valid column.Bitmap // of the structs above the field
		for _, name := range s.paths[c][1:] {
			lo, hi := data.Offset(), data.Offset()+data.Len()
			index, _ := arrowbuf.Storage(data.DataType()).(*arrow.StructType).FieldIdx(name)
			valid = column.And(valid, column.Bitmap(arrowbuf.Validity(data)).Slice(lo, hi), b.Len)
			data = array.NewSliceData(data.Children()[index], int64(lo), int64(hi))
		}
		v, err := im.Vector(data, s.req.Columns[c].Type(s.fields))
		if err != nil {
			name := strings.Join(s.paths[c], ".")
			return nil, errs.New(errs.KindOf(err), "%s: column %q: %w", s.handle.in.Path, name, err)
		}
		if s.opts.Strings == parquetio.Offsets { // a file stores nothing for a null, so there is nothing to erase
			v = v.Vouched()
		}
		b.Cols[i] = v.Masked(valid)
	}
	return b, nil
}

// filter hands the request's filter to the reader, which runs it before it decodes the other columns.
func (s *scan) filter() *parquetio.RowFilter {
	out := &parquetio.RowFilter{}
	at := make([]int, len(s.req.Filter.Columns))
	for i, c := range s.req.Filter.Columns {
		output := s.outputs[c]
		at[i] = slices.Index(out.Columns, output)
		if at[i] >= 0 {
			continue
		}
		at[i] = len(out.Columns)
		out.Columns = append(out.Columns, output)
		if !slices.Contains(s.outputs[:s.req.Output], output) {
			parquetprivate.Discard(out, output)
		}
	}
	var (
		mu sync.Mutex
		im column.Importer
	)
	test := s.req.Filter.New()
	out.Keep = func(rec arrow.RecordBatch) ([]int32, error) {
		mu.Lock()
		defer mu.Unlock()
		b, err := s.batch(&im, rec, s.req.Filter.Columns, at)
		if err != nil {
			return nil, err
		}
		return test(b)
	}
	return out
}

type rowGroupPart struct {
	scan     *scan
	group    int
	place    *mem.Place
	reader   array.RecordReader
	importer column.Importer
	columns  []int
	keep     func(*column.Batch) (*column.Batch, error) // for a filter that the reader does not run
}

func (p *rowGroupPart) Close() {
	if p.reader != nil {
		p.reader.Release()
	}
	p.place.Leave()
}

func (p *rowGroupPart) start() (err error) {
	s := p.scan
	var file *parquetio.File
	err = p.place.Retry(s.ctx, func() (err error) {
		file, err = s.reread.get(s.ctx, s.File, p.place)
		return err
	})
	if err != nil {
		return err
	}
	opts := s.opts
	parquetprivate.SetPlace(&opts, p.place)
	opts.RowGroups = []int{p.group}
	wanted := s.req.Output
	filter := s.req.Filter
	if filter != nil && len(filter.Columns) > 0 && !filter.Volatile {
		opts.Filter = s.filter()
	} else if filter != nil {
		p.keep = s.req.Keeper()
		wanted = len(s.req.Columns)
	}
	for c := range wanted {
		p.columns = append(p.columns, c)
	}
	p.reader, err = file.Read(s.ctx, opts)
	return err
}

func (p *rowGroupPart) Next() (*column.Batch, error) {
	if p.reader == nil {
		if err := p.start(); err != nil {
			return nil, cmp.Or(p.scan.ctx.Err(), err)
		}
	}
	if !p.reader.Next() {
		return nil, cmp.Or(p.scan.ctx.Err(), p.reader.Err())
	}
	b, err := p.scan.batch(&p.importer, p.reader.RecordBatch(), p.columns, p.scan.outputs)
	if err != nil || p.keep == nil {
		return b, err
	}
	return p.keep(b)
}
