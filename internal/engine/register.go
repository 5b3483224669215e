package engine

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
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
	return db.register(name, &streamSource{name, fields, open})
}

// RegisterRecord makes a table of a record, which is checked once and then borrowed.
func (db *Database) RegisterRecord(name string, schema *arrow.Schema, rec arrow.RecordBatch) error {
	fields, err := column.FromArrow(schema)
	if err = cmp.Or(err, seams.Validate(rec, 0)); err != nil {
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
	next := make(map[catalog.Key]*registration, len(db.registered)+1)
	maps.Copy(next, db.registered)
	full := plan.Name{Catalog: MainCatalog, Schema: catalog.DefaultSchema, Table: name}
	next[catalog.KeyOf(full.Schema, name)] = &registration{full, rand.Uint64(), src}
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

type streamSource struct {
	name   string
	fields []column.Field
	open   Opener
}

func (s *streamSource) Fields() []column.Field { return s.fields }
func (s *streamSource) Stats() source.Stats    { return source.Stats{Rows: -1} }

func (s *streamSource) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	scan := &streamScan{source: s, req: &req, limit: -1}
	for _, path := range req.Columns {
		scan.wanted = append(scan.wanted, path[0])
	}
	slices.Sort(scan.wanted)
	scan.wanted = slices.Compact(scan.wanted)
	names := make([]string, len(scan.wanted))
	for i, f := range scan.wanted {
		names[i] = s.fields[f].Name
	}
	if req.Filter == nil {
		scan.limit = req.Limit
	}
	var err error
	if scan.stream, err = s.open(ctx, names, scan.limit); err != nil {
		return nil, s.failed(err)
	} else if scan.stream == nil {
		return nil, errs.New(errs.Invalid, "table %q: its function gave no reader", s.name)
	}
	return scan, nil
}

func (s *streamSource) failed(err error) error {
	err = errs.Default(errs.IO, err)
	return errs.New(errs.KindOf(err), "table %q: %w", s.name, err)
}

type streamScan struct {
	source      *streamSource
	req         *source.Request
	wanted      []int
	stream      array.RecordReader
	rows, limit int64
}

func (s *streamScan) Close() error {
	s.stream.Release()
	return nil
}

func (s *streamScan) Next() (source.Part, error) {
	if s.limit >= 0 && s.rows >= s.limit {
		return nil, nil
	}
	if !s.stream.Next() {
		if err := s.stream.Err(); err != nil {
			return nil, s.source.failed(err)
		}
		return nil, nil
	}
	// Results share the record's buffers and outlive everything, so this reference is left to the collector.
	rec, firstRow := s.stream.RecordBatch(), s.rows
	rec.Retain()
	s.rows += rec.NumRows()
	var batch *column.Batch
	return s.req.Whole(int(rec.NumRows()), func(field int) (v *column.Vector, err error) {
		if batch == nil {
			if batch, err = s.convert(rec, firstRow); err != nil {
				return nil, s.source.failed(err)
			}
		}
		at, _ := slices.BinarySearch(s.wanted, field)
		return batch.Cols[at], nil
	}), nil
}

// convert checks and imports the wanted columns of a record, which may have others too.
func (s *streamScan) convert(rec arrow.RecordBatch, firstRow int64) (*column.Batch, error) {
	var (
		fields []column.Field
		picked []arrow.Field
		arrays []arrow.Array
	)
	for _, i := range s.wanted {
		f := s.source.fields[i]
		at := rec.Schema().FieldIndices(f.Name)
		if len(at) != 1 {
			return nil, errs.New(errs.Data, "a batch has %d columns named %q", len(at), f.Name)
		}
		fields, picked, arrays = append(fields, f), append(picked, rec.Schema().Field(at[0])), append(arrays, rec.Column(at[0]))
	}
	narrow := array.NewRecordBatch(arrow.NewSchema(picked, nil), arrays, rec.NumRows())
	defer narrow.Release()
	if !arrowbuf.Sealed(rec) {
		if err := seams.Validate(narrow, firstRow); err != nil {
			return nil, err
		}
	}
	// Rows that go out untouched keep the producer's buffers, even as slices of much larger ones.
	importer := column.Importer{Held: s.req.BatchRows == 0, KeepArrow: s.req.KeepArrow}
	return importer.Batch(narrow, fields)
}
