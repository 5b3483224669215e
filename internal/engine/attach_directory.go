package engine

import (
	"context"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// This file attaches another database directory, for reading.

func init() {
	attach.Register(attach.Kind{Type: "ursus", Recognizes: namesDatabase, ReadOnlyByDefault: true, Open: attachDirectory})
}

func namesDatabase(uri string) bool {
	dir, err := directory(uri)
	return err == nil && dir != "" && store.IsDatabase(dir)
}

func attachDirectory(_ context.Context, spec attach.Spec) (attach.Catalog, error) {
	switch {
	case !namesDatabase(spec.URI): // It is not shown, since it may be another database's, with a password.
		return nil, errs.New(errs.NotFound, "the address of catalog %q is not a database directory", spec.Name)
	case !spec.ReadOnly:
		return nil, errs.New(errs.Unsupported, "an attached database directory is read-only: open it to change it")
	case len(spec.Options) > 0:
		return nil, errs.New(errs.Unsupported, "a database directory takes no options but TYPE and READ_ONLY")
	}
	dir, err := directory(spec.URI)
	if err != nil {
		return nil, err
	}
	// It gets no cache, since the database's own takes all that the memory limit leaves for one.
	opened, err := store.Open(dir, store.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	return &attachedDirectory{store: opened}, nil
}

// attachedDirectory is a database directory that is attached to another database.
type attachedDirectory struct{ store *store.Store }

func (d *attachedDirectory) DefaultSchema() string { return catalog.DefaultSchema }

func (d *attachedDirectory) Close() { _ = d.store.Close() } // A reader has nothing to lose.

func (d *attachedDirectory) Schemas(context.Context) (names []string, err error) {
	txn, err := d.store.Catalog().Begin()
	if err != nil {
		return nil, err
	}
	defer txn.Release()
	for _, e := range txn.Entries() {
		if e.Kind == plan.Schema {
			names = append(names, e.Schema)
		}
	}
	return names, nil
}

func (d *attachedDirectory) Tables(_ context.Context, schema string) (entries []attach.Entry, err error) {
	txn, err := d.store.Catalog().Begin()
	if err != nil {
		return nil, err
	}
	defer txn.Release()
	for _, e := range txn.InSchema(schema) {
		if e.Kind != plan.Schema {
			entries = append(entries, attach.Entry{Name: e.Name, View: e.Kind == plan.View})
		}
	}
	return entries, nil
}

// Table serves only to describe a table. A statement reads through a snapshot, which keeps the table's files.
func (d *attachedDirectory) Table(ctx context.Context, name attach.Name) (*attach.Table, error) {
	snapshot := d.Snapshot(nil)
	defer snapshot.Close()
	return snapshot.Table(ctx, name)
}

func (d *attachedDirectory) Snapshot([]attach.Catalog) attach.Catalog {
	return &directorySnapshot{attachedDirectory: d}
}

// directorySnapshot is an attached directory as one statement sees it.
type directorySnapshot struct {
	*attachedDirectory

	mu  sync.Mutex
	txn *catalog.Txn // nil until a table is opened
}

func (s *directorySnapshot) Table(_ context.Context, name attach.Name) (*attach.Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.txn == nil {
		txn, err := s.store.Catalog().Begin()
		if err != nil {
			return nil, err
		}
		s.txn = txn
	}
	e := s.txn.Get(name.Schema, name.Table)
	switch {
	case e == nil:
		return nil, nil
	case e.Kind != plan.Table:
		return nil, errs.New(errs.Unsupported, "%q is a view, and only the tables of an attached directory are read", e.Name)
	}
	return &attach.Table{
		Name:    attach.Name{Schema: e.Schema, Table: e.Name},
		Source:  attachedTable{catalog.Table{Entry: e}},
		Version: versionOf(e),
	}, nil
}

func (s *directorySnapshot) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.txn != nil {
		s.txn.Release()
	}
}

// attachedTable hides the type by which the engine knows the tables of its own database.
type attachedTable struct{ source.Source }
