package engine

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// registration is a table that the host program serves. It is outside transactions, and never stored.
type registration struct {
	name   plan.Name
	id     uint64
	source source.Source
	loan   *loan // the table's records, of which a stream has none
}

// sourceFor returns the table as one statement reads it.
func (r *registration) sourceFor(l *loans) source.Source {
	stream, ok := r.source.(*streamSource)
	if !ok {
		return r.source
	}
	own := *stream
	own.loans = l
	return &own
}

// Opener opens a stream that has at least the columns named. With a limit other than -1, it may stop there.
type Opener func(ctx context.Context, columns []string, limit int64) (array.RecordReader, error)

// RegisterStream makes a table of the streams that open gives.
func (db *Database) RegisterStream(name string, schema *arrow.Schema, open Opener) error {
	fields, err := column.FromArrow(schema)
	if err != nil {
		return err
	}
	return db.register(name, &streamSource{name: name, fields: fields, open: open}, newLoan())
}

// RegisterRecords reads a stream to its end, and makes a table of its records, which are checked once and then
// borrowed. They are released when the table and the last result that uses them are gone.
func (db *Database) RegisterRecords(ctx context.Context, name string, stream array.RecordReader, threads int) error {
	stream, done := column.WithRangeIndex(ctx, stream)
	defer done()
	fields, err := column.FromArrow(stream.Schema())
	if err != nil {
		return err
	}
	if err := cmp.Or(checkName(name), checkFields(fields)); err != nil { // before the stream is used up
		return err
	}
	fields, stream = column.Peek(fields, stream)

	var recs []arrow.RecordBatch
	defer func() { releaseAll(recs) }()
	var batches []*column.Batch
	importer := column.Importer{Held: true, KeepArrow: true}
	err = eachRecord(ctx, stream, func(rec arrow.RecordBatch, firstRow int64) error {
		if err := column.EachValid(ctx, rec, firstRow, threads, func(arrow.RecordBatch) error { return nil }); err != nil {
			return err
		}
		b, err := importer.Batch(rec, fields)
		if err != nil || b.Len == 0 {
			return err
		}
		rec.Retain()
		recs = append(recs, rec)
		batches = append(batches, b)
		return nil
	})
	if err != nil {
		return err
	}
	table := catalog.Borrowed(fields, batches...)
	records := newLoan(recs...)
	recs = nil
	return db.register(name, table, records)
}

// Register is RegisterRecords for a client. It also refuses the name of a table that only this session can see,
// which would hide the registered one.
func (s *Session) Register(
	ctx context.Context, name string, settings Settings, stream array.RecordReader,
) (_ *Result, err error) {
	defer errs.Recover(&err)
	var threads int
	err = s.look(ctx, settings, func(sc *scope) error {
		threads = sc.Threads
		return checkNotStored(sc.get(sc.resolve(plan.Name{Schema: catalog.DefaultSchema, Table: name})))
	})
	if err != nil {
		return nil, err
	}
	return counted(0), s.db.RegisterRecords(ctx, name, stream, threads)
}

// Unregister is that of the database, as a statement.
func (s *Session) Unregister(ctx context.Context, name string) (*Result, error) {
	if err := s.locked(ctx, func() error { return nil }); err != nil { // the session must be open
		return nil, err
	}
	return counted(0), s.db.Unregister(name)
}

func checkNotStored(e *catalog.Entry) error {
	if e != nil {
		return errs.New(errs.Exists, "%s %q already exists", objectNames[e.Kind], e.Name)
	}
	return nil
}

// register takes over the reference to records, even if it fails.
//
// Here and below, nothing is released under the database's lock: that runs the producer's code, which may wait for
// Python's interpreter lock, or call the driver.
func (db *Database) register(name string, src source.Source, records *loan) error {
	full := plan.Name{Catalog: MainCatalog, Schema: catalog.DefaultSchema, Table: name}
	replaced, err := db.put(&registration{name: full, id: rand.Uint64(), source: src, loan: records})
	if err != nil {
		records.Release()
	}
	if replaced != nil {
		replaced.loan.Release()
	}
	return err
}

// put adds a registration, and returns the one that had its name.
func (db *Database) put(r *registration) (replaced *registration, err error) {
	if err := cmp.Or(checkName(r.name.Table), checkFields(r.source.Fields())); err != nil {
		return nil, err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errClosed("database")
	}
	t, err := db.catalog.Begin()
	if err != nil {
		return nil, err
	}
	defer t.Release()
	if err := checkNotStored(t.Get(r.name.Schema, r.name.Table)); err != nil {
		return nil, err
	}
	key := catalog.KeyOf(r.name.Schema, r.name.Table)
	replaced = db.registered[key]
	// The map is replaced, since running statements hold the old one.
	next := make(map[catalog.Key]*registration, len(db.registered)+1)
	maps.Copy(next, db.registered)
	next[key] = r
	db.registered = next
	return replaced, nil
}

// borrow returns the registration at a key with a reference to its loan, or nil.
func (db *Database) borrow(key catalog.Key) *registration {
	db.mu.Lock()
	defer db.mu.Unlock()
	r := db.registered[key]
	if r != nil {
		r.loan.Retain()
	}
	return r
}

// Unregister removes a registered table. Queries that have started go on.
func (db *Database) Unregister(name string) error {
	key := catalog.KeyOf(catalog.DefaultSchema, name)
	db.mu.Lock()
	removed := db.registered[key]
	db.registered = maps.Clone(db.registered)
	delete(db.registered, key)
	db.mu.Unlock()
	if removed == nil {
		return errs.New(errs.NotFound, "no table is registered as %q", name)
	}
	removed.loan.Release()
	return nil
}

// unregisterIfIdle removes all registered tables once the database and its last session have closed.
func (db *Database) unregisterIfIdle() {
	var removed map[catalog.Key]*registration
	db.mu.Lock()
	if db.closed && db.sessions == 0 {
		removed = db.registered
		db.registered = nil
	}
	db.mu.Unlock()
	for _, r := range removed {
		r.loan.Release()
	}
}
