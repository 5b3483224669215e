package bridge

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// upsert finds the old rows that a job replaces or deletes. The whole job takes these steps:
//
//  1. The source is staged, as for an append, by one process or by many.
//  2. The keys are read back from the staged files, and those that a mirror deletes are added.
//  3. The key columns of the old files are looked up among them, wherever statistics do not rule that out.
//  4. The files with a match are written again without those rows.
//  5. One commit adds the new and the rewritten files, and removes the files with a match.
type upsert struct {
	key    []column.Field
	opts   Options
	set    *keyset.Set
	extent []extent // of each column of the key
	keys   int64
}

func newUpsert(ctx context.Context, key []column.Field, files fileStore, opts Options) *upsert {
	set := keyset.New(ctx, keyset.Config{Fields: key, Scratch: files.scratch, BufferBytes: opts.keyBufferBytes})
	return &upsert{key: key, opts: opts, set: set, extent: make([]extent, len(key))}
}

func (u *upsert) close() { u.set.Close() }

// addFile takes the keys of a staged file, in which they have the names of stored.
func (u *upsert) addFile(ctx context.Context, file parquetFile, stored []column.Field) error {
	return file.search(ctx, stored, nil, func(b *column.Batch, _ int64) error { return u.add(b, keyset.Replace) })
}

// addDeleted takes the keys that a mirror deletes.
func (u *upsert) addDeleted(ctx context.Context) error {
	if u.opts.mirror.Deleted == nil {
		return nil
	}
	src, err := u.opts.mirror.Deleted(ctx)
	if err != nil {
		return err
	}
	defer src.Release()
	s, err := newShape(src, Options{Compat: u.opts.Compat}, nil)
	if err != nil {
		return err
	}
	if err := s.convert(u.key, fit.Options{Plain: true}); err != nil {
		return err
	}
	return s.input.eachBatch(ctx, func(b *column.Batch) error { return u.add(b, keyset.Delete) }, noProgress)
}

func (u *upsert) add(b *column.Batch, purpose keyset.Purpose) error {
	for i, v := range b.Cols {
		if v.NullCount() > 0 || v.Type.Kind == column.Null && v.Len > 0 {
			return errs.New(errs.Constraint, "cannot upsert: a row has a null in the key column %q", u.key[i].Name)
		}
		u.extent[i].add(v)
	}
	u.keys += int64(b.Len)
	return u.set.Add(b, purpose)
}

// conditions returns tests that every old row with one of the keys passes. A field's ID is its position in the key.
func (u *upsert) conditions() (where []lake.Condition) {
	for i, f := range u.key {
		where = append(where, u.extent[i].conditions(&lake.Field{Name: f.Name, ID: i, Type: f.Type})...)
	}
	return where
}

// filesAtOnce is how many old files are searched together.
const filesAtOnce = 4

// match looks up the keys of so many old files, which search gives.
func (u *upsert) match(
	ctx context.Context, files int, search func(file int, visit placedVisitor) error,
) (keyset.Matches, error) {
	if u.keys == 0 {
		return keyset.Matches{}, nil
	}
	err := storage.Each(ctx, filesAtOnce, column.Sequence(0, files), func(_ context.Context, file int32) error {
		return search(int(file), func(b *column.Batch, first int64) error { return u.set.Probe(b, int(file), first) })
	})
	if err != nil {
		return keyset.Matches{}, err
	}
	matches, err := u.set.Finish()
	if check := u.opts.mirror.Check; err == nil && check != nil {
		err = check(matches.Replaced, matches.Deleted)
	}
	return matches, err
}

// without returns a visitor that hands on a file's rows, apart from those at some positions, which may be nil.
func without(positions *roaring64.Bitmap, visit visitor) visitor {
	if positions == nil {
		return visit
	}
	next := positions.Iterator()
	return placing(0, func(b *column.Batch, first int64) error {
		stays := column.FullBitmap(b.Len)
		for next.HasNext() && int64(next.PeekNext()) < first+int64(b.Len) {
			stays.Clear(int(int64(next.Next()) - first))
		}
		rows := stays.Rows(b.Len)
		if len(rows) == 0 {
			return nil
		}
		return visit(b.Filter(rows))
	})
}

func resultOf(added, rewritten []part, matches keyset.Matches) Result {
	result, again := total(added), total(rewritten)
	result.Bytes += again.Bytes
	result.Files += again.Files
	result.Replaced = matches.Replaced
	result.Deleted = matches.Deleted
	return result
}

// extent is what is known of the values in one column of the keys: all of them while they are few, and their bounds.
type extent struct {
	values   []*column.Vector
	rows     int
	min, max *column.Vector
}

// maxListedKeys bounds the values with which the statistics of each old file are compared.
const maxListedKeys = 1024

// isPrunable reports whether statistics order a type as its keys compare.
func isPrunable(t *column.Type) bool {
	if t.IsAnnotated() {
		return t.IsUUID()
	}
	return !t.IsFloat() && !t.HasCategories() && t.Kind != column.Interval && t.Kind != column.Null
}

func (e *extent) add(v *column.Vector) {
	if !isPrunable(v.Type) || v.Len == 0 {
		return
	}
	v = v.Plain()
	e.rows += v.Len
	if e.rows <= maxListedKeys {
		e.values = append(e.values, v.Compact())
	}
	lowest, highest := 0, 0
	for row := range v.Len {
		if lake.Compare(v, row, v, highest) > 0 {
			highest = row
		} else if lake.Compare(v, row, v, lowest) < 0 {
			lowest = row
		}
	}
	if e.min == nil || lake.Compare(v, lowest, e.min, 0) < 0 {
		e.min = v.Take([]int32{int32(lowest)}).Compact()
	}
	if e.max == nil || lake.Compare(v, highest, e.max, 0) > 0 {
		e.max = v.Take([]int32{int32(highest)}).Compact()
	}
}

func (e *extent) conditions(field *lake.Field) []lake.Condition {
	path := lake.Path{field}
	switch {
	case e.rows == 0:
		return nil
	case e.rows <= maxListedKeys:
		return []lake.Condition{{Path: path, Op: parquetio.Eq, Values: column.Concat(field.Type, e.values)}}
	}
	return []lake.Condition{{Path: path, Op: parquetio.Ge, Values: e.min}, {Path: path, Op: parquetio.Le, Values: e.max}}
}
