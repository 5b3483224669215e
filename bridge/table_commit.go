package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
	"github.com/ursusbridge/ursusbridge/internal/export/keyset"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// removal is what a commit takes out of a table.
type removal struct {
	files     []*lake.File
	overlaps  func(*lake.File) bool // as in lake.Change
	rewritten []part                // the rows of those files that stay
	matches   keyset.Matches
}

func (t *table) commit(ctx context.Context, s *shape, parts []part) (Result, error) {
	added := withRows(parts)
	files, err := t.describe(added)
	if err != nil {
		return Result{}, err
	}
	var gone removal
	switch t.operation() {
	case lake.Overwrite:
		gone.files, err = t.oldFiles(ctx, nil)
		gone.overlaps = func(*lake.File) bool { return true }
	case lake.ReplacePartitions:
		gone, err = t.replacedPartitions(ctx, files)
	case lake.Upsert:
		gone, err = t.upserted(ctx, s, added)
	}
	if err != nil {
		return Result{}, err
	}
	again, err := t.describe(gone.rewritten)
	if err != nil {
		return Result{}, err
	}
	change := lake.Change{
		Operation:  t.operation(),
		MustCreate: t.opts.mode() == Create,
		Layout:     t.layout,
		Added:      append(again, files...),
		Removed:    gone.files,
		Overlaps:   gone.overlaps,
	}
	if t.opts.mirror.State != nil {
		change.State = t.opts.mirror.State()
	}
	return resultOf(added, gone.rewritten, gone.matches), t.publish(ctx, change, slices.Concat(added, gone.rewritten))
}

// publish commits a change, and keeps its files unless it has certainly failed.
func (t *table) publish(ctx context.Context, change lake.Change, parts []part) error {
	if err := t.placed.checkPresent(ctx, parts); err != nil {
		return err
	}
	t.placed.keep(parts) // before Commit, since that could panic after it has published
	err := t.target.Commit(ctx, change)
	if err != nil && !errors.Is(err, ErrPublished) && !errors.Is(err, ErrUncertain) {
		clear(t.placed.kept)
	}
	return err
}

func (t *table) describe(parts []part) ([]lake.DataFile, error) {
	files := make([]lake.DataFile, len(parts))
	for i, p := range parts {
		err := t.placed.check(p.Part)
		if err != nil {
			return nil, err
		}
		files[i], err = describeFile(p)
		if err != nil {
			return nil, err
		}
		files[i].Partition, err = t.partitionOf(p.Part)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// partitionOf reads a part's partition values back from its directories, whose names lose nothing.
func (t *table) partitionOf(p storage.Part) (values []*column.Vector, err error) {
	dirs := hive.Split(p.Dir + "/")
	if len(dirs) != len(t.layout.Partition) {
		return nil, publish.InvalidPartError(p)
	}
	for i, field := range t.layout.Partition {
		value, err := parseValue(field.Type, dirs[i])
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// oldFiles returns the table's files that may hold a row which meets every condition.
func (t *table) oldFiles(ctx context.Context, where []lake.Condition) ([]*lake.File, error) {
	snapshot := t.target.Snapshot()
	if snapshot == nil {
		return nil, nil
	}
	files, err := snapshot.Files(ctx, where)
	return slices.DeleteFunc(slices.Clone(files), func(f *lake.File) bool { return !f.MayMatch(where) }), err
}

func (t *table) replacedPartitions(ctx context.Context, added []lake.DataFile) (removal, error) {
	if len(added) == 0 {
		return removal{}, nil
	}
	written := map[string]bool{}
	for _, file := range added {
		written[partitionKey(file.Partition)] = true
	}
	gone := removal{overlaps: func(f *lake.File) bool {
		values := t.layout.PartitionOf(f)
		return values == nil || written[partitionKey(values)]
	}}
	old, err := t.oldFiles(ctx, nil)
	for _, f := range old {
		values := t.layout.PartitionOf(f)
		if values == nil {
			return removal{}, errs.New(errs.Unsupported,
				"cannot replace partitions of %s: %s was written under another partitioning; upsert or overwrite instead",
				t.dest, f.Path)
		}
		if written[partitionKey(values)] {
			gone.files = append(gone.files, f)
		}
	}
	return gone, err
}

// partitionKey is the same for equal partition values.
func partitionKey(values []*column.Vector) string {
	var key []byte
	for _, v := range values {
		if v.IsNull(0) {
			key = append(key, "null,"...)
		} else {
			key = fmt.Appendf(key, "%#v,", v.Value(0))
		}
	}
	return string(key)
}

// upserted rewrites the files that hold the job's keys. Their positions count live rows, since that is all that the
// table's reader shows.
func (t *table) upserted(ctx context.Context, s *shape, added []part) (removal, error) {
	key := nullable(pick.At(t.layout.Columns, s.upsertKeys))
	u := newUpsert(ctx, key, t.placed, t.opts)
	defer u.close()
	if err := t.addKeys(ctx, u, s, added); err != nil || u.keys == 0 {
		return removal{}, err
	}
	keyFields := t.oldFields(key)
	where := conditionsOn(keyFields, u.conditions())
	old, err := t.oldFiles(ctx, where)
	if err != nil {
		return removal{}, err
	}
	reader := lake.NewReader(t.target.Snapshot())
	defer reader.Close()
	gone := removal{overlaps: func(f *lake.File) bool { return f.MayMatch(where) }}
	gone.matches, err = u.match(ctx, len(old), func(i int, visit placedVisitor) error {
		return readLive(ctx, reader, old[i], keyFields, key, placing(0, visit))
	})
	if err != nil {
		return removal{}, err
	}
	matched := map[string]*roaring64.Bitmap{}
	for i, rows := range gone.matches.Rows {
		matched[old[i].Path] = rows
	}
	if t.opts.mirror.MergesSmallFiles {
		old, err = t.oldFiles(ctx, nil)
		if err != nil {
			return removal{}, err
		}
	}
	gone.files, gone.rewritten, err = t.rewrite(ctx, s, reader, old, matched)
	return gone, err
}

// rewrite writes those of the old files again that have matches, which are listed by path, or that are to be merged.
func (t *table) rewrite(
	ctx context.Context, s *shape, reader *lake.Reader, old []*lake.File, matched map[string]*roaring64.Bitmap,
) (removed []*lake.File, rewritten []part, err error) {
	isMerged := filesToMerge(t.opts, s, old, func(f *lake.File) int64 { return f.Size })
	var stale rewriteGroups
	for i, file := range old {
		if matched[file.Path] != nil || isMerged(file) {
			stale.add(i, isMerged(file))
			removed = append(removed, file)
		}
	}
	again := *s
	again.order = nil
	allFields := t.oldFields(t.layout.Columns)
	read := func(ctx context.Context, i int, visit visitor) error {
		store := without(matched[old[i].Path], converting(t.storing(s.fields), visit))
		return readLive(ctx, reader, old[i], allFields, t.layout.Columns, store)
	}
	rewritten, err = withStager(ctx, t.placed, &again, t.opts, func(st *stager) error {
		for _, group := range stale.all() {
			if err := st.write(rowsOfGroup(s.fields, group, read), noProgress); err != nil {
				return err
			}
		}
		return nil
	})
	return removed, rewritten, err
}

// addKeys reads the keys back from the job's files, and from their directories if the files leave those columns out.
func (t *table) addKeys(ctx context.Context, u *upsert, s *shape, added []part) error {
	stored := nullable(pick.At(t.storedColumns(), s.upsertKeys))
	for _, p := range added {
		var omitted []hive.Value
		if t.layout.OmitPartitionColumns {
			omitted = hive.Split(p.Dir + "/")
		}
		for i := range omitted {
			omitted[i].Key = t.storedColumns()[t.layout.Partition[i].Source].Name
		}
		if err := u.addFile(ctx, stagedFile(t.placed, p, omitted), stored); err != nil {
			return err
		}
	}
	return u.addDeleted(ctx)
}

// oldFields returns the fields that the table had for some of its columns before the job.
func (t *table) oldFields(columns []column.Field) (fields []*lake.Field) {
	snapshot := t.target.Snapshot()
	if snapshot == nil {
		return nil
	}
	had := lake.Columns(snapshot.Fields)
	for _, c := range columns {
		if at := fit.IndexOf(had, c.Name); at >= 0 {
			fields = append(fields, snapshot.Fields[at])
		}
	}
	return fields
}

// conditionsOn moves conditions to a table's own fields, apart from those whose type the job changes.
func conditionsOn(fields []*lake.Field, where []lake.Condition) (moved []lake.Condition) {
	for _, c := range where {
		at := fit.IndexOf(lake.Columns(fields), c.Path.Leaf().Name)
		if at >= 0 && fields[at].Type.Equal(c.Path.Leaf().Type) {
			c.Path = lake.Path{fields[at]}
			moved = append(moved, c)
		}
	}
	return moved
}

// readLive visits the rows of a file that are not deleted, with the columns that the table has after the job.
func readLive(
	ctx context.Context, r *lake.Reader, file *lake.File, fields []*lake.Field, want []column.Field, visit visitor,
) error {
	converter, err := fit.NewConverter(lake.Columns(fields), want, fit.Options{FillMissing: true, Plain: true})
	if err != nil {
		return err
	}
	return r.Live(ctx, file, fields, converting(converter.Convert, visit))
}
