package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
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
	catalog.Extremes
	fileRecord
	store  *Store
	fields []column.Field
	pruned atomic.Bool // it is known to have prunedKey

	// Guarded by the store.
	refs       int
	published  bool  // a manifest has named it, so another process may be reading it
	born, died int64 // by the store's clock: before the first manifest that named it, and after the last
}

// cacheOnSave is the size up to which a new segment is cached at once, since it is likely to be merged soon.
const cacheOnSave = 1 << 20

// prunedKey in a footer says that the file lists no value of a Categorical but those that its rows hold.
const prunedKey = "ursus:pruned"

// Unpruned implements catalog.Disk.
func (s *Store) Unpruned(segment catalog.Segment) (bool, error) {
	f, saved := segment.(*file)
	if !saved || f.pruned.Load() {
		return false, nil
	}
	parquet, in, err := f.open()
	if err != nil {
		return false, err
	}
	defer in.Close()
	_, pruned := parquet.Metadata()[prunedKey]
	f.pruned.Store(pruned)
	return !pruned, nil
}

// Save implements catalog.Disk.
func (s *Store) Save(ctx context.Context, fields []column.Field, rows catalog.Segment, threads int) (catalog.Segment, func(), error) {
	b, err := catalog.ReadAll(ctx, rows, len(fields))
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, nil, err
	}
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	f := &file{store: s, fields: fields, refs: 1}
	f.pruned.Store(true)
	f.fileRecord = fileRecord{Path: fmt.Sprintf("%s/%x.parquet", dataDir, id), Count: b.Len, Decoded: rows.Bytes()}
	if f.Decoded <= cacheOnSave {
		threads = 1
	}
	fsys, err := s.forData()
	if err == nil {
		err = localfs.WriteFile(fsys, s.path(f.Path), func(out io.Writer) error { return f.encode(out, b, threads) })
	}
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil, errs.New(errs.IO, "the database's directory is gone: %w", err)
		}
		return nil, nil, errs.Default(errs.IO, err)
	}
	if f.Decoded <= cacheOnSave {
		for i, v := range b.Cols {
			s.cache.put(f, i, v)
		}
	}
	return f, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropFile(f)
		s.collect()
	}, nil
}

func (f *file) encode(out io.Writer, b *column.Batch, threads int) error {
	fields, plain := make([]column.Field, len(f.fields)), &column.Batch{Len: b.Len}
	for i, field := range f.fields {
		field.Type = diskType(field.Type)
		fields[i], plain.Cols = field, append(plain.Cols, retype(b.Cols[i], field.Type))
	}
	exporter := column.NewExporter(fields, column.UTF8)
	records, err := exporter.Records(plain)
	if err != nil {
		return err
	}
	opts := parquetio.WriterOptions{RowGroupBytes: math.MaxInt32, Threads: threads}
	if column.AnyCategorical(fields) {
		opts.Metadata = map[string]string{prunedKey: "true"}
	}
	w, err := parquetio.NewWriter(out, exporter.Schema(), opts)
	if err != nil {
		return err
	}
	for _, rec := range records {
		if err := w.Write(rec); err != nil {
			w.Abort()
			return err
		}
	}
	err = w.Close()
	f.Size = w.Size()
	return err
}

func (f *file) Rows() int    { return f.Count }
func (f *file) Bytes() int64 { return f.Decoded }

func (f *file) Cached(columns []int) []*column.Vector {
	if out, missing := f.store.cache.get(f, columns); len(missing) == 0 {
		return out
	}
	return nil
}

func (f *file) Read(ctx context.Context, columns []int) ([]*column.Vector, error) {
	out, missing := f.store.cache.get(f, columns)
	if len(missing) == 0 {
		return out, nil
	}
	fields := make([]column.Field, len(missing))
	for i, at := range missing {
		fields[i] = f.fields[columns[at]]
	}
	b, err := f.decode(ctx, fields)
	if err != nil {
		return nil, err
	}
	for i, at := range missing {
		out[at] = f.store.cache.put(f, columns[at], b.Cols[i])
	}
	return out, nil
}

func (f *file) MayMatch(req *source.Request) (bool, error) {
	var where []parquetio.Predicate
	for _, bound := range req.Bounds {
		path := req.Columns[bound.Column]
		if path.Type(f.fields).Kind == column.Interval { // it is stored as a struct
			continue
		}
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

// open reads the footer, and checks the file against the manifest.
func (f *file) open() (parquet *parquetio.File, _ io.Closer, err error) {
	name := f.store.path(f.Path)
	in, err := f.store.fs.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errs.New(errs.IO, "the database's file %s is missing", name)
	} else if err != nil {
		return nil, nil, err
	}
	if in.Size() != f.Size {
		err = errs.New(errs.Data, "%s is damaged: it has %d bytes, and the manifest says %d", name, in.Size(), f.Size)
	} else if parquet, err = parquetio.Open(in, in.Size(), parquetio.OpenOptions{Name: name}); err == nil && parquet.NumRows() != int64(f.Count) {
		err = errs.New(errs.Data, "%s is damaged: it has %d rows, and the manifest says %d", name, parquet.NumRows(), f.Count)
	}
	if err != nil {
		in.Close()
		return nil, nil, err
	}
	return parquet, in, nil
}

func (f *file) decode(ctx context.Context, fields []column.Field) (*column.Batch, error) {
	parquet, in, err := f.open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	opts, onDisk := parquetio.ReadOptions{BatchRows: f.Count, Threads: 1}, make([]column.Field, len(fields))
	for i, field := range fields {
		opts.Columns, onDisk[i] = append(opts.Columns, []string{field.Name}), column.Field{Name: field.Name, Type: diskType(field.Type)}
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
		b, err := importer.Batch(records.RecordBatch(), onDisk)
		if err != nil {
			return nil, errs.New(errs.Data, "%s is damaged: %w", f.store.path(f.Path), err)
		}
		batches = append(batches, b)
	}
	if err := records.Err(); err != nil {
		return nil, err
	}
	b := column.ConcatBatches(batches)
	for i, field := range fields {
		b.Cols[i] = retype(b.Cols[i], field.Type)
	}
	return column.ConcatBatches(column.Store(b)), nil
}
