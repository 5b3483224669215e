package engine

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// each optimises and runs a plan, and passes its batches to f in order. f may keep them.
func (sc *scope) each(ctx context.Context, root plan.Node, f func(*column.Batch) error) error {
	return sc.eachBorrowed(ctx, root, func(b *column.Batch) error {
		if sc.loans.any() {
			b = b.Detached()
		}
		return f(b)
	})
}

// eachBorrowed is each for batches that may share the memory of a registered table, and so end with the statement.
func (sc *scope) eachBorrowed(ctx context.Context, root plan.Node, f func(*column.Batch) error) error {
	root, err := optimize.PlanUntil(ctx, root, sc.Disabled)
	if err != nil {
		return err
	}
	return drain(ctx, root, sc.config(), f)
}

// drain runs a plan as it is.
func drain(ctx context.Context, root plan.Node, config exec.Config, f func(*column.Batch) error) error {
	stream := exec.Run(ctx, root, config)
	defer stream.Close()
	for {
		b, err := stream.Next()
		if b == nil || err != nil {
			return err
		}
		if err := f(b); err != nil {
			return err
		}
	}
}

// write stores a plan's rows as segments for a table. With checkJSON, it refuses invalid JSON in them.
func (sc *scope) write(
	ctx context.Context, t *catalog.Txn, table *catalog.Entry, from plan.Node, checkJSON bool,
) (segments []catalog.Segment, rows int64, err error) {
	w := t.NewWriter(ctx, table, sc.Threads)
	defer w.Close()
	err = sc.eachBorrowed(ctx, from, func(b *column.Batch) error {
		if sc.loans.any() {
			b = detachUncopied(table, b)
		}
		if checkJSON {
			if err := column.CheckJSON(table.Fields, b, rows); err != nil {
				return err
			}
		}
		rows += int64(b.Len)
		return w.Write(b)
	})
	if err == nil {
		segments, err = w.Finish()
	}
	return segments, rows, err
}

// detachUncopied copies the columns that a table's writer would keep as they are.
func detachUncopied(table *catalog.Entry, b *column.Batch) *column.Batch {
	out := &column.Batch{Cols: slices.Clone(b.Cols), Len: b.Len}
	for i, f := range table.Fields {
		if !catalog.Copies(f.Type) {
			out.Cols[i] = b.Cols[i].Detached()
		}
	}
	return out
}

func (sc *scope) insert(ctx context.Context, st *plan.Insert) (int64, error) {
	t, table, err := sc.table(st.Table)
	if err != nil {
		return 0, err
	}
	table = withoutContradictedNotes(table, st.Given)
	if st.Updates != nil {
		return sc.upsert(ctx, t, table, st)
	}
	segments, rows, err := sc.write(ctx, t, table, st.From, true)
	if err != nil {
		return 0, err
	}
	return rows, t.Append(ctx, table, segments, sc.Threads)
}

// upsert runs INSERT ... ON CONFLICT DO UPDATE. After the table's columns, each row of the plan has the ID of the
// stored row that it conflicts with, which is updated. A row whose ID is null is appended.
func (sc *scope) upsert(ctx context.Context, t *catalog.Txn, table *catalog.Entry, st *plan.Insert) (int64, error) {
	w := t.NewWriter(ctx, table, sc.Threads)
	defer w.Close()
	editor := t.NewEditor(ctx, table, st.Updates, sc.Threads)
	update := checkingJSON(table, st.Updates, editor.Write)
	width := len(table.Fields)
	var rows int64
	err := sc.each(ctx, st.From, func(b *column.Batch) error {
		rows += int64(b.Len)
		ids := b.Cols[width]
		appended, updated := splitByNull(ids, b.Len)
		if appended != nil {
			values := &column.Batch{Cols: b.Cols[:width], Len: b.Len}
			values = values.Filter(appended)
			if err := column.CheckJSON(table.Fields, values, rows-int64(b.Len)); err != nil {
				return err
			}
			if err := w.Write(values); err != nil {
				return err
			}
		}
		if updated == nil {
			return nil
		}
		changes := &column.Batch{Len: b.Len}
		for _, c := range st.Updates {
			changes.Cols = append(changes.Cols, b.Cols[c])
		}
		changes.Cols = append(changes.Cols, ids.Expand())
		return update(changes.Filter(updated))
	})
	if err != nil {
		return 0, err
	}
	segments, err := w.Finish()
	if err != nil {
		return 0, err
	}
	if _, err := editor.Finish(); err != nil {
		return 0, err
	}
	edited := t.Get(table.Schema, table.Name)
	return rows, t.Append(ctx, edited, segments, sc.Threads)
}

// splitByNull returns the rows of v that are null, and the others.
func splitByNull(v *column.Vector, rows int) (nulls, others []int32) {
	for i := range rows {
		if v.IsNull(i) {
			nulls = append(nulls, int32(i))
		} else {
			others = append(others, int32(i))
		}
	}
	return nulls, others
}

// edit updates these columns in the rows that a plan gives. If columns is nil, it deletes the rows.
func (sc *scope) edit(ctx context.Context, name plan.Name, columns []int, from plan.Node) (int64, error) {
	t, table, err := sc.table(name)
	if err != nil {
		return 0, err
	}
	editor := t.NewEditor(ctx, table, columns, sc.Threads)
	if err := sc.each(ctx, from, checkingJSON(table, columns, editor.Write)); err != nil {
		return 0, err
	}
	return editor.Finish()
}

// checkingJSON refuses invalid JSON among the new values of these columns, before update takes them.
func checkingJSON(table *catalog.Entry, columns []int, update func(*column.Batch) error) func(*column.Batch) error {
	var fields []column.Field
	for _, c := range columns {
		fields = append(fields, table.Fields[c])
	}
	var rows int64
	return func(b *column.Batch) error {
		if err := column.CheckJSON(fields, b, rows); err != nil {
			return err
		}
		rows += int64(b.Len)
		return update(b)
	}
}
