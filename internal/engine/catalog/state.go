package catalog

import (
	"cmp"
	"math/rand/v2"
	"regexp"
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
type State struct{ tree *btree.BTreeG[item] }

// item is an entry at its key, or else a table at the name of one of its indexes.
type item struct {
	isIndex bool
	key     Key
	table   string // of an index, since two transactions can give one name to indexes of two tables
	entry   *Entry
}

// less puts all entries before all indexes.
func (a item) less(b item) bool {
	if a.isIndex != b.isIndex {
		return b.isIndex
	}
	return cmp.Or(a.key.compare(b.key), strings.Compare(a.table, b.table)) < 0
}

// EmptyState returns a state without even the default schema.
func EmptyState() State {
	const degree = 8 // a change copies a node of each level
	return State{btree.NewBTreeGOptions(item.less, btree.Options{Degree: degree})}
}

// NewState returns the state of a new database.
func NewState() State {
	main := &Entry{Kind: plan.Schema, Schema: DefaultSchema, ID: rand.Uint64()}
	return EmptyState().With(Changes{main.Key(): main})
}

// Get returns an entry, or nil.
func (s State) Get(key Key) *Entry {
	found, _ := s.tree.Get(item{key: key})
	return found.entry
}

// With returns the state after some changes.
func (s State) With(changes Changes) State {
	tree := s.tree.Copy()
	for key, e := range changes {
		var old item
		if e == nil {
			old, _ = tree.Delete(item{key: key})
		} else {
			old, _ = tree.Set(item{key: key, entry: e})
		}
		for _, index := range indexItems(key, old.entry) {
			tree.Delete(index)
		}
		for _, index := range indexItems(key, e) {
			tree.Set(index)
		}
	}
	return State{tree}
}

// indexName matches the name in an index's constraint, which is in quotes unless it is a plain word.
var indexName = regexp.MustCompile(`^CREATE (?:UNIQUE )?INDEX (?:"((?:[^"]|"")*)"|(\S+))`)

// indexItems returns an item for each index of an entry, which may be nil.
func indexItems(key Key, e *Entry) (items []item) {
	if e == nil {
		return nil
	}
	for _, constraint := range e.Constraints {
		if match := indexName.FindStringSubmatch(constraint); match != nil {
			name := strings.ReplaceAll(match[1], `""`, `"`) + match[2]
			items = append(items, item{isIndex: true, key: KeyOf(key.schema, name), table: key.name, entry: e})
		}
	}
	return items
}

// indexOwner returns the table that has an index, or nil.
func (s State) indexOwner(index Key) *Entry {
	owners := s.listFrom(item{isIndex: true, key: index}, func(next item) bool { return next.key == index })
	if owners == nil {
		return nil
	}
	return owners[0]
}

// Sorted lists the entries by name, each schema before what it holds.
func (s State) Sorted() []*Entry {
	return s.listFrom(item{}, func(next item) bool { return !next.isIndex })
}

// inSchema lists a schema's own entry, if it has one, and then what it holds.
func (s State) inSchema(schema Key) []*Entry {
	return s.listFrom(item{key: schema}, func(next item) bool { return !next.isIndex && next.key.schema == schema.schema })
}

// listFrom returns the entries of the items from one on, for as long as they are wanted.
func (s State) listFrom(first item, wanted func(item) bool) (entries []*Entry) {
	s.tree.Ascend(first, func(next item) bool {
		if !wanted(next) {
			return false
		}
		entries = append(entries, next.entry)
		return true
	})
	return entries
}
