package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/publish"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// A changed row costs the rewriting of its file, so a file gets a small share of its table's size in the server.
const (
	filesPerTable  = 64
	usualPageBytes = 8 << 10
	minFileBytes   = 4 << 20
	maxFileBytes   = 128 << 20
	// rowGroupBytes keeps the memory that a large file needs near that of a small one.
	rowGroupBytes = 32 << 20
)

// unsure is the reason why an upsert was given up before it published anything. The table is then copied whole.
type unsure string

func (u unsure) Error() string { return string(u) }

// errMiscounted follows when two keys of the source are one key in the mirror, as infinity and 9999-12-31 can be.
const errMiscounted = unsure("its keys do not account for all of its rows")

// transfer brings one table up to date.
type transfer struct {
	opts Options
	dest *destination
	snap *snapshot

	table   *table
	earlier *state // nil for a new table
	outcome Outcome
}

func (t *transfer) run(ctx context.Context, rel relation) (err error) {
	defer errs.Recover(&err)
	t.earlier, err = t.dest.stateOf(ctx, rel.Name)
	if err != nil {
		return err
	}
	if t.earlier != nil {
		t.outcome.Rows = t.earlier.Rows
	}
	t.table, err = describeTable(ctx, t.snap, rel, t.dest.format)
	if err != nil {
		return err
	}
	err = t.update(ctx)
	if reason, isUnsure := errors.AsType[unsure](err); isUnsure {
		err = t.copyWhole(ctx, string(reason))
	}
	if err != nil || !t.opts.Verify {
		return err
	}
	err = t.verify(ctx)
	t.outcome.Verified = err == nil
	return err
}

// update transfers only what has changed, or fails with unsure.
func (t *transfer) update(ctx context.Context) error {
	switch {
	case t.earlier == nil:
		return unsure("it is new")
	case t.opts.Full:
		return unsure("a full copy was asked for")
	}
	if reason := cmp.Or(t.table.untracked, t.stateOf(0).doubt(t.earlier)); reason != "" {
		return unsure(reason)
	}
	rows, changed, err := t.survey(ctx)
	switch {
	case err != nil:
		return err
	case changed == noRow && rows == t.earlier.Rows:
		return t.keep(ctx)
	case t.table.keyless != "":
		return unsure(t.table.keyless)
	}
	return t.upsert(ctx, rows, changed)
}

// noRow is the condition for the changed rows of a table that has none.
const noRow = "false"

// survey counts the table's rows, and returns SQL that holds for those which may be new or changed.
func (t *transfer) survey(ctx context.Context) (rows int64, changed string, err error) {
	changed = t.earlier.Horizon.condition(t.snap.xmax)
	// The rows of a partition that has been attached may be of any age.
	newLeaves := slices.DeleteFunc(slices.Clone(t.table.leaves), func(l leaf) bool { return t.earlier.hasLeaf(l.version) })
	if len(newLeaves) > 0 {
		changed = "(" + changed + " OR " + inLeaves(newLeaves) + ")"
	}
	list := "pg_catalog.count(*), pg_catalog.min(ctid) FILTER (WHERE " + changed + ")"
	row, err := fetchRow(ctx, t.snap.session, t.table.query(list, ""))
	if err != nil {
		return 0, "", err
	}
	rows = postgres.Integer[int64](row[0])
	if row[1] == "" {
		return rows, noRow, nil
	}
	// Skipping to the first changed page takes one connection, so it pays only near the end.
	page, _, _ := strings.Cut(strings.TrimPrefix(row[1], "("), ",")
	firstPage := postgres.Integer[uint64](page)
	if !slices.ContainsFunc(t.table.leaves, func(l leaf) bool { return firstPage < l.pages*3/4 }) {
		changed = fmt.Sprintf("ctid >= '(%d,0)' AND %s", firstPage, changed)
	}
	return rows, changed, nil
}

// keep leaves a table as it is. Its earlier state stays true, and is renewed only once it is very old.
func (t *transfer) keep(ctx context.Context) error {
	t.outcome.Status = Unchanged
	if t.snap.xmax-t.earlier.Horizon.oldest() < renewalAge {
		return t.dest.tidy(ctx, t.outcome.Path)
	}
	noRows := func(visitor) error { return nil }
	mirroring := publish.Mirror{State: t.stateOf(t.earlier.Rows).encode}
	_, err := t.export(ctx, noRows, bridge.Options{Mode: bridge.Append}, mirroring)
	return err
}

func (t *transfer) copyWhole(ctx context.Context, reason string) error {
	var rows int64
	produce := func(visit visitor) error {
		return eachBatch(ctx, t.snap.session, t.table.query(t.table.selectList(), ""), func(b *column.Batch) error {
			rows += int64(b.Len)
			return visit(b)
		})
	}
	opts := bridge.Options{Mode: bridge.Overwrite}
	if t.earlier == nil {
		opts.Mode = bridge.Create
	}
	_, err := t.export(ctx, produce, opts, publish.Mirror{State: func() string { return t.stateOf(rows).encode() }})
	if errors.Is(err, storage.ErrTaken) {
		return errs.New(errs.Exists, "%s holds files that no sync has published: move them away", t.outcome.Path)
	}
	if err != nil {
		return err
	}
	t.outcome.Status = Copied
	t.outcome.Reason = reason
	t.outcome.Added = rows
	t.outcome.Removed = t.outcome.Rows
	t.outcome.Rows = rows
	return nil
}

// upsert publishes the rows that meet the condition changed, and deletes those that the source, of so many rows, lacks.
func (t *transfer) upsert(ctx context.Context, rows int64, changed string) error {
	sql := t.table.query(t.table.selectList(), changed)
	if changed != noRow {
		if err := t.checkTypes(ctx, sql); err != nil {
			return err
		}
	}
	search, err := newDeleteSearch(ctx, t, rows, changed)
	if err != nil {
		return err
	}
	defer search.close()
	produce := func(visit visitor) error {
		return eachBatch(ctx, t.snap.session, sql, func(b *column.Batch) error {
			if err := search.noteChanged(b); err != nil {
				return err
			}
			return visit(b)
		})
	}
	var opts bridge.Options
	for _, f := range pick.At(t.table.fields, t.table.key) {
		opts.UpsertBy = append(opts.UpsertBy, f.Name)
	}
	result, err := t.export(ctx, produce, opts, publish.Mirror{
		Deleted:          search.deletedKeys,
		Check:            search.checkCounts,
		MergesSmallFiles: true,
		State:            t.stateOf(rows).encode,
	})
	if repeatsKey := errs.KindOf(err) == errs.Constraint; repeatsKey && t.snap.session.HoldsSnapshot() {
		return errMiscounted
	}
	if err != nil {
		return err
	}
	t.outcome.Status = Updated
	t.outcome.Added = result.Rows - result.Replaced
	t.outcome.Changed = result.Replaced
	t.outcome.Removed = result.Deleted
	t.outcome.Rows = rows
	return nil
}

// checkTypes makes sure that some rows have the types of all. A geometry's type can depend on its first value.
func (t *transfer) checkTypes(ctx context.Context, sql string) error {
	if !slices.ContainsFunc(t.table.fields, func(f column.Field) bool { return f.Type.IsGeometry() }) {
		return nil
	}
	fields, err := t.snap.session.Describe(ctx, sql)
	sameType := func(a, b column.Field) bool { return a.Type.Equal(b.Type) }
	if err == nil && !slices.EqualFunc(fields, t.table.fields, sameType) {
		return unsure("its changed rows do not show the reference system of a geometry")
	}
	return err
}

// export publishes rows and a state in one step, unless another sync has published the table meanwhile.
func (t *transfer) export(
	ctx context.Context, produce func(visitor) error, opts bridge.Options, mirroring publish.Mirror,
) (bridge.Result, error) {
	if t.earlier != nil && !t.earlier.stale {
		mirroring.Basis = t.earlier.text
	}
	opts.Format = t.dest.format
	opts.Parquet = t.opts.Parquet
	opts.Parquet.RowGroupBytes = rowGroupBytes
	opts.FileBytes = t.fileBytes()
	opts.Progress = t.opts.Progress
	rows := readerOf(t.table.fields, produce)
	defer rows.Release()
	return bridge.Export(ctx, rows, t.outcome.Path, opts.OnBehalfOf(t.dest.caller()).Mirroring(mirroring))
}

func (t *transfer) fileBytes() int64 {
	if t.table.untracked != "" || t.table.keyless != "" {
		return maxFileBytes
	}
	var pages int64
	for _, l := range t.table.leaves {
		pages += int64(l.pages)
	}
	return min(max(pages*usualPageBytes/filesPerTable, minFileBytes), maxFileBytes)
}
