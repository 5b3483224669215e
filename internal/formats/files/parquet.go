package files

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
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// parquetFile is one Parquet file as a source. Each row group is a part.
type parquetFile struct {
	handle *handle
	file   *parquetio.File
	fields []column.Field
	groups []int // those to read
}

func openParquet(ctx context.Context, access storage.Access, e storage.Entry, int96Unit string) (*parquetFile, error) {
	p := &parquetFile{handle: &handle{access: access, entry: e}}
	release, err := p.handle.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if p.file, err = parquetio.Open(p.handle, p.handle.size, parquetio.OpenOptions{Name: e.Path, Int96Unit: int96Unit}); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if p.fields, err = column.FromParquet(p.file.Schema()); err != nil {
		return nil, named(e.Path, err)
	}
	var failure error
	opened := false
	p.fields = column.Categorize(p.fields, p.file.Schema(), func(leaf int) arrow.ArrayData {
		if opened { // for a result, which may outlive ctx
			release, err := p.handle.acquire(context.WithoutCancel(ctx))
			if err != nil {
				return nil
			}
			defer release()
		}
		values, err := p.file.Categories(leaf)
		if !opened && errs.KindOf(err) == errs.IO { // damage is left to a query that reads the column
			failure = err
		}
		return values
	})
	if opened = true; failure != nil {
		return nil, cmp.Or(ctx.Err(), failure)
	}
	for g := range p.file.NumRowGroups() {
		p.groups = append(p.groups, g)
	}
	return p, nil
}

func (p *parquetFile) Fields() []column.Field { return p.fields }

func (p *parquetFile) Stats() source.Stats {
	var stats source.Stats
	for _, g := range p.groups {
		stats.Rows += p.file.RowGroupRows(g)
	}
	return stats
}

// distinct estimates the distinct values of a column: an integer has no more than its range holds.
func (p *parquetFile) distinct(name string) int64 {
	stats := p.file.Stats([]string{name})
	var span int64
	if stats.Bounds != nil {
		switch d := stats.Bounds.Data(); d.DataType().ID() {
		case arrow.INT32, arrow.DATE32:
			span = int64(arrowbuf.Slots[int32](d, 1)[1]) - int64(arrowbuf.Slots[int32](d, 1)[0]) + 1
		case arrow.INT64:
			span = arrowbuf.Slots[int64](d, 1)[1] - arrowbuf.Slots[int64](d, 1)[0] + 1
		}
	}
	if span > 0 {
		return min(span, p.file.NumRows())
	}
	return max(stats.Distinct, 0)
}

// names spells a path as the reader takes it.
func names(fields []column.Field, path source.Path) []string {
	out := make([]string, len(path))
	for i, index := range path {
		out[i], fields = fields[index].Name, fields[index].Type.Fields
	}
	return out
}

var parquetOps = map[source.Op]parquetio.Op{
	source.Eq: parquetio.Eq, source.Lt: parquetio.Lt, source.Le: parquetio.Le, source.Gt: parquetio.Gt,
	source.Ge: parquetio.Ge, source.IsNull: parquetio.IsNull, source.NotNull: parquetio.NotNull,
}

// matching returns the row groups that the bounds leave, and the bounds as the reader takes them.
func (p *parquetFile) matching(req source.Request) (groups []int, where []parquetio.Predicate) {
	for _, b := range req.Bounds {
		path := req.Columns[b.Column]
		t, test := path.Type(p.fields), parquetio.Predicate{Column: names(p.fields, path), Op: parquetOps[b.Op]}
		if t.IsNested() || t.Kind == column.Null || t.Extension != nil || len(p.file.Schema().FieldIndices(test.Column[0])) > 1 {
			continue
		}
		if b.Op != source.IsNull && b.Op != source.NotNull {
			recs, err := column.NewExporter([]column.Field{{Type: t}}, column.UTF8).Records(&column.Batch{Cols: []*column.Vector{b.Values}, Len: b.Values.Len})
			if err != nil || len(recs) != 1 || !sameStorage(recs[0].Column(0).DataType(), p.file.Schema(), test.Column) {
				continue // a bound is only a hint
			}
			test.Values = recs[0].Column(0)
		}
		where = append(where, test)
	}
	return slices.DeleteFunc(slices.Clone(p.groups), func(g int) bool { return !p.file.MayMatch(g, where) }), where
}

// sameStorage reports whether values of dt compare with the file's column as they are. A float16 or a date64 does not.
func sameStorage(dt arrow.DataType, schema *arrow.Schema, path []string) bool {
	stored := schema.Field(schema.FieldIndices(path[0])[0]).Type
	for _, name := range path[1:] {
		f, _ := arrowbuf.Storage(stored).(*arrow.StructType).FieldByName(name)
		stored = f.Type
	}
	return stored.ID() == dt.ID() || arrow.IsDecimal(stored.ID()) && stored.ID() != arrow.DECIMAL256
}

// bareRows is the size of batch when nothing is computed on it: large enough that its views fill their pages.
const bareRows = 1 << 17

func (p *parquetFile) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	groups, where := p.matching(req)
	if len(req.Columns) == 0 || len(groups) == 0 { // the footer has the answer
		return source.Parts(len(groups), func(i int) source.Part { return req.Whole(int(p.file.RowGroupRows(groups[i])), nil) }), nil
	}
	s := &parquetScan{ctx: ctx, parquetFile: p, req: req, left: groups}
	s.opts = parquetio.ReadOptions{
		Where: where, Strings: parquetio.Native, BatchRows: cmp.Or(req.BatchRows, bareRows),
		Threads: max(req.Threads/len(groups), 1),
	}
	if req.BatchRows == 0 && req.Offsets {
		s.opts.Strings = parquetio.Offsets
	}
	if req.Limit >= 0 && req.Filter == nil {
		s.opts.BatchRows = int(min(int64(s.opts.BatchRows), max(req.Limit, 1024)))
	}
	s.project()
	var err error
	s.release, err = p.handle.acquire(ctx)
	return s, err
}

// project lists the columns for the reader, which knows them by name. It takes a repeated name as the next
// column of that name, so namesakes are read together, and whole.
func (s *parquetScan) project() {
	at := map[int]int{}
	for _, path := range s.req.Columns {
		spelled := names(s.fields, path)
		namesakes := s.file.Schema().FieldIndices(spelled[0])
		if len(namesakes) == 1 {
			s.opts.Columns = append(s.opts.Columns, spelled)
		}
		for _, i := range namesakes {
			if _, seen := at[i]; !seen {
				if at[i] = len(at); len(namesakes) > 1 {
					s.opts.Columns = append(s.opts.Columns, spelled[:1])
				}
			}
		}
		s.paths, s.outputs = append(s.paths, spelled), append(s.outputs, at[path[0]])
	}
}

type parquetScan struct {
	*parquetFile
	ctx     context.Context
	req     source.Request
	opts    parquetio.ReadOptions
	paths   [][]string // the request's columns, by name
	outputs []int      // for each column of the request, the column of the reader's records that holds it
	left    []int
	release func()
}

func (s *parquetScan) Close() error {
	s.release()
	return nil
}

func (s *parquetScan) Next() (source.Part, error) {
	if len(s.left) == 0 {
		return nil, nil
	}
	part := &parquetPart{scan: s, group: s.left[0]}
	s.left = s.left[1:]
	return part, nil
}

// batch converts some of the request's columns. at gives where each stands in rec.
func (s *parquetScan) batch(im *column.Importer, rec arrow.RecordBatch, columns, at []int) (*column.Batch, error) {
	im.NextBatch()
	b := &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: int(rec.NumRows())}
	for i, c := range columns {
		data, valid := rec.Column(at[i]).Data(), column.Bitmap(nil)
		for _, name := range s.paths[c][1:] {
			lo, hi := data.Offset(), data.Offset()+data.Len()
			index, _ := arrowbuf.Storage(data.DataType()).(*arrow.StructType).FieldIdx(name)
			valid = column.And(valid, column.Bitmap(arrowbuf.Validity(data)).Slice(lo, hi), b.Len)
			data = array.NewSliceData(data.Children()[index], int64(lo), int64(hi))
		}
		v, err := im.Vector(data, s.req.Columns[c].Type(s.fields))
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "%s: column %q: %w", s.handle.entry.Path, strings.Join(s.paths[c], "."), err)
		}
		b.Cols[i] = v.Masked(valid)
	}
	return b, nil
}

// filter hands the request's filter to the reader, which runs it before it decodes the other columns.
func (s *parquetScan) filter() *parquetio.RowFilter {
	out, at := &parquetio.RowFilter{}, make([]int, len(s.req.Filter.Columns))
	for i, c := range s.req.Filter.Columns {
		if at[i] = slices.Index(out.Columns, s.outputs[c]); at[i] < 0 {
			at[i], out.Columns = len(out.Columns), append(out.Columns, s.outputs[c])
			if !slices.Contains(s.outputs[:s.req.Output], s.outputs[c]) {
				out.Discard = append(out.Discard, s.outputs[c])
			}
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

type parquetPart struct {
	scan     *parquetScan
	group    int
	reader   array.RecordReader
	importer column.Importer
	columns  []int
	keep     func(*column.Batch) (*column.Batch, error) // for a filter that the reader does not run
}

func (p *parquetPart) Close() {
	if p.reader != nil {
		p.reader.Release()
	}
}

func (p *parquetPart) start() (err error) {
	s := p.scan
	opts, wanted := s.opts, s.req.Output
	opts.RowGroups = []int{p.group}
	if f := s.req.Filter; f != nil && len(f.Columns) > 0 && !f.Volatile {
		opts.Filter = s.filter()
	} else if f != nil {
		p.keep, wanted = s.req.Keeper(), len(s.req.Columns)
	}
	for c := range wanted {
		p.columns = append(p.columns, c)
	}
	p.reader, err = s.file.Read(s.ctx, opts)
	return err
}

func (p *parquetPart) Next() (*column.Batch, error) {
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
