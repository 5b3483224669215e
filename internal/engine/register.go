package engine

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/seams"
)

// registration is a table that the host program serves. It is outside transactions, and never stored.
type registration struct {
	name   plan.Name
	id     uint64
	source source.Source
}

// Opener opens a stream that has at least the columns named. With a limit other than -1, it may stop there.
type Opener func(ctx context.Context, columns []string, limit int64) (array.RecordReader, error)

// RegisterStream makes a table of the streams that open gives.
func (db *Database) RegisterStream(name string, schema *arrow.Schema, open Opener) error {
	fields, err := column.FromArrow(schema)
	if err != nil {
		return err
	}
	return db.register(name, &streamSource{name: name, fields: fields, open: open})
}

// RegisterRecord makes a table of a record, which is checked once and then borrowed.
func (db *Database) RegisterRecord(name string, schema *arrow.Schema, rec arrow.RecordBatch) error {
	if index := notes.RangeOf(schema); index != nil && rec != nil && rec.NumRows() == index.Len {
		schema = index.AddField(schema)
		rec = index.AddColumn(rec, 0)
	}
	fields, err := column.FromArrow(schema)
	if err != nil {
		return err
	}
	if err := seams.Validate(rec, 0); err != nil {
		return err
	}
	if err := seams.CheckAnnotated(rec, 0); err != nil {
		return err
	}
	fields = column.CategorizeBy(fields, schema, rec)
	importer := column.Importer{Held: true, KeepArrow: true}
	b, err := importer.Batch(rec, fields)
	if err != nil {
		return err
	}
	return db.register(name, catalog.Borrowed(fields, b))
}

func (db *Database) register(name string, src source.Source) error {
	if err := cmp.Or(checkName(name), checkFields(src.Fields())); err != nil {
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return errClosed("database")
	}
	t, err := db.catalog.Begin()
	if err != nil {
		return err
	}
	defer t.Release()
	if e := t.Get(catalog.DefaultSchema, name); e != nil {
		return errs.New(errs.Exists, "%s %q already exists", objectNames[e.Kind], e.Name)
	}
	// The map is replaced, since running statements hold the old one.
	next := make(map[catalog.Key]*registration, len(db.registered)+1)
	maps.Copy(next, db.registered)
	full := plan.Name{Catalog: MainCatalog, Schema: catalog.DefaultSchema, Table: name}
	next[catalog.KeyOf(full.Schema, name)] = &registration{name: full, id: rand.Uint64(), source: src}
	db.registered = next
	return nil
}

// Unregister removes a registered table. Queries that have started go on.
func (db *Database) Unregister(name string) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	key := catalog.KeyOf(catalog.DefaultSchema, name)
	if db.registered[key] == nil {
		return errs.New(errs.NotFound, "no table is registered as %q", name)
	}
	db.registered = maps.Clone(db.registered)
	delete(db.registered, key)
	return nil
}
