// Package parquetfile is Parquet's row in the table of formats: one file as a source, read through parquetio.
//
// file.go opens a file and estimates its statistics, predicate.go turns a scan's bounds into Parquet predicates,
// scan.go reads the row groups, and handle.go keeps the file open only while they are read.
// range_index.go adds the column that pandas describes in the footer and does not store.
package parquetfile

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// Reader implements fileio.Reader.
type Reader struct {
	// Int96Unit is the unit that 96-bit timestamps are read in, as parquetio.OpenOptions takes it.
	Int96Unit string

	last atomic.Pointer[converted] // the next file is likely to have the same schema
}

// converted is a file, and the fields of its schema before anything of the file's own is added to them.
type converted struct {
	file   *parquetio.File
	fields []column.Field
}

// unitOption is the name of Int96Unit in SQL.
const unitOption = "int96_unit"

// NewReader returns a reader with the default options.
func NewReader() fileio.Reader { return &Reader{} }

// Options implements fileio.Reader.
func (r *Reader) Options() fileio.Options {
	return fileio.Options{unitOption: func(o *fileio.Option) { r.Int96Unit = o.Text() }}
}

// Reconcile does nothing, because each file states its types.
func (r *Reader) Reconcile(context.Context, []source.Source) error { return nil }

// File is one Parquet file as a source. Each row group is a part.
type File struct {
	handle *handle
	file   *parquetio.File
	fields []column.Field
	groups []int       // those to read
	index  *rangeIndex // the last field, if the file has one
}

// Open reads a file's footer, and returns a *File.
func (r *Reader) Open(ctx context.Context, in fileio.File) (source.Source, error) {
	p := &File{handle: &handle{in: in}}
	release, err := p.handle.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	opts := parquetio.OpenOptions{Name: in.Path, Int96Unit: r.Int96Unit}
	parquetprivate.NameUnitOption(&opts, unitOption)
	last := r.last.Load()
	if last != nil {
		parquetprivate.SetSibling(&opts, last.file)
	}
	p.file, err = parquetio.Open(p.handle, p.handle.size, opts)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if last == nil || last.file.Schema() != p.file.Schema() {
		fields, err := column.FromParquet(p.file.Schema())
		if err != nil {
			return nil, fileio.Named(in.Path, err)
		}
		last = &converted{p.file, slices.Clip(fields)}
		r.last.Store(last)
	}
	p.fields = last.fields
	if err := p.categorize(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	p.addRangeIndex()
	for g := range p.file.NumRowGroups() {
		p.groups = append(p.groups, g)
	}
	return p, nil
}

// categorize gives the dictionary columns their categories. Some are read now, and others when a result asks.
func (p *File) categorize(ctx context.Context) error {
	var failure error
	later := false
	p.fields = column.Categorize(p.fields, p.file.Schema(), func(leaf int) arrow.ArrayData {
		if later { // a result may outlive ctx, so only the cancellation of a statement that still runs counts
			release, err := p.handle.acquire(detach.Caller(context.WithoutCancel(ctx)))
			if err != nil {
				return nil
			}
			defer release()
		}
		values, err := parquetprivate.Categories(p.file, leaf)
		if !later && errs.KindOf(err) == errs.IO { // damage is left to a query that reads the column
			failure = err
		}
		return values
	})
	later = true
	return failure
}

// Footer returns what the file says of itself. Its pages can be read only by a scan.
func (p *File) Footer() *parquetio.File { return p.file }

// Metadata returns the keys of the footer.
func (p *File) Metadata() arrow.Metadata { return p.file.Schema().Metadata() }

// Fields implements source.Source.
func (p *File) Fields() []column.Field { return p.fields }

// Stats implements source.Source.
func (p *File) Stats() source.Stats {
	var stats source.Stats
	for _, g := range p.groups {
		stats.Rows += p.file.RowGroupRows(g)
	}
	return stats
}

// Restrict makes scans read only these row groups. It reports whether the file has them all.
func (p *File) Restrict(groups []int) bool {
	p.groups = groups
	return !slices.ContainsFunc(groups, func(g int) bool { return g < 0 || g >= p.file.NumRowGroups() })
}

// Distinct estimates the distinct values of a column: an integer has no more than its range holds.
func (p *File) Distinct(name string) int64 {
	stats := p.file.Stats([]string{name})
	var span int64
	if stats.Bounds != nil {
		bounds := stats.Bounds.Data()
		switch bounds.DataType().ID() {
		case arrow.INT32, arrow.DATE32:
			ends := arrowbuf.Slots[int32](bounds, 1)
			span = int64(ends[1]) - int64(ends[0]) + 1
		case arrow.INT64:
			ends := arrowbuf.Slots[int64](bounds, 1)
			span = ends[1] - ends[0] + 1
		}
	}
	if span > 0 {
		return min(span, p.file.NumRows())
	}
	return max(stats.Distinct, 0)
}
