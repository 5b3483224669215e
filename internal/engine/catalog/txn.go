package catalog

import (
	"math/rand/v2"
	"slices"
	"sync"
)

// Txn is a snapshot and the changes made to it. It takes no lock before Commit, so it holds nobody up.
// One goroutine uses it at a time, but any may Retain and Release it.
type Txn struct {
	catalog *Catalog
	base    State
	seen    State // base with the changes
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
	return &Txn{catalog: c, base: base, seen: base, refs: 1, releases: []func(){release}}, nil
}

// Frozen returns what t sees now, for reading while t goes on. It is valid for as long as t is retained.
func (t *Txn) Frozen() *Txn { return &Txn{base: t.seen, seen: t.seen} }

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
func (t *Txn) Get(schema, name string) *Entry { return t.seen.Get(KeyOf(schema, name)) }

// Entries lists what the transaction sees, as State.Sorted does.
func (t *Txn) Entries() []*Entry { return t.seen.Sorted() }

// InSchema is Entries for one schema and what it holds.
func (t *Txn) InSchema(name string) []*Entry { return t.seen.inSchema(KeyOf(name, "")) }

// IndexOwner returns the table of a schema that has an index of a name, or nil.
func (t *Txn) IndexOwner(schema, index string) *Entry { return t.seen.indexOwner(KeyOf(schema, index)) }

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
		_, changed := t.changes[key]
		t.undo = append(t.undo, change{key, t.seen.Get(key), changed})
	}
	t.changes[key] = e
	t.seen = t.seen.With(Changes{key: e})
}

// Changed reports whether there is anything to commit.
func (t *Txn) Changed() bool { return len(t.changes) > 0 }

// Mark ends a statement: Undo goes back no further than here.
func (t *Txn) Mark() { t.undo = nil }

// Undo takes back the changes since the last Mark.
func (t *Txn) Undo() {
	for _, c := range slices.Backward(t.undo) {
		t.seen = t.seen.With(Changes{c.key: c.before})
		if c.changed {
			t.changes[c.key] = c.before
		} else {
			delete(t.changes, c.key)
		}
	}
	t.undo = nil
}
