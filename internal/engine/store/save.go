package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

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
func (s *Store) Save(
	ctx context.Context, fields []column.Field, rows catalog.Segment, threads int,
) (catalog.Segment, func(), error) {
	b, err := catalog.ReadAll(ctx, rows, len(fields))
	if err := errors.Join(err, ctx.Err()); err != nil {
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
		err = localfs.WriteFile(fsys, s.path(f.Path), func(out io.Writer) error { return f.encode(ctx, out, b, threads) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, errs.New(errs.IO, "the database's directory is gone: %w", err)
	}
	if err != nil {
		return nil, nil, errs.Default(errs.IO, err)
	}
	if f.Decoded <= cacheOnSave {
		for i, v := range b.Cols {
			s.cache.Put(f.Path, i, v)
		}
	}
	return f, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropFile(f)
		s.collect()
	}, nil
}

func (f *file) encode(ctx context.Context, out io.Writer, b *column.Batch, threads int) error {
	exporter := column.NewExporter(f.fields, column.UTF8)
	records, err := exporter.Records(b)
	if err != nil {
		return err
	}
	opts := parquetio.WriterOptions{RowGroupBytes: math.MaxInt32, Threads: threads}
	parquetprivate.CancelWith(ctx, &opts)
	parquetprivate.AllowBrokenGeometry(&opts)
	if column.AnyCategorical(f.fields) {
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
