package catalog

import (
	"cmp"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/btree"

	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// Key is a name without its case.
type Key struct{ schema, name string }

// KeyOf returns the key of a table or a view or, for an empty name, of a schema.
func KeyOf(schema, name string) Key { return Key{strings.ToLower(schema), strings.ToLower(name)} }

// compare orders keys by name, each schema before what it holds.
func (k Key) compare(other Key) int {
	return cmp.Or(strings.Compare(k.schema, other.schema), strings.Compare(k.name, other.name))
}

// Changes are the new entries at some keys. A dropped entry is nil.
type Changes map[Key]*Entry

// State is the whole catalog at one commit, and never changes. It is a copy-on-write tree, so the next state shares
// all but the paths to what has changed.
type State struct{ tree *btree.BTreeG[keyedEntry] }

type keyedEntry struct {
	key   Key
	entry *Entry
}

// EmptyState returns a state without even the default schema.
func EmptyState() State {
	return State{btree.NewBTreeG(func(a, b keyedEntry) bool { return a.key.compare(b.key) < 0 })}
}

// NewState returns the state of a new database.
func NewState() State {
	main := &Entry{Kind: plan.Schema, Schema: DefaultSchema, ID: rand.Uint64()}
	return EmptyState().With(Changes{main.Key(): main})
}

// Get returns an entry, or nil.
func (s State) Get(key Key) *Entry {
	found, _ := s.tree.Get(keyedEntry{key: key})
	return found.entry
}

// Len counts the entries.
func (s State) Len() int { return s.tree.Len() }

// With returns the state after some changes.
func (s State) With(changes Changes) State {
	tree := s.tree.Copy()
	for key, e := range changes {
		if e == nil {
			tree.Delete(keyedEntry{key: key})
		} else {
			tree.Set(keyedEntry{key, e})
		}
	}
	return State{tree}
}

// Sorted lists the entries by name, each schema before what it holds.
func (s State) Sorted() []*Entry {
	entries := make([]*Entry, 0, s.Len())
	s.tree.Scan(func(item keyedEntry) bool {
		entries = append(entries, item.entry)
		return true
	})
	return entries
}

// inSchema lists a schema's own entry, if it has one, and then what it holds.
func (s State) inSchema(schema Key) (entries []*Entry) {
	s.tree.Ascend(keyedEntry{key: schema}, func(item keyedEntry) bool {
		if item.key.schema != schema.schema {
			return false
		}
		entries = append(entries, item.entry)
		return true
	})
	return entries
}
