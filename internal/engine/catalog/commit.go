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
	if err := checkSchemas(latest, changes); err != nil {
		return err
	}
	if t.catalog.disk != nil {
		if err := t.prepareForDisk(ctx, latest, changes, threads); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := t.catalog.storage.Publish(latest.With(changes), changes); err != nil {
		return err
	}
	t.catalog.allPruned = true
	return nil
}

// rebase returns the transaction's changes as they apply to the latest state.
func (t *Txn) rebase(ctx context.Context, latest State, threads int) (Changes, error) {
	changes := Changes{}
	for key, mine := range t.changes {
		if mine == nil && t.base.Get(key) == nil { // it was created and dropped again
			continue
		}
		merged, err := t.reconcile(ctx, t.base.Get(key), latest.Get(key), mine, threads)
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
	if err := t.admit(ctx, into, added...); err != nil {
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
func checkSchemas(latest State, changes Changes) error {
	exists := func(key Key) bool {
		if e, changed := changes[key]; changed {
			return e != nil
		}
		return latest.Get(key) != nil
	}
	for key, e := range changes {
		var suspects []*Entry
		if e != nil {
			suspects = []*Entry{e}
		} else if key.name == "" { // we drop a schema, so the others' objects may be in it
			suspects = latest.inSchema(key)
		}
		for _, suspect := range suspects {
			if exists(suspect.Key()) && !exists(Key{schema: key.schema}) {
				return conflict(&Entry{Kind: plan.Schema, Schema: suspect.Schema})
			}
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

// prepareForDisk replaces the changed tables by ones that list no unused category, and whose segments are all saved.
func (t *Txn) prepareForDisk(ctx context.Context, latest State, changes Changes, threads int) (err error) {
	for key, e := range changes {
		if e == nil {
			continue
		}
		e, err = t.pruned(ctx, latest.Get(key), e, threads)
		if err != nil {
			return err
		}
		segments, err := t.saveAll(ctx, e, e.Segments, threads)
		if err != nil {
			return err
		}
		changes[key] = e.with(segments)
	}
	if !t.catalog.allPruned {
		t.pruneUnchanged(ctx, latest, changes, threads)
	}
	return nil
}
