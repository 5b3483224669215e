package bridge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	_ "github.com/ursusbridge/ursusbridge/internal/lake/delta" // registers the format
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// table is a Delta or Iceberg table that a job writes to. This file opens it and plans its files, table_files.go keeps
// those, and table_commit.go works out the commit.
type table struct {
	dest   string
	job    string
	opts   Options
	target lake.Target
	shared atomic.Bool // other processes may have written files for the job

	// These are set by plan.
	layout *lake.Layout
	placed *placedFiles
}

func beginTable(ctx context.Context, dest string, opts Options) (*table, error) {
	if opts.table == nil {
		if err := checkTablePlace(ctx, opts.caller().Access, dest, opts.Format); err != nil {
			return nil, err
		}
	}
	t, err := openTable(ctx, dest, storage.NewID(), opts)
	if err == nil && opts.mode() == Create && t.target.Snapshot() != nil {
		return nil, storage.TakenError(dest)
	}
	return t, err
}

// checkTablePlace refuses a directory that is neither a table of this format nor free to become one.
func checkTablePlace(ctx context.Context, access storage.Access, dest string, format Format) error {
	if err := access.CheckOutsideTables(ctx, dest); err != nil {
		if access.TableAtRoot(err) == string(format) {
			return nil
		}
		return err
	}
	store, err := access.StoreOf(dest)
	if err != nil {
		return err
	}
	_, isDir, err := store.Stat(ctx, dest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !isDir:
		return storage.IsFileError(dest)
	}
	files, err := store.ListFiles(ctx, dest, "")
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, storage.Join(dest, ""))
		// A job that died before its first commit, or that is about to make it, has only files of these kinds.
		if storage.HiddenPath(name) || storage.IsTableFileName(name) {
			continue
		}
		// Another job may have made the table since the first look.
		if access.TableAtRoot(access.CheckOutsideTables(ctx, dest)) == string(format) {
			return nil
		}
		return errs.New(errs.Exists, "%s holds %q and is no %s table: a new table needs a directory of its own",
			dest, name, format)
	}
	return err
}

func openTable(ctx context.Context, dest, job string, opts Options) (_ *table, err error) {
	t := &table{dest: dest, job: job, opts: opts, target: opts.table}
	if t.target == nil {
		t.target, err = openTarget(ctx, opts.caller().Access, dest, opts.Format)
	}
	return t, err
}

func openTarget(ctx context.Context, access storage.Access, dest string, name Format) (lake.Target, error) {
	format, err := lake.Lookup(string(name))
	if err != nil {
		return nil, err
	}
	writable, ok := format.(lake.Writable)
	if !ok {
		return nil, errs.New(errs.Unsupported, "cannot write to %s: %s tables can only be read", dest, name)
	}
	return writable.OpenTarget(ctx, access, dest)
}

func (t *table) share() ticket {
	t.shared.Store(true)
	return ticket{Format: t.opts.Format}
}

func (t *table) state(ctx context.Context) (lake.State, error) { return t.target.State(ctx) }

// keyNames returns none, because the format reads the words of PartitionBy itself.
func (t *table) keyNames(Options) []string { return nil }

func (t *table) files() fileStore { return t.placed }

func (t *table) operation() lake.Operation {
	switch {
	case t.opts.isUpsert():
		return lake.Upsert
	case t.opts.Mode == Overwrite:
		return lake.Overwrite
	case t.opts.Mode == ReplacePartitions:
		return lake.ReplacePartitions
	}
	return lake.Append
}

// plan gives the shape the table's stored columns, followed by one for each partition field.
func (t *table) plan(ctx context.Context, s *shape) (err error) {
	t.layout, err = t.target.Plan(ctx, lake.Request{
		Job:         t.job,
		Operation:   t.operation(),
		Source:      s.fields,
		PartitionBy: t.opts.PartitionBy,
		MergeSchema: t.opts.MergeSchema,
	})
	if err != nil {
		return err
	}
	if t.opts.Mode == ReplacePartitions && len(t.layout.Partition) == 0 {
		return t.opts.noPartitionsError()
	}
	t.placed, err = newPlacedFiles(ctx, t.layout.Access, t.layout.DataDir, t.job)
	if err != nil {
		return err
	}
	if err := s.findUpsertKeys(t.layout.Columns, t.opts.UpsertBy); err != nil {
		return err
	}
	opts := fit.Options{FillMissing: t.opts.MergeSchema, Defaults: t.layout.Defaults, Plain: true}
	if err := s.convert(t.layout.Columns, opts); err != nil {
		return fmt.Errorf("cannot write to %s, whose schema does not match: %w", t.dest, adviseMerging(err, t.opts))
	}
	if check := t.layout.Check; check != nil {
		s.input = mappedInput(s.input, s.fields, func(b *column.Batch) (*column.Batch, error) { return b, check(b) })
	}
	return t.shapeFiles(s)
}

func (t *table) storedColumns() []column.Field {
	if t.layout.Stored == nil {
		return t.layout.Columns
	}
	return t.layout.Stored
}

func (t *table) shapeFiles(s *shape) error {
	fields := slices.Clone(t.storedColumns())
	var omitted []int
	for _, p := range t.layout.Partition {
		s.keys = append(s.keys, len(fields))
		fields = append(fields, column.Field{Name: p.Name, Type: p.Type})
		if t.layout.OmitPartitionColumns {
			omitted = append(omitted, p.Source)
		}
	}
	s.fields = fields
	s.input = mappedInput(s.input, fields, t.storing(fields))
	s.parquet.BloomFilters = t.storedNames(s.parquet.BloomFilters)
	s.whole = arrow.NewSchema(nil, nil) // the source's metadata would describe the columns under other names
	s.storeAllBut(slices.Concat(omitted, s.keys))
	err := s.shapeFiles()
	s.whole = s.schema
	return err
}

// storing returns the conversion from the table's columns to the fields of its shape.
func (t *table) storing(fields []column.Field) func(*column.Batch) (*column.Batch, error) {
	return func(b *column.Batch) (_ *column.Batch, err error) {
		out := &column.Batch{Cols: slices.Clip(b.Cols), Len: b.Len}
		for _, p := range t.layout.Partition {
			values := b.Cols[p.Source]
			if p.Transform != nil {
				values, err = p.Transform(values)
			}
			if err != nil {
				return nil, err
			}
			out.Cols = append(out.Cols, values)
		}
		return column.Conform(out, fields), nil
	}
}

// storedNames translates dotted paths through the table's columns to those in its files.
func (t *table) storedNames(paths []string) []string {
	translated := make([]string, len(paths))
	for i, path := range paths {
		translated[i] = storedName(path, t.layout.Columns, t.storedColumns())
	}
	return translated
}

func storedName(path string, fields, stored []column.Field) string {
	if at := fit.IndexOf(fields, path); at >= 0 {
		return stored[at].Name
	}
	name, rest, _ := strings.Cut(path, ".")
	if at := fit.IndexOf(fields, name); at >= 0 {
		return stored[at].Name + "." + storedName(rest, fields[at].Type.Fields, stored[at].Type.Fields)
	}
	return path
}

// keepFiles makes close leave the files that this process has written.
func (t *table) keepFiles() { t.placed.keepAll() }

func (t *table) close(ctx context.Context) {
	ctx, cancel := storage.Cleanup(ctx)
	defer cancel()
	if t.placed == nil && t.shared.Load() && t.opts.table == nil {
		t.placed, _ = newPlacedFiles(ctx, t.opts.caller().Access, t.dest, t.job)
	}
	if t.placed != nil {
		t.placed.removeUnkept(ctx, t.shared.Load())
	}
}
