package engine

import (
	"cmp"
	"context"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/seams"
)

// target qualifies the name of an object that is to be created.
func (sc *scope) target(name plan.Name, temporary bool) (plan.Name, error) {
	if !temporary {
		return sc.qualify(name), nil
	}
	if name.Catalog == "" && !strings.EqualFold(name.Schema, TempCatalog) {
		name.Catalog = TempCatalog
	}
	name = sc.qualify(name)
	if name.Catalog != TempCatalog || !strings.EqualFold(name.Schema, catalog.DefaultSchema) {
		return name, errs.New(errs.Invalid, "a temporary object cannot be in %s.%s", name.Catalog, name.Schema)
	}
	return name, nil
}

// checkCreate checks that a table or a view may be created at a qualified name, and gives e that name. It returns
// the transaction to create it in, or nil if IF NOT EXISTS leaves nothing to do.
func (sc *scope) checkCreate(name plan.Name, e *catalog.Entry, onConflict plan.OnConflict) (*catalog.Txn, error) {
	t, err := sc.writable(name)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkName(name.Table), checkFields(e.Fields)); err != nil {
		return nil, err
	}
	schema := t.Get(name.Schema, "")
	if schema == nil {
		return nil, errNoSchema(name.Schema)
	}
	e.Schema = schema.Schema
	e.Name = name.Table
	old := sc.get(name)
	switch {
	case old == nil:
		return t, nil
	case onConflict == plan.Replace && old.Kind == e.Kind:
		return t, nil
	case onConflict == plan.Ignore:
		return nil, nil
	default:
		return nil, errs.New(errs.Exists, "%s %q already exists", objectNames[old.Kind], old.Name)
	}
}

func checkName(name string) error {
	if name == "" || !utf8.ValidString(name) || strings.ContainsRune(name, 0) {
		return errs.New(errs.Invalid, "%q is not a name: it must be UTF-8, not empty and without NUL", name)
	}
	return nil
}

func checkFields(fields []column.Field) error {
	if len(fields) == 0 {
		return errs.New(errs.Invalid, "a table needs at least one column")
	}
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		key := strings.ToLower(f.Name)
		if seen[key] {
			return errs.New(errs.Invalid, "column %q appears twice: names match whatever their case", f.Name)
		}
		seen[key] = true
		if !utf8.ValidString(f.Name) {
			return errs.New(errs.Invalid, "the column name %q is not UTF-8", f.Name)
		}
	}
	// Each CREATE TABLE AS can nest a type further, and a schema past the limit could not be read back.
	return seams.CheckSchema(column.ArrowSchema(fields, column.UTF8))
}

func (sc *scope) createTable(ctx context.Context, st *plan.CreateTable) (rows int64, err error) {
	name, err := sc.target(st.Name, st.Temporary)
	if err != nil {
		return 0, err
	}
	e := &catalog.Entry{Kind: plan.Table, Fields: st.Fields, Defaults: st.Defaults, Constraints: st.Constraints}
	t, err := sc.checkCreate(name, e, st.OnConflict)
	if t == nil {
		return 0, err
	}
	if st.From != nil {
		e.Segments, rows, err = sc.write(ctx, t, e, st.From, !st.Altered)
		if err != nil {
			return 0, err
		}
	}
	t.Create(e)
	return rows, nil
}

func (sc *scope) createView(st *plan.CreateView) error {
	name, err := sc.target(st.Name, st.Temporary)
	if err != nil {
		return err
	}
	e := &catalog.Entry{Kind: plan.View, Fields: st.Fields, SQL: st.SQL}
	t, err := sc.checkCreate(name, e, st.OnConflict)
	if t != nil {
		t.Create(e)
	}
	return err
}

// schemaCatalog returns the transaction in which to create or drop a schema.
func (sc *scope) schemaCatalog(name plan.Name) (*catalog.Txn, error) {
	name.Catalog = strings.ToLower(cmp.Or(name.Catalog, MainCatalog))
	if name.Catalog == TempCatalog {
		return nil, errs.New(errs.Invalid, "the catalog %s has one schema, %s", TempCatalog, catalog.DefaultSchema)
	}
	return sc.writable(name)
}

func (sc *scope) createSchema(st *plan.CreateSchema) error {
	name := st.Name.Schema
	t, err := sc.schemaCatalog(st.Name)
	if err != nil {
		return err
	}
	if err := checkName(name); err != nil {
		return err
	}
	switch {
	case strings.EqualFold(name, TempCatalog) || strings.EqualFold(name, "information_schema"):
		return errs.New(errs.Invalid, "the name %q is reserved", name)
	case t.Get(name, "") == nil: // the name is free
	case st.OnConflict == plan.Ignore:
		return nil
	case st.OnConflict == plan.Fail:
		return errs.New(errs.Exists, "schema %q already exists", name)
	default: // OR REPLACE
		if err := sc.dropSchema(&plan.Drop{Name: st.Name}); err != nil {
			return err
		}
	}
	t.Create(&catalog.Entry{Kind: plan.Schema, Schema: name})
	return nil
}

func (sc *scope) drop(st *plan.Drop) error {
	if st.Object == plan.Schema {
		return sc.dropSchema(st)
	}
	name := sc.resolve(st.Name)
	e := sc.get(name)
	t, err := sc.writable(name)
	switch {
	case e == nil && st.IfExists && sc.registration(name) == nil:
		return nil
	case err != nil:
		return err
	case e == nil:
		return errMissing(st.Object, name.Table)
	case e.Kind != st.Object:
		return errs.New(errs.Invalid, "%q is a %s, not a %s", e.Name, objectNames[e.Kind], objectNames[st.Object])
	}
	t.Drop(e)
	return nil
}

func (sc *scope) dropSchema(st *plan.Drop) error {
	t, err := sc.schemaCatalog(st.Name)
	if err != nil {
		return err
	}
	schema := t.Get(st.Name.Schema, "")
	switch {
	case schema == nil && st.IfExists:
		return nil
	case schema == nil:
		return errNoSchema(st.Name.Schema)
	case schema.Schema == catalog.DefaultSchema:
		return errs.New(errs.Invalid, "schema %q cannot be dropped", schema.Schema)
	}
	for _, e := range t.InSchema(schema.Schema) {
		if e != schema && !st.Cascade {
			return errs.New(errs.Constraint, "schema %q holds %s %q: drop that first, or use CASCADE",
				e.Schema, objectNames[e.Kind], e.Name)
		}
		t.Drop(e)
	}
	return nil
}
