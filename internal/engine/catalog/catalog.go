// Package catalog holds schemas, tables and views as immutable snapshots, and the transactions that replace them.
//
// catalog.go has the entries and the storage that keeps them, and state.go all of them at one commit. txn.go is a
// transaction, and commit.go merges it with those that committed meanwhile; prune.go then drops the categories that no
// row on disk holds any more, with the help of categories.go, and save.go puts the rows there.
//
// A table's rows are a list of segments (segment.go). writer.go and buffer.go make them, append.go merges small ones,
// and edit.go rewrites those that an UPDATE or a DELETE touches, in the pieces of pieces.go if that keeps happening.
// borrowed.go is the segment of a registered frame, and resident.go the one in memory. table_memory.go bounds those,
// and spills their columns to the file of scratch.go. cache.go keeps what was read from there, or from a directory,
// and shared_text.go says how much of that a query may keep without counting it.
//
// scan.go reads a table. It skips segments by extremes.go, and lookup.go finds rows by their keys in the indexes of
// index.go, which index_memory.go bounds. hints.go keeps both with their segment. stats.go informs the optimiser, and
// split.go shares a table out among result partitions.
package catalog

import (
	"context"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// DefaultSchema exists in every catalog.
const DefaultSchema = "main"

// Entry is a schema, a table or a view. It is never changed once a transaction has it.
type Entry struct {
	Kind         plan.Object
	Schema, Name string // a schema has no Name
	Fields       []column.Field
	Defaults     []string
	Constraints  []string
	SQL          string // a view's query
	Segments     []Segment
	// ID lasts from CREATE to DROP. Epoch lasts while rows are only appended, so that every row keeps its position.
	ID, Epoch uint64

	estimate   *estimate // may be nil
	prunedFrom *Entry    // the entry with the same rows that this one replaced, only to drop unused categories
}

// Rows counts a table's rows.
func (e *Entry) Rows() (n int64) {
	for _, s := range e.Segments {
		n += int64(s.Rows())
	}
	return n
}

// Key returns the entry's place in a State.
func (e *Entry) Key() Key { return KeyOf(e.Schema, e.Name) }

// with returns the next version of a table, which has other rows.
func (e *Entry) with(segments []Segment) *Entry {
	next := *e
	next.Segments = segments
	next.prunedFrom = nil
	return &next
}

// Storage keeps the committed state. Its methods are safe for concurrent use.
type Storage interface {
	// Acquire returns the latest state, whose segments stay readable until release is called.
	Acquire() (state State, release func(), err error)
	// Publish makes a state the latest. It differs from the one before by these changes. Calls never overlap.
	Publish(State, Changes) error
}

// Disk is a Storage whose states hold only segments that it has saved.
type Disk interface {
	Storage
	// Save stores rows. The segment is discarded after release, unless a published state has it.
	Save(ctx context.Context, fields []column.Field, rows Segment, threads int) (s Segment, release func(), err error)
	// Unpruned reports whether a segment was saved in a form that may list categories which its rows do not hold.
	Unpruned(Segment) (bool, error)
	// MemoryLimit returns the limit of the database.
	MemoryLimit() int64
}

// memory is the Storage of a database without a directory.
type memory struct{ state atomic.Pointer[State] }

func (m *memory) Acquire() (State, func(), error) { return *m.state.Load(), func() {}, nil }

func (m *memory) Publish(s State, _ Changes) error {
	m.state.Store(&s)
	return nil
}

// Catalog orders the commits to one Storage.
type Catalog struct {
	storage    Storage
	disk       Disk          // nil in memory
	committing chan struct{} // a mutex whose wait can be cancelled
	allPruned  bool          // a commit has looked at every table for unused categories; guarded by committing
	full       segmentSize
	tables     *TableMemory // nil with a disk
}

// New returns the catalog of a storage.
func New(storage Storage) *Catalog {
	disk, _ := storage.(Disk)
	return &Catalog{
		storage:    storage,
		disk:       disk,
		committing: make(chan struct{}, 1),
		full:       segmentSize{rows: segmentRows, bytes: segmentBytes},
	}
}

// InMemory returns a new, empty catalog, whose tables share some memory with the others of their database.
func InMemory(tables *TableMemory) *Catalog {
	m := &memory{}
	m.state.Store(new(NewState()))
	c := New(m)
	c.tables = tables
	return c
}
