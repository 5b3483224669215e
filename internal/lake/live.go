package lake

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Int96Unit is the unit in which a table's 96-bit timestamps are read. Nanoseconds would not reach the year 9999.
const Int96Unit = "us"

// Reader reads the files of one snapshot. It keeps the equality deletes that it has loaded, so make one for each job.
// It is safe for concurrent use.
type Reader struct {
	snapshot *Snapshot

	mu      sync.Mutex
	indexes map[string]*keyIndex // by the ids of the key's fields
}

// NewReader returns a reader that has loaded nothing yet.
func NewReader(s *Snapshot) *Reader { return &Reader{snapshot: s, indexes: map[string]*keyIndex{}} }

// Close gives back the memory of the equality deletes. The reader must no longer be in use.
func (r *Reader) Close() {
	for _, index := range r.indexes {
		index.claim.Release()
	}
	clear(r.indexes)
}

// Live calls visit with the rows of a file that are not deleted, in order. Each batch has these fields in the table's
// types, in any layout. It may be kept, and is never empty.
func (r *Reader) Live(ctx context.Context, file *File, fields []*Field, visit func(*column.Batch) error) error {
	deletes, err := r.Deletes(ctx, file)
	if err != nil {
		return err
	}
	paths := make([]Path, len(fields))
	for i, f := range fields {
		paths[i] = Path{f}
	}
	var first int64
	return r.each(ctx, file, slices.Concat(paths, deletes.Key), func(b *column.Batch) error {
		out := &column.Batch{Cols: b.Cols[:len(fields)], Len: b.Len}
		if file.HasDeletes() {
			out = out.Filter(deletes.Live(first, b.Len, b.Cols[len(fields):]))
		}
		first += int64(b.Len)
		if out.Len == 0 {
			return nil
		}
		return visit(out)
	})
}

// each calls visit with all the rows of a file.
func (r *Reader) each(ctx context.Context, file *File, paths []Path, visit func(*column.Batch) error) error {
	parquet, done, err := OpenParquet(ctx, r.snapshot.Access, file.Path)
	if err != nil {
		return err
	}
	defer done()
	p, err := r.project(file, parquet.Schema(), paths)
	if err != nil {
		return err
	}
	records, err := parquet.Read(ctx, RereadOptions(p.names))
	if err != nil {
		return err
	}
	defer records.Release()
	for records.Next() {
		b, err := p.batch(records.RecordBatch())
		if err != nil {
			return errs.New(errs.KindOf(err), "%s: %w", file.Path, err)
		}
		if err := visit(b); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), records.Err())
}

// projection turns the records of one file into the wanted fields. It reads the file's columns whole.
type projection struct {
	names    [][]string
	types    []*column.Type // of the columns that are read
	bindings []Binding      // whose first index counts among the columns that are read
	importer column.Importer
}

func (r *Reader) project(file *File, schema *arrow.Schema, paths []Path) (*projection, error) {
	stored, err := column.FromParquet(schema)
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "%s: %w", file.Path, err)
	}
	binder, err := NewBinder(r.snapshot, file, stored)
	if err != nil {
		return nil, err
	}
	p := &projection{names: [][]string{}}
	positions := map[int]int{}
	for _, path := range paths {
		binding, err := binder.Bind(path)
		if err != nil {
			return nil, err
		}
		if binding.Constant == nil {
			index := binding.Stored[0]
			if _, isRead := positions[index]; !isRead {
				positions[index] = len(p.names)
				p.names = append(p.names, []string{stored[index].Name})
				p.types = append(p.types, stored[index].Type)
			}
			binding.Stored[0] = positions[index]
		}
		p.bindings = append(p.bindings, binding)
	}
	return p, nil
}

func (p *projection) batch(rec arrow.RecordBatch) (_ *column.Batch, err error) {
	p.importer.NextBatch()
	read := make([]*column.Vector, len(p.types))
	for i, t := range p.types {
		read[i], err = p.importer.Vector(rec.Column(i).Data(), t)
		if err != nil {
			return nil, err
		}
	}
	b := &column.Batch{Cols: make([]*column.Vector, len(p.bindings)), Len: int(rec.NumRows())}
	for i, binding := range p.bindings {
		if binding.Constant != nil {
			b.Cols[i] = binding.Constant.Repeat(0, b.Len)
			continue
		}
		v := read[binding.Stored[0]]
		for _, field := range binding.Stored[1:] {
			v = v.Field(field)
		}
		b.Cols[i], err = binding.Convert.Apply(v)
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Deletes tells the live rows of one file from the deleted ones. It is safe for concurrent use.
type Deletes struct {
	// Key lists the fields that Live needs to see. It is empty unless the file has equality deletes.
	Key []Path

	positions *roaring64.Bitmap
	equality  []keyTest
}

// Deletes loads what is deleted from a file.
func (r *Reader) Deletes(ctx context.Context, file *File) (d *Deletes, err error) {
	d = &Deletes{}
	if file.Deleted != nil {
		d.positions, err = file.Deleted(ctx)
		if err != nil {
			return nil, err
		}
	}
	d.equality, err = r.keyTests(ctx, file.Equality)
	for _, test := range d.equality {
		d.Key = append(d.Key, test.index.key...)
	}
	return d, err
}

// Size returns about the memory of the positions.
func (d *Deletes) Size() int64 {
	if d.positions == nil {
		return 0
	}
	return bitmapRatio * int64(d.positions.GetSerializedSizeInBytes())
}

// Live lists the rows that count among n that follow one another, of which the first has that position in the file.
// key holds their values for the fields of Key.
func (d *Deletes) Live(first int64, n int, key []*column.Vector) []int32 {
	live := column.FullBitmap(n)
	if d.positions != nil {
		deleted := d.positions.Iterator()
		deleted.AdvanceIfNeeded(uint64(first))
		for deleted.HasNext() && deleted.PeekNext() < uint64(first)+uint64(n) {
			live.Clear(int(deleted.Next() - uint64(first)))
		}
	}
	for _, test := range d.equality {
		width := len(test.index.key)
		test.clearDeleted(live, &column.Batch{Cols: key[:width], Len: n})
		key = key[width:]
	}
	return live.Rows(n)
}
