// Package parquetfile is Parquet's row in the table of formats: one file as a source, read through parquetio.
//
// file.go opens a file and estimates its statistics, predicate.go turns a scan's bounds into Parquet predicates,
// scan.go reads the row groups, and handle.go keeps the file open only while they are read. footer.go lets a query of
// many files drop their footers until then. range_index.go adds the column that pandas describes in the footer and
// does not store.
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
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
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

	last    atomic.Pointer[converted] // the next file is likely to have the same schema
	opening mem.Queue                 // the calls of Open, which take turns if the footers are large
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
	reader *Reader
	handle *handle

	footer     *atomic.Pointer[parquetio.File] // holds nil once it is forgotten
	footerSize int64

	// This summary is always kept.
	summarySize int64
	schema      *arrow.Schema
	createdBy   string
	groupRows   []int64
	fields      []column.Field
	groups      []int       // those to read
	index       *rangeIndex // the last field, if the file has one
}

// Open reads a file's footer, and returns a *File.
func (r *Reader) Open(ctx context.Context, in fileio.File) (source.Source, error) {
	p := &File{reader: r, handle: &handle{in: in}, footer: new(atomic.Pointer[parquetio.File])}
	release, err := p.handle.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	place := r.opening.Join()
	defer place.Leave()
	if err := place.Retry(ctx, func() error { return p.open(ctx, place) }); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return p, nil
}

func (p *File) open(ctx context.Context, place *mem.Place) error {
	file, claim, err := p.readFooter(ctx, place)
	if err != nil {
		return err
	}
	defer claim.Release()
	p.footer.Store(file)
	p.footerSize = claim.Size()
	p.schema = file.Schema()
	p.createdBy = file.CreatedBy()
	p.groups = make([]int, file.NumRowGroups())
	p.groupRows = make([]int64, file.NumRowGroups())
	for g := range p.groups {
		p.groups[g] = g
		p.groupRows[g] = file.RowGroupRows(g)
	}
	const groupBytes = 16
	p.summarySize = int64(groupBytes*len(p.groups) + len(p.createdBy))

	last := p.reader.last.Load()
	if last == nil || last.file.Schema() != p.schema {
		fields, err := column.FromParquet(p.schema)
		if err != nil {
			return fileio.Named(p.handle.in.Path, err)
		}
		last = &converted{file, slices.Clip(fields)}
		p.reader.last.Store(last)
		p.summarySize += schemaSize(p.schema)
	}
	p.fields = last.fields
	if err := p.categorize(ctx, claim); err != nil {
		return err
	}
	p.addRangeIndex(file.NumRows())
	return nil
}

// categorize gives the dictionary columns their categories. Some are read now, and charged to the footer's claim.
// The others are read when a result asks.
func (p *File) categorize(ctx context.Context, claim *mem.Claim) error {
	var failure error
	later := false
	p.fields = column.Categorize(p.fields, p.schema, func(leaf int) arrow.ArrayData {
		if later { // a result may outlive ctx, so only the cancellation of a statement that still runs counts
			return p.lateCategories(detach.Caller(context.WithoutCancel(ctx)), leaf)
		}
		if failure != nil {
			return nil
		}
		values, err := parquetprivate.Categories(p.Footer(), leaf)
		if values != nil {
			size := categoriesSize(values)
			p.summarySize += size
			err = fileio.Named(p.handle.in.Path, claim.Grow(size))
		}
		if kind := errs.KindOf(err); kind == errs.IO || kind == errs.Memory {
			failure = err // damage is left to a query that reads the column
			return nil
		}
		return values
	})
	later = true
	return failure
}

// lateCategories returns nil if the file can no longer be read.
func (p *File) lateCategories(ctx context.Context, leaf int) arrow.ArrayData {
	release, err := p.handle.acquire(ctx)
	if err != nil {
		return nil
	}
	defer release()
	var reread rereadFooter
	defer reread.release()
	file, err := reread.get(ctx, p, new(mem.Queue).Join())
	if err != nil {
		return nil
	}
	values, _ := parquetprivate.Categories(file, leaf)
	return values
}

// Metadata returns the keys of the footer.
func (p *File) Metadata() arrow.Metadata { return p.schema.Metadata() }

// CreatedBy returns the name that the file's writer gave itself.
func (p *File) CreatedBy() string { return p.createdBy }

// RowGroupRows returns the number of rows in one row group.
func (p *File) RowGroupRows(group int) int64 { return p.groupRows[group] }

// Fields implements source.Source.
func (p *File) Fields() []column.Field { return p.fields }

// Stats implements source.Source.
func (p *File) Stats() source.Stats {
	var stats source.Stats
	for _, g := range p.groups {
		stats.Rows += p.groupRows[g]
	}
	return stats
}

// Restrict makes scans read only these row groups. It reports whether the file has them all.
func (p *File) Restrict(groups []int) bool {
	p.groups = groups
	return !slices.ContainsFunc(groups, func(g int) bool { return g < 0 || g >= len(p.groupRows) })
}

// Distinct estimates the distinct values of a column: an integer has no more than its range holds.
// The footer must not be forgotten.
func (p *File) Distinct(name string) int64 {
	stats := p.Footer().Stats([]string{name})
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
		return min(span, p.Footer().NumRows())
	}
	return max(stats.Distinct, 0)
}
