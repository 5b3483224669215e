package catalog

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// pruneUnchanged adds to the changes those other tables that name categories which no row holds. A disk may have been
// written without pruning, so the first commit to it does this.
func (t *Txn) pruneUnchanged(ctx context.Context, latest State, changes Changes, threads int) {
	for _, e := range latest.Sorted() {
		if _, changed := changes[e.Key()]; changed {
			continue
		}
		pruned, err := t.pruned(ctx, e, e, threads)
		if err == nil && pruned != e { // a damaged table must not stop the commits to others
			pruned.prunedFrom = e
			changes[e.Key()] = pruned
		}
	}
}

// pruned returns e, which follows before, with no unused category in its fields or in its files.
func (t *Txn) pruned(ctx context.Context, before, e *Entry, threads int) (*Entry, error) {
	if !column.AnyCategorical(e.Fields) {
		return e, nil
	}
	segments, err := t.rewriteUnpruned(ctx, e, threads)
	if err != nil {
		return nil, err
	}
	rewritten := !slices.Equal(segments, e.Segments)
	if e == before && !rewritten && len(segments) > 0 {
		return e, nil
	}
	if rewritten || before == nil || before.ID != e.ID { // nothing is known from before
		before = &Entry{}
	}
	next := e.with(segments)
	if exact, err := listsWhatWasAppended(ctx, before, next); exact || err != nil {
		return e, err
	}
	usage := column.NewUsage(e.Fields)
	if err := findUsage(ctx, usage, before, next); err != nil {
		return nil, err
	}
	if usage.AllUsed() && !rewritten {
		return e, nil
	}
	next.Fields = usage.Fields()
	return next, nil
}

// listsWhatWasAppended reports whether a table has only gained rows, and categories that those hold. It takes no time
// for the categories that the table had.
func listsWhatWasAppended(ctx context.Context, before, after *Entry) (bool, error) {
	if len(before.Segments) == 0 || before.Epoch != after.Epoch {
		return false, nil
	}
	gained, ok := GainedCategories(before.Fields, after.Fields)
	if !ok {
		return false, nil
	}
	added, _ := divide(after.Segments, before.Segments)
	usage := column.NewUsage(gained)
	err := findUsage(ctx, usage, &Entry{}, after.with(added))
	return usage.AllUsed(), err
}

// rewriteUnpruned returns a table's segments, with a new one for each that may list values which it does not hold.
func (t *Txn) rewriteUnpruned(ctx context.Context, table *Entry, threads int) ([]Segment, error) {
	segments := slices.Clone(table.Segments)
	for i, s := range segments {
		unpruned, err := t.catalog.disk.Unpruned(s)
		if unpruned {
			segments[i], err = t.save(ctx, table, s, threads)
		}
		if err != nil {
			return nil, err
		}
	}
	return segments, nil
}

// findUsage reads as little of a table as it can. All that before listed was in use, so the segments that
// stayed are searched only for the values of those that went.
func findUsage(ctx context.Context, usage *column.Usage, before, after *Entry) error {
	added, kept := divide(after.Segments, before.Segments)
	removed, _ := divide(before.Segments, after.Segments)
	scanWhile := func(needed func() bool, segments []Segment, visit func(*column.Batch)) error {
		for i := 0; i < len(segments) && needed(); i++ {
			vectors, err := segments[i].Read(ctx, usage.Columns())
			if err != nil {
				return err
			}
			b := &column.Batch{Cols: make([]*column.Vector, len(after.Fields)), Len: segments[i].Rows()}
			for k, c := range usage.Columns() {
				b.Cols[c] = vectors[k]
			}
			visit(b)
		}
		return nil
	}
	if len(kept) > 0 && usage.Columns() != nil {
		usage.Assume(before.Fields)
		always := func() bool { return true }
		if err := scanWhile(always, removed, usage.Doubt); err != nil {
			return err
		}
	}
	someUnused := func() bool { return !usage.AllUsed() }
	if err := scanWhile(someUnused, added, usage.Add); err != nil {
		return err
	}
	return scanWhile(usage.InDoubt, kept, usage.Add)
}

// divide separates the segments that others lacks from those that it has too.
func divide(segments, others []Segment) (own, shared []Segment) {
	has := make(map[Segment]bool, len(others))
	for _, s := range others {
		has[s] = true
	}
	for _, s := range segments {
		if has[s] {
			shared = append(shared, s)
		} else {
			own = append(own, s)
		}
	}
	return own, shared
}
