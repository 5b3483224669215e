package catalog

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
)

// Txn is a snapshot and the changes made to it. It takes no lock before Commit, so it holds nobody up.
// One goroutine uses it at a time, but any may Retain and Release it.
type Txn struct {
	catalog *Catalog
	base    State
	changes Changes
	undo    []change

	mu       sync.Mutex
	refs     int
	releases []func()
}

// change is what Undo needs to take back one change.
type change struct {
	key     Key
	before  *Entry
	changed bool // the transaction had changed the entry already, to before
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
	t.refs--
	if t.refs == 0 {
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
	return t.base.Get(key)
}

// Entries lists what the transaction sees, as State.Sorted does.
func (t *Txn) Entries() []*Entry { return t.base.With(t.changes).Sorted() }

// InSchema lists a schema and what it holds: in order, but for what the transaction has changed.
func (t *Txn) InSchema(name string) []*Entry {
	schema := KeyOf(name, "")
	entries := t.base.inSchema(schema)
	if !t.Changed() {
		return entries
	}
	entries = slices.DeleteFunc(entries, func(e *Entry) bool {
		_, changed := t.changes[e.Key()]
		return changed
	})
	for key, e := range t.changes {
		if e != nil && key.schema == schema.schema {
			entries = append(entries, e)
		}
	}
	return entries
}

// Create adds an entry, in place of any that has its name.
func (t *Txn) Create(e *Entry) {
	e.ID = rand.Uint64()
	e.estimate = &estimate{}
	e.prunedFrom = nil
	t.set(e.Key(), e)
}

// Drop removes an entry.
func (t *Txn) Drop(e *Entry) { t.set(e.Key(), nil) }

func (t *Txn) set(key Key, e *Entry) {
	if t.changes == nil {
		t.changes = Changes{}
	}
	// A statement that changes one table many times in a row needs only the first state back.
	if len(t.undo) == 0 || t.undo[len(t.undo)-1].key != key {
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
		if c.changed {
			t.changes[c.key] = c.before
		} else {
			delete(t.changes, c.key)
		}
	}
	t.undo = nil
}
