package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// file is a segment on disk: one Parquet file.
type file struct {
	catalog.Hints
	fileRecord
	store  *Store
	fields []column.Field
	pruned atomic.Bool // it is known to have prunedKey

	// Guarded by the store.
	refs      int
	published bool  // a manifest has named it, so another process may be reading it
	listedAt  int64 // the number of the snapshot since which the manifest has named it
	born      int64 // the store's clock just before the first manifest that named it
	died      int64 // the store's clock after the last snapshot that listed it
}

func (f *file) Rows() int    { return f.Count }
func (f *file) Bytes() int64 { return f.Decoded }

func (f *file) Cache([]int) *catalog.Cache { return f.store.cache }

func (f *file) Cached(columns []int) []*column.Vector {
	if out, missing := f.store.cache.Get(f.Path, columns...); len(missing) == 0 {
		return out
	}
	return nil
}

func (f *file) Read(ctx context.Context, columns []int) ([]*column.Vector, error) {
	out, missing := f.store.cache.Get(f.Path, columns...)
	if len(missing) == 0 {
		return out, nil
	}
	fields := make([]column.Field, len(missing))
	for i, at := range missing {
		fields[i] = f.fields[columns[at]]
	}
	f.store.cache.MakeRoom(f.Decoded * int64(len(fields)) / int64(len(f.fields)))
	b, err := f.decode(ctx, fields)
	if err != nil {
		return nil, err
	}
	for i, at := range missing {
		out[at] = f.store.cache.Put(f.Path, columns[at], b.Cols[i])
	}
	return out, nil
}

func (f *file) MayMatch(req *source.Request) (bool, error) {
	var where []parquetio.Predicate
	for _, bound := range req.Bounds {
		path := req.Columns[bound.Column]
		if predicate, ok := parquetfile.Predicate(f.fields, path, bound); ok {
			where = append(where, predicate)
		}
	}
	if where == nil {
		return true, nil
	}
	parquet, in, err := f.open()
	if err != nil {
		return false, err
	}
	defer in.Close()
	for i := range parquet.RowGroups() {
		if parquet.MayMatch(i, where) {
			return true, nil
		}
	}
	return false, nil
}

// open reads the footer. The caller must close the file.
func (f *file) open() (*parquetio.File, io.Closer, error) {
	name := f.store.path(f.Path)
	in, err := f.store.fs.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errs.New(errs.IO, "the database's file %s is missing", name)
	}
	if err != nil {
		return nil, nil, err
	}
	parquet, err := f.readFooter(in, name)
	if err != nil {
		in.Close()
		return nil, nil, err
	}
	return parquet, in, nil
}

// readFooter also checks the file against the manifest.
func (f *file) readFooter(in localfs.File, name string) (*parquetio.File, error) {
	const damaged = "%s is damaged: it has %d %s, and the manifest says %d"
	if in.Size() != f.Size {
		return nil, errs.New(errs.Data, damaged, name, in.Size(), "bytes", f.Size)
	}
	parquet, err := parquetio.Open(in, in.Size(), parquetio.OpenOptions{Name: name})
	if err == nil && parquet.NumRows() != int64(f.Count) {
		return nil, errs.New(errs.Data, damaged, name, parquet.NumRows(), "rows", f.Count)
	}
	return parquet, err
}

func (f *file) decode(ctx context.Context, fields []column.Field) (*column.Batch, error) {
	parquet, in, err := f.open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	opts := parquetio.ReadOptions{BatchRows: f.Count, Threads: 1}
	for _, field := range fields {
		opts.Columns = append(opts.Columns, []string{field.Name})
	}
	records, err := parquet.Read(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer records.Release()
	var (
		importer column.Importer
		batches  []*column.Batch
	)
	for records.Next() {
		b, err := importer.Batch(records.RecordBatch(), fields)
		if err != nil {
			return nil, errs.New(errs.Data, "%s is damaged: %w", f.store.path(f.Path), err)
		}
		batches = append(batches, b)
	}
	if err := records.Err(); err != nil {
		return nil, err
	}
	b := column.ConcatBatches(batches)
	return column.ConcatBatches(column.Store(b)), nil
}
