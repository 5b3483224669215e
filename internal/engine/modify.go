package engine

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/optimize"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// each optimises and runs a plan, and passes its batches to f in order.
func (sc *scope) each(ctx context.Context, root plan.Node, f func(*column.Batch) error) error {
	root, err := optimize.PlanWithout(root, sc.Disabled)
	if err != nil {
		return err
	}
	return drain(ctx, root, sc.config(), f)
}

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

// write stores a plan's rows as segments for a table.
func (sc *scope) write(ctx context.Context, t *catalog.Txn, table *catalog.Entry, from plan.Node) (segments []catalog.Segment, rows int64, err error) {
	w := t.NewWriter(ctx, table, sc.Threads)
	defer w.Close()
	err = sc.each(ctx, from, func(b *column.Batch) error {
		rows += int64(b.Len)
		return w.Write(b)
	})
	if err == nil {
		segments, err = w.Finish()
	}
	return segments, rows, err
}

func (sc *scope) insert(ctx context.Context, st *plan.Insert) (int64, error) {
	t, table, err := sc.table(st.Table)
	if err != nil {
		return 0, err
	}
	if st.Updates != nil {
		return sc.upsert(ctx, t, table, st)
	}
	segments, rows, err := sc.write(ctx, t, table, st.From)
	if err != nil {
		return 0, err
	}
	return rows, t.Append(ctx, table, segments, sc.Threads)
}

// upsert updates the rows that have an id, and appends the others.
func (sc *scope) upsert(ctx context.Context, t *catalog.Txn, table *catalog.Entry, st *plan.Insert) (rows int64, err error) {
	w, editor := t.NewWriter(ctx, table, sc.Threads), t.NewEditor(ctx, table, st.Updates, sc.Threads)
	defer w.Close()
	err = sc.each(ctx, st.From, func(b *column.Batch) error {
		rows += int64(b.Len)
		ids, changes := b.Cols[len(table.Fields)], &column.Batch{Len: b.Len}
		var fresh, known []int32
		for i := range b.Len {
			if ids.IsNull(i) {
				fresh = append(fresh, int32(i))
			} else {
				known = append(known, int32(i))
			}
		}
		if fresh != nil {
			if err := w.Write((&column.Batch{Cols: b.Cols[:len(table.Fields)], Len: b.Len}).Filter(fresh)); err != nil || known == nil {
				return err
			}
		}
		for _, c := range st.Updates {
			changes.Cols = append(changes.Cols, b.Cols[c])
		}
		changes.Cols = append(changes.Cols, ids.Expand())
		return editor.Write(changes.Filter(known))
	})
	if err != nil {
		return 0, err
	}
	segments, err := w.Finish()
	if err == nil {
		_, err = editor.Finish()
	}
	if err != nil {
		return 0, err
	}
	return rows, t.Append(ctx, t.Get(table.Schema, table.Name), segments, sc.Threads)
}

// edit updates the columns or, with nil, deletes.
func (sc *scope) edit(ctx context.Context, name plan.Name, columns []int, from plan.Node) (int64, error) {
	t, table, err := sc.table(name)
	if err != nil {
		return 0, err
	}
	editor := t.NewEditor(ctx, table, columns, sc.Threads)
	if err := sc.each(ctx, from, editor.Write); err != nil {
		return 0, err
	}
	return editor.Finish()
}
