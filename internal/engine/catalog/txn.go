package catalog

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Txn is a snapshot and the changes made to it. It takes no lock before Commit, so it holds nobody up.
// One goroutine uses it at a time, but any may Retain and Release it.
type Txn struct {
	catalog *Catalog
	base    State
	changes State // nil for a dropped entry
	undo    []change

	mu       sync.Mutex
	refs     int
	releases []func()
}

type change struct {
	key     Key
	before  *Entry
	changed bool
}

// Begin starts a transaction, with one reference.
func (c *Catalog) Begin() (*Txn, error) {
	base, release, err := c.storage.Acquire()
	if err != nil {
		return nil, err
	}
	return &Txn{catalog: c, base: base, refs: 1, releases: []func(){release}}, nil
}

// Frozen returns what t sees now, for reading while t goes on. It is valid for as long as t is retained.
func (t *Txn) Frozen() *Txn { return &Txn{base: t.base, changes: maps.Clone(t.changes)} }

// Adopt lets t use the segments that another transaction wrote.
func (t *Txn) Adopt(other *Txn) {
	if other != t {
		other.Retain()
		t.hold(other.Release)
	}
}

func (t *Txn) hold(release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releases = append(t.releases, release)
}

// Retain keeps all that the transaction has seen readable, for a result that may outlive it.
func (t *Txn) Retain() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.refs++
}

// Release gives up a reference. Without a Commit, the changes are lost.
func (t *Txn) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refs--; t.refs == 0 {
		for _, release := range t.releases {
			release()
		}
	}
}

// Get returns an entry, or nil. An empty name asks for the schema.
func (t *Txn) Get(schema, name string) *Entry {
	key := KeyOf(schema, name)
	if e, changed := t.changes[key]; changed {
		return e
	}
	return t.base[key]
}

// Entries lists what the transaction sees, as State.Sorted does.
func (t *Txn) Entries() []*Entry { return overlay(t.base, t.changes).Sorted() }

func overlay(base, changes State) State {
	state := maps.Clone(base)
	for key, e := range changes {
		if state[key] = e; e == nil {
			delete(state, key)
		}
	}
	return state
}

// Create adds an entry, in place of any that has its name.
func (t *Txn) Create(e *Entry) {
	e.ID, e.estimate = rand.Uint64(), &estimate{}
	e.shedFrom = nil
	t.set(e.Key(), e)
}

// Drop removes an entry.
func (t *Txn) Drop(e *Entry) { t.set(e.Key(), nil) }

func (t *Txn) set(key Key, e *Entry) {
	if t.changes == nil {
		t.changes = State{}
	}
	if !slices.ContainsFunc(t.undo[max(0, len(t.undo)-1):], func(c change) bool { return c.key == key }) {
		before, changed := t.changes[key]
		t.undo = append(t.undo, change{key, before, changed})
	}
	t.changes[key] = e
}

// Changed reports whether there is anything to commit.
func (t *Txn) Changed() bool { return len(t.changes) > 0 }

// Mark ends a statement: Undo goes back no further than here.
func (t *Txn) Mark() { t.undo = nil }

// Undo takes back the changes since the last Mark.
func (t *Txn) Undo() {
	for _, c := range slices.Backward(t.undo) {
		if t.changes[c.key] = c.before; !c.changed {
			delete(t.changes, c.key)
		}
	}
	t.undo = nil
}

// Commit publishes all the changes or none. Of two transactions that conflict, the first to commit wins.
func (t *Txn) Commit(ctx context.Context, threads int) error {
	if !t.Changed() {
		return nil
	}
	select {
	case t.catalog.turn <- struct{}{}:
		defer func() { <-t.catalog.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	latest, release, err := t.catalog.storage.Acquire()
	if err != nil {
		return err
	}
	defer release()

	merged := State{}
	for key, mine := range t.changes {
		if mine == nil && t.base[key] == nil {
			continue
		}
		if merged[key], err = t.reconcile(ctx, t.base[key], latest[key], mine, threads); err != nil {
			return err
		}
	}
	next := overlay(latest, merged)
	if err := checkSchemas(next, merged); err != nil {
		return err
	}
	if t.catalog.disk != nil {
		if err := t.shedAll(ctx, latest, next, threads); err != nil {
			return err
		}
	}
	for key := range merged {
		if e := next[key]; e != nil && t.catalog.disk != nil {
			next[key] = e.with(slices.Clone(e.Segments))
			if err := t.spill(ctx, next[key], 0, threads); err != nil {
				return err
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return t.catalog.storage.Publish(next)
}

// reconcile combines our change to old with the one committed meanwhile. That works when either only appended.
func (t *Txn) reconcile(ctx context.Context, old, theirs, mine *Entry, threads int) (*Entry, error) {
	if theirs == old || theirs != nil && old != nil && theirs.shedFrom == old {
		return mine, nil
	}
	sameTable := old != nil && theirs != nil && mine != nil && theirs.ID == old.ID && mine.ID == old.ID
	restricts := func(constraint string) bool { return !strings.HasPrefix(constraint, "CREATE INDEX") }
	sameType := func(a, b column.Field) bool { return a.Type.Equal(b.Type) } // an ENUM may have gained its categories
	if sameTable && !slices.ContainsFunc(old.Constraints, restricts) && slices.EqualFunc(mine.Fields, theirs.Fields, sameType) {
		into, from := theirs, mine
		if mine.Epoch != old.Epoch {
			into, from = mine, theirs
		}
		if from.Epoch == old.Epoch {
			added, err := tail(ctx, from, old.Rows())
			if err != nil {
				return nil, err
			}
			return t.appended(ctx, into, added, threads)
		}
	}
	if old == nil {
		old = theirs
	}
	return nil, conflict(old)
}

// checkSchemas finds an object that one transaction put in a schema while another dropped that.
func checkSchemas(next, changes State) error {
	suspects := changes
	for key, e := range changes {
		if e == nil && key.name == "" {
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
	return errs.New(errs.Conflict, "write conflict: another transaction changed %q first, and this one is rolled back", name)
}

// save puts a segment on disk, where there is one.
func (t *Txn) save(ctx context.Context, table *Entry, s Segment, threads int) (Segment, error) {
	if t.catalog.disk == nil {
		return s, nil
	}
	saved, release, err := t.catalog.disk.Save(ctx, table.Fields, s, threads)
	if err == nil {
		t.hold(release)
	}
	return saved, err
}

// spill saves the segments of a table that nobody else has yet, but for the first keep bytes.
func (t *Txn) spill(ctx context.Context, table *Entry, keep int64, threads int) (err error) {
	for i, s := range table.Segments {
		if _, unsaved := s.(*resident); unsaved {
			if keep -= s.Bytes(); keep < 0 {
				if table.Segments[i], err = t.save(ctx, table, s, threads); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
