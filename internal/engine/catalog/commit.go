package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Commit publishes all the changes or none. Of two transactions that conflict, the first to commit wins.
func (t *Txn) Commit(ctx context.Context, threads int) error {
	if !t.Changed() {
		return nil
	}
	select {
	case t.catalog.committing <- struct{}{}:
		defer func() { <-t.catalog.committing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	latest, release, err := t.catalog.storage.Acquire()
	if err != nil {
		return err
	}
	defer release()

	changes, err := t.rebase(ctx, latest, threads)
	if err != nil {
		return err
	}
	next := overlay(latest, changes)
	if err := checkSchemas(next, changes); err != nil {
		return err
	}
	if t.catalog.disk != nil {
		if err := t.pruneCategories(ctx, latest, next, threads); err != nil {
			return err
		}
		if err := t.saveChanged(ctx, next, changes, threads); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return t.catalog.storage.Publish(next)
}

// rebase returns the transaction's changes as they apply to the latest state.
func (t *Txn) rebase(ctx context.Context, latest State, threads int) (State, error) {
	changes := State{}
	for key, mine := range t.changes {
		if mine == nil && t.base[key] == nil { // it was created and dropped again
			continue
		}
		merged, err := t.reconcile(ctx, t.base[key], latest[key], mine, threads)
		if err != nil {
			return nil, err
		}
		changes[key] = merged
	}
	return changes, nil
}

// reconcile combines our change to old with the one committed meanwhile. That works when either only appended.
// An entry that does not exist is nil.
func (t *Txn) reconcile(ctx context.Context, old, theirs, mine *Entry, threads int) (*Entry, error) {
	onlyPruned := theirs != nil && old != nil && theirs.prunedFrom == old
	if theirs == old || onlyPruned {
		return mine, nil
	}
	if !mergeable(old, theirs, mine) {
		return nil, conflict(cmp.Or(old, theirs))
	}
	into, appender := theirs, mine
	if mine.Epoch != old.Epoch {
		into, appender = mine, theirs
	}
	if appender.Epoch != old.Epoch {
		return nil, conflict(old)
	}
	added, err := rowsFrom(ctx, appender, old.Rows())
	if err != nil {
		return nil, err
	}
	return t.appended(ctx, into, added, threads)
}

// mergeable reports whether three entries are versions of one table, whose rows may be put together unchecked.
func mergeable(old, theirs, mine *Entry) bool {
	if old == nil || theirs == nil || mine == nil || theirs.ID != old.ID || mine.ID != old.ID {
		return false
	}
	restricts := func(constraint string) bool { return !strings.HasPrefix(constraint, "CREATE INDEX") }
	sameType := func(a, b column.Field) bool { return a.Type.Equal(b.Type) } // an ENUM may have gained its categories
	return !slices.ContainsFunc(old.Constraints, restricts) && slices.EqualFunc(mine.Fields, theirs.Fields, sameType)
}

// checkSchemas finds an object that one transaction put in a schema while another dropped that.
func checkSchemas(next, changes State) error {
	suspects := changes
	for key, e := range changes {
		if e == nil && key.name == "" { // we drop a schema, so the others' objects may be in it
			suspects = next
		}
	}
	for key, e := range suspects {
		if e != nil && next[Key{schema: key.schema}] == nil {
			return conflict(&Entry{Kind: plan.Schema, Schema: e.Schema})
		}
	}
	return nil
}

func conflict(e *Entry) error {
	name := e.Name
	if e.Kind == plan.Schema {
		name = e.Schema
	}
	return errs.New(errs.Conflict,
		"write conflict: another transaction changed %q first, and this one is rolled back", name)
}

// saveChanged replaces the changed tables in next by ones whose segments are all on disk.
func (t *Txn) saveChanged(ctx context.Context, next, changes State, threads int) error {
	for key := range changes {
		e := next[key]
		if e == nil {
			continue
		}
		next[key] = e.with(slices.Clone(e.Segments))
		if err := t.saveSegments(ctx, next[key], 0, threads); err != nil {
			return err
		}
	}
	return nil
}

// saveSegments saves the resident segments of a table that nobody else has yet, but for the first keep bytes of them.
func (t *Txn) saveSegments(ctx context.Context, table *Entry, keep int64, threads int) error {
	for i, s := range table.Segments {
		if _, unsaved := s.(*resident); !unsaved {
			continue
		}
		keep -= s.Bytes()
		if keep >= 0 {
			continue
		}
		saved, err := t.save(ctx, table, s, threads)
		if err != nil {
			return err
		}
		table.Segments[i] = saved
	}
	return nil
}

// save puts a segment on disk, where there is one.
func (t *Txn) save(ctx context.Context, table *Entry, s Segment, threads int) (Segment, error) {
	if t.catalog.disk == nil {
		return s, nil
	}
	saved, release, err := t.catalog.disk.Save(ctx, table.Fields, s, threads)
	if err != nil {
		return nil, err
	}
	t.hold(release)
	return saved, nil
}
